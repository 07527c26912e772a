//go:build unix

package sessions_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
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
	equal(t, "runs", p.Read("count"), "ran\n")
}

func TestPausingNeedsAStoredSession(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(write("a.txt", "x"))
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
