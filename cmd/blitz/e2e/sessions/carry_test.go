//go:build unix

package sessions_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAPausedCallThatFlagsAllowedIsNotRunAgainAfterAKill(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("echo ran >> count; test -e again || sleep 60"))
	p.Exec("--pause-for-approval", "Release.").Want(streamio.NeedsApproval)

	live := p.Drive("--continue", "--allow", "shell(*)", "--permission-mode", "accept-edits")
	live.Until("the command has run", func() bool { return p.Exists("count") && p.Read("count") != "" })
	live.Signal(syscall.SIGKILL)
	live.Wait()

	p.Write("again", "")
	p.Script(blitztest.Say("I will check.").After("outcome is unknown"))
	p.Exec("--continue", "--allow", "shell(*)", "--permission-mode", "accept-edits").Want(streamio.Success)
	blitztest.Equal(t, "runs", p.Read("count"), "ran\n")
}

func TestPausingNeedsAStoredSession(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Write("a.txt", "x"))
	result := p.Exec("--pause-for-approval", "--no-session-persistence", "Write.").Want(streamio.UsageError)
	blitztest.Contains(t, result.Error, "leave out --no-session-persistence")
}

func TestAnExportWithBlankLinesIsImported(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Noted."))
	id := p.Exec("Remember the heron.").Want(streamio.Success).SessionID
	spaced := strings.ReplaceAll(p.Run("sessions", "export", id, "--format", "portable").Stdout, "\n", "\r\n \r\n")
	imported := strings.TrimSpace(p.Pipe(spaced, "sessions", "import", "-").WantCode(0).Stdout)
	blitztest.Contains(t, p.Run("sessions", "export", imported).Stdout, "Remember the heron.", "Noted.")
}

func TestADenyRuleOfTheRunSurvivesCdAndAnAllowRuleDoesNot(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"sub/keep.txt": "x"})
	p.Script(blitztest.Write("a.txt", "x"), blitztest.Say("Refused.").After("Denied"))
	live := p.Drive("--permission-mode", "accept-edits")
	command(t, live, "permissions deny write(a.txt)")
	command(t, live, "permissions allow shell(make)")
	command(t, live, "cd sub")
	blitztest.Lacks(t, command(t, live, "permissions").Text, "shell(make)")
	blitztest.Equal(t, "denials", len(turn(live, "Write.").Denials), 1)
	live.Finish().Want(streamio.Success)
}

func TestUndoTakesItsChangesOutOfThePatch(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Write("a.txt", "x"), blitztest.Say("One."), blitztest.Write("b.txt", "x"), blitztest.Say("Two."))
	live := p.Drive("--permission-mode", "accept-edits", "--patch", "out.patch")
	turn(live, "One.")
	turn(live, "Two.")
	command(t, live, "undo")
	live.Finish().WantCode(0)
	blitztest.Contains(t, p.Read("out.patch"), "a.txt")
	blitztest.Lacks(t, p.Read("out.patch"), "b.txt")
}

func TestASecretInACheckOrACommandsArgumentsIsMasked(t *testing.T) {
	t.Parallel()
	const token = "s3cret-value-0123456789"
	p := blitztest.New(t, nil)
	p.Setenv("DEPLOY_TOKEN", token)
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "Done."} }))
	live := p.Drive("--verify", "true "+token)
	id := turn(live, "Deploy.").SessionID
	command(t, live, "compact "+token)
	command(t, live, "rename "+token)
	blitztest.Lacks(t, live.Finish().Stdout+p.Read(transcriptOf(p, id))+string(lastRequest(server).Body), token)
	blitztest.Contains(t, lastRequest(server).Newest(), "[masked:DEPLOY_TOKEN]")
}

func TestAFileThatIsNoExportIsNotCalledDamaged(t *testing.T) {
	out := blitztest.New(t, nil).Pipe("# Session\n", "sessions", "import", "-").WantCode(1)
	blitztest.Contains(t, out.Stderr, "is not a portable session", "-o FILE.jsonl")
}
