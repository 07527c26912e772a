package dialects_test

import (
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestASessionIsWrittenForTheSDKsAndResumedAtAMessage(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-value-0123456789"
	p := bt.New(t, nil)
	p.Setenv("DEPLOY_TOKEN", secret)
	p.Script(bt.Say("Fine."))
	run := func(args ...string) []line {
		return parse(t, p.Run(append([]string{"claude", "--output-format", "stream-json", "-p"}, args...)...).WantCode(0).Stdout)
	}
	answer := matching(run("One "+secret), "type=assistant")[0]
	id := answer.text("session_id")
	run("--resume", id, "Two")
	files, _ := filepath.Glob(filepath.Join(p.Home, ".claude", "projects", "*", id+".jsonl"))
	bt.Equal(t, "files", len(files), 1)
	bt.Lacks(t, p.Read(files[0]), secret)

	p.Write(files[0], p.Read(files[0])+`{"type":"assistant","uuid":"of-claude-code"}`+"\n")
	lines := run("--resume", id, "--resume-session-at", answer.text("uuid"), "Instead")
	bt.Equal(t, "notices", len(matching(lines, "code=session_file")), 1)
	want(t, matching(parse(t, p.Read(files[0])), "message.content=Instead")[0], "parentUuid="+answer.text("uuid"))
	bt.Lacks(t, p.Run("sessions", "export", id).WantCode(0).Stdout, "Two")
}
