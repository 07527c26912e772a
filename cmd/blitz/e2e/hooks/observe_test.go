//go:build unix

package hooks_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func recording(events string) (settings string) {
	for event := range strings.FieldsSeq(events) {
		settings += on(event, record)
	}
	return settings
}

func TestObserversHearOfEachEventInOrder(t *testing.T) {
	p := project(t, recording("post_tool post_tool_failure notification pre_compact post_compact session_end"),
		read("a.txt"), shell("mkdir a.txt"), say("Done."), say("The summary."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Go on.", ID: "p1"}, &streamio.Approval{ID: "approval-1", Decision: streamio.Once}, &streamio.Command{Name: "compact"})
	result := live.Finish().Want(streamio.Success)
	events, names := recorded(t, p)
	same(t, names, "post_tool notification/approval_waiting post_tool_failure notification/turn_finished pre_compact/manual post_compact/manual session_end/exit")
	for key, want := range map[string]string{
		"session_id": result.SessionID, "prompt_id": "p1", "workspace": p.Dir, "cwd": p.Dir, "permission_mode": "default", "agent": "coder",
		"transcript_path": "transcript.jsonl", "tool": "read_file", "args": "map[path:a.txt]", "result": "alpha",
	} {
		contains(t, fmt.Sprint(events[0][key]), want)
	}
	same(t, events[2]["exit_code"], 1.0)
}

func TestASessionStartsAnewAtAResumeAndAMove(t *testing.T) {
	p := project(t, recording("session_start session_end")+on("session_start", "echo again >> ~/resumed", "match = 'resume'"), say("Done."))
	p.Write("sub/b.txt", "")
	p.Exec("Go on.").Want(streamio.Success)
	live := p.Drive("--continue")
	live.Send(&streamio.Command{Name: "cd", Args: []string{"sub"}})
	live.Finish().WantCode(0)
	_, names := recorded(t, p)
	same(t, names, "session_start/startup session_end/exit session_start/resume session_end/cd session_start/cd session_end/exit")
	same(t, p.Read(p.Home+"/resumed"), "again\n")
}

func TestAutomaticCompactionFiresHooksAndRestoresTheirContext(t *testing.T) {
	p := project(t, recording("pre_compact post_compact")+on("session_start", "echo mind the gap", "match = 'compact'")+"[llm.anthropic]\ncontext_window = 16000\n")
	p.Write("long.txt", strings.Repeat("some words that fill a line of a long file\n", 3000))
	server := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		if request.AsksForSummary() || strings.Contains(request.Newest(), "mind the gap") {
			return modeltest.Say("Done.")
		}
		return modeltest.Use("read_file", args{"path": "long.txt", "start_line": request.Index + 1, "end_line": request.Index + 150})
	})
	p.Env = append(p.Env, server.Env()...)
	p.Exec("--model", server.Model(), "--max-turns", "30", "Go on.").Want(streamio.Success)
	_, names := recorded(t, p)
	same(t, names, "pre_compact/auto post_compact/auto")
}

func TestAnObserverNeverDelaysTheAgentAndIsWaitedForAtExit(t *testing.T) {
	p := project(t, on("post_tool", "until test -e ~/go; do sleep 0.02; done; sleep 1.5; "+record), read("a.txt"), say("Done."))
	live := p.Start("exec", "--output-format", "stream-json", "Go on.", "-")
	live.CloseInput()
	blitztest.Next[*streamio.Result](live)
	p.Write(p.Home+"/go", "")
	live.Wait().Want(streamio.Success)
	_, names := recorded(t, p)
	same(t, names, "post_tool")
}

func TestAHookThatNeverEndsIsEndedWithTheRun(t *testing.T) {
	for _, c := range []struct {
		event  string
		signal syscall.Signal
	}{{"post_tool", 0}, {"post_tool", syscall.SIGTERM}, {"pre_tool", syscall.SIGTERM}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			p := project(t, on(c.event, "trap '' TERM; echo $$ > ~/new; mv ~/new ~/pid; exec sleep 600", "timeout = 600"), read("a.txt"), say("Done."))
			live := p.Drive()
			live.Send(&streamio.User{Text: "Go on."})
			live.Until("the hook runs", func() bool { return p.Exists(p.Home + "/pid") })
			if c.signal != 0 {
				live.Signal(c.signal)
				live.Wait().WantCode(143)
			} else {
				live.Finish().WantCode(0)
				contains(t, p.Run("hooks").Stdout, "the run ended before it had finished")
			}
			pid, _ := strconv.Atoi(strings.TrimSpace(p.Read(p.Home + "/pid")))
			same(t, syscall.Kill(pid, 0), error(syscall.ESRCH))
		})
	}
}

func TestHooksAreListedWithTheirFailures(t *testing.T) {
	p := project(t, on("pre_tool", `printf 'bad \033[2J %s' "$DEPLOY_TOKEN" >&2; exit 1`, "match = 'read_file'")+on("session_end", "exit 2"), read("a.txt"), say("Done."))
	p.Setenv("DEPLOY_TOKEN", "s3cr3t-value-0123456789")
	live := p.Drive()
	live.Send(&streamio.User{Text: "Go on."}, &streamio.Command{Name: "hooks"})
	out := live.Finish()
	contains(t, string(blitztest.One[*streamio.CommandResult](out).Data), `"event":"pre_tool"`, "exited with 1")
	listed := p.Run("hooks").WantCode(0).Stdout
	contains(t, listed, "pre_tool\n", ".env.toml:1; match read_file", "exited with 1: bad", "[masked:DEPLOY_TOKEN]", "session_end\n", "cannot be blocked")
	lacks(t, listed+out.Stdout+p.Read(p.BlitzHome+"/hook-failures.jsonl"), "\x1b", "s3cr3t")
}

func TestObserversHearOfAQuestionThatWaits(t *testing.T) {
	p := project(t, on("notification", record, "match = 'question_waiting'"), blitztest.Call("ask_user_question", args{"question": "Which colour?"}), say("Done."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Go on."})
	asked := blitztest.Next[*streamio.Question](live)
	live.Until("the hook has heard", func() bool { return p.Exists(p.Home + "/events") })
	live.Write(`{"type":"answer","id":"` + asked.ID + `","answer":"red"}` + "\n")
	live.Finish().Want(streamio.Success)
	events, names := recorded(t, p)
	same(t, names, "notification/question_waiting")
	same(t, events[0]["message"], "Which colour?")
}

func TestObserversHearOfASubAgentAndItsCalls(t *testing.T) {
	p := project(t, recording("subagent_start subagent_stop post_tool")+on("subagent_stop", "touch ~/other", "match = 'planner'"),
		blitztest.Call("invoke_agent", args{"agent": "explorer", "prompt": "Find alpha."}), read("a.txt"), say("It is in a.txt."), say("Done."))
	p.Exec("Go on.").Want(streamio.Success)
	events, names := recorded(t, p)
	if names != "subagent_start/explorer post_tool subagent_stop/explorer post_tool" {
		t.Fatalf("the events were %s", names)
	}
	same(t, fmt.Sprint([]any{events[0]["prompt"], events[1]["agent"], events[2]["result"], events[3]["agent"]}), "[Find alpha. explorer It is in a.txt. coder]")
	same(t, p.Exists(p.Home+"/other"), false)
}

func TestEventsThatAnObserverNeverGotAreCounted(t *testing.T) {
	p := project(t, on("post_tool", "exec sleep 600"), read("a.txt"), shell("ls"), shell("pwd"), say("Done."))
	p.Exec("Go on.").Want(streamio.Success)
	contains(t, p.Run("hooks").Stdout, "events lost: 3;")
}
