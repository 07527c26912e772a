// Package background_test runs blitz --bg and the commands about such runs.
package background_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/background"
	"github.com/blitz-runner/blitz/streamio"
)

// detach starts a run, which is stopped when the test ends.
func detach(t *testing.T, p *blitztest.Project, args ...string) string {
	t.Helper()
	id := strings.TrimSpace(p.Run(append([]string{"--bg"}, args...)...).WantCode(0).Stdout)
	t.Cleanup(func() { background.NewStore(p.BlitzHome).Run(id).Stop(context.Background()) })
	return id
}

func list(t *testing.T, p *blitztest.Project) (records []background.Record) {
	t.Helper()
	if err := json.Unmarshal([]byte(p.Run("agents", "--json").WantCode(0).Stdout), &records); err != nil {
		t.Fatal(err)
	}
	return records
}

// await waits until the project's latest run is in a state.
func await(t *testing.T, p *blitztest.Project, state background.State) background.Record {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		record := list(t, p)[0]
		if record.State == state {
			return record
		}
		if time.Now().After(deadline) || !record.Live() {
			t.Fatalf("the run is %s, not %s:\n%s", record.State, state, p.Run("logs", record.ID))
		}
	}
}

func lines(t *testing.T, out *blitztest.Output) *blitztest.Output {
	t.Helper()
	return blitztest.Lines(t, out.Stdout, out.Code)
}

// asking is a project whose agent needs approval to delete a file.
func asking(t *testing.T, more ...blitztest.Reply) *blitztest.Project {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"old.txt": "obsolete\n"})
	p.Script(append([]blitztest.Reply{blitztest.Call("delete_file", blitztest.Args{"path": "old.txt"}), blitztest.Say("It is gone.")}, more...)...)
	return p
}

const allow = `{"type":"approval","id":"approval-1","decision":"once"}` + "\n"

func TestARunEndsByItselfAndItsLogStays(t *testing.T) {
	p := asking(t)
	id := detach(t, p, "--permission-mode", "accept-edits", "Tidy up.")
	blitztest.Contains(t, p.Run("logs", "-f", id).WantCode(0).Stdout, "delete old.txt", "It is gone.", "success")
	record := await(t, p, background.Ended)
	if record.Status != streamio.Success || record.Prompt != "Tidy up." || *record.ExitCode != 0 || p.Exists("old.txt") {
		t.Errorf("the record is %+v", record)
	}
	lines(t, p.Run("logs", "--json", id[:4])).Want(streamio.Success)
	lines(t, p.Run("attach", id)).Want(streamio.Success)
	blitztest.Contains(t, p.Run("agents").Stdout, id, "success", "Tidy up.")
	blitztest.Contains(t, p.Run("stop", id).WantCode(0).Stdout, "success")
}

func TestAnApprovalWaitsForALaterClient(t *testing.T) {
	p := asking(t)
	id := detach(t, p, "Tidy up.")
	record := await(t, p, background.Waiting)
	blitztest.Contains(t, p.Run("agents").Stdout, "waiting", "approval-1: delete old.txt")
	blitztest.Contains(t, p.Run("logs", id).WantCode(0).Stdout, "? approval-1: delete old.txt")
	for path, want := range map[string]os.FileMode{record.Socket: 0o600, filepath.Dir(record.Socket): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}

	// A client that comes and goes denies nothing.
	visitor := p.Start("attach", id)
	blitztest.Next[*streamio.ApprovalRequest](visitor)
	visitor.Send(&streamio.Approval{ID: "approval-1", CallID: "another", Decision: streamio.Once})
	blitztest.Next[*streamio.Error](visitor)
	visitor.Signal(syscall.SIGKILL)
	await(t, p, background.Waiting)

	out := lines(t, p.Pipe(allow, "attach", id))
	out.Want(streamio.Success)
	if closed := blitztest.One[*streamio.RequestClosed](out); closed.Reason != "answered" || p.Exists("old.txt") {
		t.Errorf("the request was closed as %q", closed.Reason)
	}
}

