package agents_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheModelThatIsShownIsTheOneThatWorks(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".agents/agents/quick.md": "---\ndescription: Quick\nmodel: anthropic/claude-haiku-4-5\n---\nBe quick.\n"})
	serve(t, p, func(string, int, *modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") })
	p.Exec("--agent", "quick", "First.").Want(streamio.Success)

	live := p.Drive("--continue", "--agent", "quick")
	live.Send(&streamio.Command{Name: "status"}, &streamio.User{Text: "Second."})
	live.Send(&streamio.Command{Name: "model", Args: []string{"anthropic/claude-opus-5"}}, &streamio.User{Text: "Third."})
	out := live.Finish()
	out.Want(streamio.Success, streamio.Success)
	steps := blitztest.All[*streamio.Usage](out)
	shown := blitztest.All[*streamio.CommandResult](out)
	for _, text := range []string{blitztest.One[*streamio.Session](out).Model, shown[0].Text, steps[0].Model} {
		blitztest.Contains(t, text, "claude-haiku-4-5")
	}
	for _, text := range []string{shown[1].Text, steps[1].Model} {
		blitztest.Contains(t, text, "claude-opus-5")
	}
}

func TestAFailedStepOfAWorkflowStopsItsTasks(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{
		".agents/workflows/two.flow.yaml": "description: Two steps\nsteps:\n  - {id: one, prompt: Delegate., continue-on-error: true}\n  - {id: two, prompt: Go on.}\n",
	})
	serve(t, p, func(prompt string, step int, _ *modeltest.Request) modeltest.Reply {
		switch {
		case prompt == "Wait.":
			return modeltest.Use("run_shell_command", args{"command": "sleep 60"})
		case step == 0:
			return modeltest.Use("invoke_agent", args{"agent": "coder", "prompt": "Wait.", "background": true})
		case step == 1:
			return modeltest.Reply{Status: 400, Error: "no"}
		}
		return modeltest.Say("Done.")
	})
	out := p.Exec("--allow", "shell(sleep *)", "--timeout", "20", "/two")
	out.Want(streamio.Success)
	blitztest.Contains(t, out.Notices(), "tasks_stopped")
}
