//go:build unix

package flows_test

import (
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// around puts a step between one whose result the last needs, and that last.
func around(step string) string {
	return `
steps:
- id: first
  run: echo first >> log; echo kept
- id: middle
  ` + step + `
- id: last
  run: echo "$FLOW_ALL" >> log
  env:
    FLOW_ALL: ${{ args }} ${{ steps.first.output }}
`
}

func TestAWaitingStepIsAskedAgainAndTheRestFollows(t *testing.T) {
	stops := map[string]func(*blitztest.Live){
		"pause":  (*blitztest.Live).CloseInput,
		"signal": func(live *blitztest.Live) { live.Signal(syscall.SIGTERM) },
		"kill":   func(live *blitztest.Live) { live.Signal(syscall.SIGKILL) },
	}
	for name, stop := range stops {
		for kind, step := range map[string]string{"command": "run: touch made", "prompt": "prompt: Make it."} {
			t.Run(name+" in a "+kind, func(t *testing.T) {
				t.Parallel()
				flags := []string{"--pause-for-approval", "--allow", "shell(echo *)", "--allow", "write(log)"}
				p := project(t, around(step), blitztest.Shell("touch made"))
				live := p.Drive(flags...)
				live.Send(&streamio.User{ID: "u1", Text: "/w given"})
				asked := blitztest.Next[*streamio.ApprovalRequest](live)
				stop(live)
				blitztest.Lacks(t, live.Wait().Stdout, `"exit_code":0,"result"`)

				script(p, say("Made."))
				live = p.Drive(append(flags, "--continue")...)
				again := blitztest.Next[*streamio.ApprovalRequest](live)
				blitztest.Equal(t, "request", again.ID+again.CallID, asked.ID+asked.CallID)
				live.Send(&streamio.Approval{ID: again.ID, Decision: streamio.Once})
				out := live.Finish()
				blitztest.Equal(t, "id", out.Want(streamio.Success).ID, "u1")
				blitztest.Equal(t, "steps", steps(out), "middle:success last:success")
				blitztest.Equal(t, "log", p.Read("log"), "first\ngiven kept\n")
				blitztest.Equal(t, "made", p.Exists("made"), true)
			})
		}
	}
}

// hangsOnce is a command that the test stops Blitz during.
const hangsOnce = "echo middle >> log; test -e begun || { touch begun; sleep 60; }"

func stopDuring(p *blitztest.Project, signal syscall.Signal) {
	live := p.Drive(bypass)
	live.Send(&streamio.User{Text: "/w given"})
	live.Until("the command has begun", func() bool { return p.Exists("begun") })
	live.Signal(signal)
	live.Wait()
}

func TestACommandWithAnUnknownOutcomeIsNotRepeatedUnasked(t *testing.T) {
	t.Parallel()
	p := project(t, around("run: "+hangsOnce+"\n  continue-on-error: true"))
	stopDuring(p, syscall.SIGKILL)
	blitztest.Contains(t, p.Drive(bypass, "--continue").Finish().Want(streamio.Failed).Error, "outcome is unknown")
	blitztest.Equal(t, "log", p.Read("log"), "first\nmiddle\n")
	p.Exec(bypass, "--continue").Want(streamio.Success)
	blitztest.Equal(t, "log", p.Read("log"), "first\nmiddle\nmiddle\ngiven kept\n")
	p.Exec(bypass, "--continue").Want(streamio.UsageError)
}

func TestACommandThatWasStoppedOrMayBeRetriedRunsAgain(t *testing.T) {
	t.Parallel()
	for signal, more := range map[syscall.Signal]string{syscall.SIGTERM: "", syscall.SIGKILL: "\n  retries: 1"} {
		p := project(t, around("run: "+hangsOnce+more))
		stopDuring(p, signal)
		p.Exec(bypass, "--continue").Want(streamio.Success)
		blitztest.Equal(t, "log", p.Read("log"), "first\nmiddle\nmiddle\ngiven kept\n")
	}
}

func TestAKilledPromptGoesOnWithinItsTools(t *testing.T) {
	t.Parallel()
	p := project(t, around("prompt: Work.\n  tools: shell"), blitztest.Shell(hangsOnce))
	stopDuring(p, syscall.SIGKILL)
	script(p, blitztest.Call("write_file", blitztest.Args{"path": "made", "content": "x"}).After("outcome is unknown"), say("Done.").After("Denied"))
	p.Exec(bypass, "--continue").Want(streamio.Success)
	blitztest.Equal(t, "log", p.Read("log"), "first\nmiddle\ngiven kept\n")
}

func TestAFailedWorkflowResumesAtItsStepUnlessItsFileChanged(t *testing.T) {
	t.Parallel()
	flow := around("run: test -e mended")
	p := project(t, flow)
	p.Exec(bypass, "/w given").Want(streamio.Failed)
	p.Exec(bypass, "--continue").Want(streamio.Failed)
	p.Write(flowFile, "steps:\n- id: first\n  run: ls\n")
	blitztest.Contains(t, p.Exec(bypass, "--continue").Want(streamio.UsageError).Error, "has changed")
	p.Write(flowFile, flow)
	p.Write("mended", "")
	p.Exec(bypass, "--continue").Want(streamio.Success)
	blitztest.Equal(t, "log", p.Read("log"), "first\ngiven kept\n")
}

func TestAPauseInTheFinalChecksRepeatsNoStep(t *testing.T) {
	t.Parallel()
	flags := []string{"--pause-for-approval", "--allow", "shell(echo *)", "--allow", "write(log)", "--verify", "test -e made"}
	p := project(t, around("run: echo"), blitztest.Shell("touch made"))
	p.Exec(append(flags, "/w given")...).Want(streamio.NeedsApproval)
	script(p, say("Made."))
	p.Exec(append(flags, "--allow", "shell(touch *)", "--allow", "write(made)", "--continue")...).Want(streamio.Success)
	blitztest.Equal(t, "log", p.Read("log"), "first\ngiven kept\n")
}

func TestAnApproverSeesTheValuesAndMayReplaceTheCommand(t *testing.T) {
	t.Parallel()
	p := project(t, "steps:\n- run: touch \"$FLOW_NAME\"\n  env:\n    FLOW_NAME: ${{ args.1 }}\n", say("Hello.").After("Hello?"))
	live := p.Drive()
	answer := func(decision streamio.Decision, args string) {
		live.Send(&streamio.User{Text: "/w made"})
		asked := blitztest.Next[*streamio.ApprovalRequest](live)
		blitztest.Contains(t, string(asked.Args), `"env":{"FLOW_NAME":"made"}`)
		live.Send(&streamio.Approval{ID: asked.ID, Decision: decision, Args: []byte(args)})
	}
	answer(streamio.Once, `{"command":"touch \"$FLOW_NAME\"","env":{"PATH":"."}}`)
	answer(streamio.Once, `{"command":"touch \"$FLOW_NAME.txt\""}`)
	live.Send(&streamio.User{Text: "Hello?"})
	live.Finish().Want(streamio.Failed, streamio.Success, streamio.Success)
	blitztest.Equal(t, "files", p.Exists("made.txt") && !p.Exists("made"), true)
}
