//go:build unix

package sessions_test

import (
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestCommandsChangeTheModelAndItsEffort(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Fine.") }))
	live := p.Drive("--max-cost-usd", "1")
	turn(live, "One.")
	refused(t, live, "model anthropic/unheard-of", "--price-as")
	refused(t, live, "effort extreme", "effort")
	command(t, live, "model anthropic/claude-opus-5-5")
	command(t, live, "config effort=low --save")
	turn(live, "Two.")
	blitztest.Equal(t, "model", lastRequest(server).Model, "claude-opus-5-5")
	blitztest.Equal(t, "effort", lastRequest(server).Effort, "low")
	blitztest.Contains(t, p.Read(filepath.Join(p.BlitzHome, ".env.toml")), "low")

	refused(t, live, "config audit.enabled=false", "--save")
	refused(t, live, "statsu", "status")
	command(t, live, "rename my work")
	blitztest.Contains(t, command(t, live, "/status").Text, "my work", "claude-opus-5-5", p.Dir, "2 turns")
	blitztest.Contains(t, command(t, live, "help").Text, "rewind", "cd DIR")
	use := decode[map[string]int](t, command(t, live, "context").Data)
	if use["tools"] == 0 || use["total"] != use["system"]+use["tools"]+use["messages"] || use["compact_at"] >= use["window"] {
		t.Errorf("context: %v", use)
	}
	command(t, live, "export notes.md")
	blitztest.Contains(t, p.Read("notes.md"), "> Two.")
	live.Finish().WantCode(0)
}

func TestPipedCommandsKeepTheirPlaceAmongPrompts(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Write("a.txt", "a"), blitztest.Write("b.txt", "b"), blitztest.Write("c.txt", "c"), blitztest.Say("Done."))
	out := p.Pipe(blitztest.Encode(t,
		&streamio.User{Text: "First."},
		&streamio.Command{Name: "mode", Args: []string{"accept-edits"}},
		&streamio.Command{Name: "permissions", Args: []string{"deny", "write(c.txt)"}},
		&streamio.User{Text: "Second."},
	), "exec", "--input-format", "stream-json")
	out.Want(streamio.NeedsApproval, streamio.Success)
	blitztest.Equal(t, "files", [3]bool{p.Exists("a.txt"), p.Exists("b.txt"), p.Exists("c.txt")}, [3]bool{false, true, false})
}

func TestALightCommandIsAnsweredWhileATurnRuns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("sleep 600"))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Wait."})
	asked := blitztest.Next[*streamio.ApprovalRequest](live)
	blitztest.Equal(t, "running", decode[struct{ Running bool }](t, command(t, live, "status").Data).Running, true)
	live.Send(&streamio.Approval{ID: asked.ID, Decision: streamio.Once}, &streamio.Command{Name: "cost", Now: true})
	blitztest.Next[*streamio.CommandResult](live)
	live.Send(&streamio.Interrupt{})
	live.Finish().WantCode(0).Want(streamio.Interrupted)
}

func TestCdMovesTheSessionAndNothingOfTheOldBoundary(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	other := filepath.Dir(p.Write(filepath.Join(p.Home, "other", "b.txt"), "beta"))
	p.Script(
		blitztest.Write("a.txt", "alpha"), blitztest.Call("run_shell_command", args{"command": "sleep 600", "background": true}), blitztest.Say("Done."),
		blitztest.Call("read_file", args{"path": "b.txt"}).After("The workspace is now"),
		blitztest.Call("read_file", args{"path": p.Path("a.txt")}).After("beta"), blitztest.Say("Done.").After("outside"))
	live := p.Drive("--permission-mode", "bypass")
	id := turn(live, "Write.").SessionID
	refused(t, live, "cd "+other, "background", "--force")
	refused(t, live, "cd nowhere --force", "nowhere")
	command(t, live, "cd ~/other --force")
	blitztest.Equal(t, "status", turn(live, "Read.").Status, streamio.Success)
	refused(t, live, "undo", "cd there")
	live.Finish().WantCode(0)

	p.Script(blitztest.Say("Here."))
	blitztest.Equal(t, "session", p.Exec("--dir", other, "--continue", "Where?").Want(streamio.Success).SessionID, id)
}