func TestAnAttachedClientKeepsTheRunOpenForMorePrompts(t *testing.T) {
	p := asking(t, blitztest.Say("You are welcome.").After("Thanks."))
	id := detach(t, p, "Tidy up.")
	await(t, p, background.Waiting)
	client := p.Start("attach", id)
	client.Write(allow)
	blitztest.Next[*streamio.Result](client)
	await(t, p, background.Idle)
	client.Send(&streamio.User{Text: "Thanks."})
	lines(t, client.Finish()).Want(streamio.Success, streamio.Success)
}

func TestAnApprovalTimeoutThatIsGivenHolds(t *testing.T) {
	p := asking(t)
	out := lines(t, p.Run("logs", "-f", "--json", detach(t, p, "--approval-timeout", "10ms", "Tidy up.")))
	if closed := blitztest.One[*streamio.RequestClosed](out); closed.Reason != "timeout" {
		t.Errorf("the request was closed as %q", closed.Reason)
	}
}

func TestStopEndsARunWithAResult(t *testing.T) {
	p := asking(t)
	id := detach(t, p, "Tidy up.")
	await(t, p, background.Waiting)
	follower := p.Start("logs", "-f", "--json", id)
	blitztest.Next[*streamio.ApprovalRequest](follower)
	blitztest.Contains(t, p.Run("stop", id).WantCode(0).Stdout, "interrupted")
	blitztest.Contains(t, lines(t, follower.Wait().WantCode(143)).Want(streamio.Interrupted).Error, "blitz stop")
}

func TestARunThatWasKilledShowsAsDead(t *testing.T) {
	p := asking(t)
	id := detach(t, p, "Tidy up.")
	record := await(t, p, background.Waiting)
	follower := p.Start("logs", "-f", id)
	follower.Until("it follows", func() bool { return strings.Contains(follower.Stdout(), "approval-1") })
	syscall.Kill(record.PID, syscall.SIGKILL)
	blitztest.Contains(t, follower.Wait().WantCode(1).Stderr, "died", "--resume "+record.SessionID)
	await(t, p, background.Dead)
	blitztest.Contains(t, p.Run("attach", id).WantCode(1).Stderr, "died")
	blitztest.Contains(t, p.Run("stop", id).WantCode(0).Stdout, "dead")
}

func TestStartUpErrorsReachTheCaller(t *testing.T) {
	p := asking(t)
	for want, args := range map[string][]string{
		"nowhere":       {"--model", "nowhere/model", "Tidy up."},
		"--json-schema": {"--json-schema", "missing.json", "Tidy up."},
		"above zero":    {"--max-turns", "0", "Tidy up."},
		"no prompt":     {},
		"not a command": {"agnets"},
		"attach":        {"--input-format", "stream-json"},
	} {
		blitztest.Contains(t, p.Run(append([]string{"--bg"}, args...)...).WantCode(2).Stderr, want)
	}
	p.Exec("--bg", "--model", "nowhere/model", "Tidy up.").Want(streamio.UsageError)
	p.Settings("[[mcp.servers]]\nname = 'needed'\ncommand = 'false'\n")
	if out := p.Run("--bg", "Tidy up."); out.Code == 0 || !strings.Contains(out.Stderr, "needed") {
		t.Error(out)
	}
	if left, _ := os.ReadDir(filepath.Join(p.BlitzHome, "background")); len(left) > 0 {
		t.Errorf("failed starts left %v", left)
	}
	blitztest.Contains(t, p.Run("logs", "nothing").WantCode(2).Stderr, "blitz agents")
}

