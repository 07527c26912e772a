package workers_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAWorkerIsHeldToItsGoal(t *testing.T) {
	s := newSite(t, "goal: the report is written", bt.Say("Done."), bt.Say("IMPOSSIBLE: there is no data"))
	bt.Contains(t, s.enable(), "Goal", "the report is written")
	bt.Contains(t, s.run(streamio.GoalUnmet, 1).Reason, "there is no data")
}

func TestAWorkersRungsAreShownOneALine(t *testing.T) {
	s := newSite(t, "escalate_to: [ollama/second, ollama/third]")
	bt.Contains(t, s.enable(), "Escalate to", " ollama/second\n", " ollama/third\n")
}

func TestAWorkerFallsBackToItsOtherModel(t *testing.T) {
	s := newSite(t, "fallback_model: haiku")
	s.Setenv("BLITZ_MAX_RETRIES", "0")
	s.serve(func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Model, "haiku") {
			return modeltest.Say("From the second.")
		}
		return modeltest.Reply{Status: 529}
	})
	bt.Contains(t, s.enable(), "Fallback model", "claude-haiku")
	bt.Equal(t, "answer", s.run(streamio.Success, 0).Result, "From the second.")
}

func TestAWorkersFileCannotSetWhatIsTheUsersAlone(t *testing.T) {
	s := newSite(t, "")
	for _, line := range []string{"trust_project: true", "allow_network: true", "pass_env: [A]", "expose: [.env]", "add_dir: /", "price_as: gpt-6-luna", "dir: .."} {
		s.define(line)
		bt.Contains(t, s.workers("enable", "job").WantCode(2).Stderr, "unknown key")
	}
}

func TestAWorkerIsToldOfItsOwnKeys(t *testing.T) {
	s := newSite(t, "limits: {max_turns: 1}", bt.Call("read_file", bt.Args{"path": "a.txt"}))
	bt.Contains(t, s.run(streamio.MaxTurns, 3).Reason, "raise limits.max_turns in "+file)
}

func TestAWorkerThatMayNotPublishAFileIsToldWhatItCanDo(t *testing.T) {
	s := newSite(t, "", bt.Call("write_file", bt.Args{"path": "action.yml", "content": "name: x\n"}))
	s.Dir = t.TempDir()
	forge := forgetest.New(t, forgetest.GitHub, bt.Files{file: "---\npublish: true\npermission_mode: accept-edits\npermissions: write(action.yml)\n---\nRefresh."})
	s.Git("clone", "--quiet", "file://"+forge.Path(), ".")
	s.Git("remote", "set-url", "origin", forge.URL+"/"+forgetest.Repository+".git")
	s.Setenv("GITHUB_SERVER_URL", forge.URL)
	s.Setenv("GITHUB_TOKEN", forgetest.Token)
	s.Setenv("TMPDIR", t.TempDir())
	run := s.run(streamio.Blocked, 4)
	bt.Contains(t, run.Reason, "action.yml controls pipelines", "apply it yourself")
	bt.Equal(t, "names allow-paths", strings.Contains(run.Reason, "allow-paths"), false)
	bt.Contains(t, s.Read(run.Patch), "+name: x")
}