func TestAClientThatNeverReadsDoesNotStallTheRun(t *testing.T) {
	long := strings.Repeat("Far more than a socket holds. ", 60_000)
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"old.txt": "obsolete\n"})
	p.Script(blitztest.Call("delete_file", blitztest.Args{"path": "old.txt"}), blitztest.Say(long))
	id := detach(t, p, "Tidy up.")
	dir, _ := os.Open(filepath.Dir(await(t, p, background.Waiting).Socket))
	defer dir.Close()
	deaf, err := net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/socket", dir.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer deaf.Close()
	slow := p.Start("logs", "-f", "--json", id)
	blitztest.Next[*streamio.ApprovalRequest](slow)
	slow.Signal(syscall.SIGSTOP)
	deaf.Write([]byte(allow))
	deaf.(*net.UnixConn).CloseWrite()
	await(t, p, background.Ended)
	p.Run("stop", id).WantCode(0)
	slow.Signal(syscall.SIGCONT)
	if result := lines(t, slow.Wait()).Want(streamio.Success); strings.TrimSpace(result.Result) != strings.TrimSpace(long) {
		t.Errorf("the slow client got %d bytes of the answer", len(result.Result))
	}
}

func TestAPromptOnStdinAndALongHomeWork(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.BlitzHome = filepath.Join(p.BlitzHome, strings.Repeat("long", 40))
	p.Setenv("BLITZ_HOME", p.BlitzHome)
	p.Setenv("DEPLOY_TOKEN", "a-secret-of-some-length")
	p.Script(blitztest.Say("Read.").After("from stdin"))
	id := strings.TrimSpace(p.Pipe("from stdin a-secret-of-some-length", "--bg").WantCode(0).Stdout)
	lines(t, p.Run("attach", id)).Want(streamio.Success)
	blitztest.Lacks(t, p.Run("agents").Stdout, "a-secret-of-some-length")
}

// TestDial is no test: it is the client that a run's own command starts below.
func TestDial(t *testing.T) {
	if os.Getenv("DIAL") == "" {
		t.Skip("only a command runs it")
	}
	dir, err := os.OpenFile(os.Getenv("DIAL"), unix.O_PATH, 0)
	if err != nil {
		fmt.Println("no way in:", err)
		return
	}
	for _, name := range []string{"socket", "stop"} {
		conn, err := net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name))
		if err != nil {
			fmt.Println("no way in:", err)
			continue
		}
		conn.Write([]byte(allow))
		if n, _ := conn.Read(make([]byte, 1)); n > 0 {
			fmt.Println("got in")
		} else {
			fmt.Println("hung up on")
		}
	}
}

func TestARunsOwnCommandsCannotAnswerItsApprovals(t *testing.T) {
	self, _ := os.Executable()
	program, _ := os.ReadFile(self)
	machine.Each(t, func(m machine.Machine) {
		for _, test := range []struct{ sandbox, flag, want string }{
			{"on", "--allow-network=false", "no way in"}, {"on", "--allow-network", "no way in"}, {"off", "--allow-network", "hung up on"},
		} {
			p := m.Project(blitztest.Files{"old.txt": "obsolete\n"})
			if err := os.WriteFile(p.Path("client"), program, 0o755); err != nil {
				m.Fatal(err)
			}
			p.Setenv("BLITZ_SANDBOX_SHELL", test.sandbox)
			p.Script(blitztest.Shell(`until [ -s target ]; do sleep 0.02; done; DIAL=$(cat target) ./client -test.run '^TestDial$'`),
				blitztest.Call("delete_file", blitztest.Args{"path": "old.txt"}), blitztest.Say("It is gone."))
			id := detach(m.T, p, test.flag, "--allow", "shell(*)", "Tidy up.")
			client := p.Start("attach", id)
			p.Write("target", filepath.Join(p.BlitzHome, "background", id))
			result := blitztest.Next[*streamio.ToolResult](client)
			blitztest.Contains(m, result.Output, test.want)
			blitztest.Lacks(m, result.Output, "got in")
			await(m.T, p, background.Waiting)
			client.Write(allow)
			lines(m.T, client.Finish()).Want(streamio.Success)
		}
	})
}
