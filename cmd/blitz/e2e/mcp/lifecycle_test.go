//go:build unix

package mcp_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func (w *world) wantNoServerLeft() {
	w.t.Helper()
	for line := range strings.Lines(w.logged()) {
		var pid int
		if n, _ := fmt.Sscanf(line, "start %d", &pid); n == 1 && syscall.Kill(pid, 0) == nil {
			w.t.Errorf("the server %d outlived the run", pid)
		}
	}
}

func TestWhatAServerPrintsReachesNeitherStream(t *testing.T) {
	w := newWorld(t)
	w.Script(use("echo"), bt.Say("Done.").After("echo got {}"))
	out := w.Exec(flags(w.server("noisy"), "Go.")...)
	out.Want(streamio.Success)
	bt.Lacks(t, out.Stdout+out.Stderr, "NOISE")
}

func TestSlowServersStartTogetherAndAreInTheFirstRequest(t *testing.T) {
	w := newWorld(t)
	api := w.model(fake.Anthropic, fake.Say("Done."))
	out := w.Exec("--mcp-config", file(object{"one": w.server("meets"), "two": w.server("meets")}), "Go.")
	out.Want(streamio.Success)
	if first := api.Requests()[0]; !first.Offers("mcp__one__echo") || !first.Offers("mcp__two__echo") {
		t.Errorf("the first request offers %v", first.Tools)
	}
	bt.Contains(t, api.Requests()[0].System, "Ask before you drop a table.")
	bt.Contains(t, strings.Join(bt.One[*streamio.Session](out).Tools, " "), "mcp__one__echo")
	w.wantLogged("input ended", 2)
}

func TestAServerThatDoesNotStartStopsTheRunBeforeAnySpend(t *testing.T) {
	for name, c := range map[string]struct {
		server func(*world) object
		want   []string
	}{
		"it dies": {func(w *world) object { return w.server("dies", "DB_PASSWORD", "correct-horse-battery") },
			[]string{"exited with status 7", "cannot reach the database with [masked:DB_PASSWORD]"}},
		"it never answers": {func(w *world) object {
			return object{"command": "sh", "args": []string{"-c", "echo warming up >&2; exec sleep 600"}, "startupTimeout": 1500}
		}, []string{"not ready within 1.5s", "warming up"}},
		"it is not installed": {func(*world) object { return object{"command": "no-such-server --stdio"} }, []string{"no program", "belong in args"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			api := w.model(fake.Anthropic)
			// The other server would take a minute to give up on.
			result := w.Exec("--mcp-config", file(object{"db": c.server(w), "slow": w.server("mute")}), "Go.").WantCode(1).Want(streamio.Failed)
			bt.Contains(t, result.Error, append(c.want, "the MCP server db (--mcp-config) did not start")...)
			if len(api.Requests()) > 0 {
				t.Error("a request was sent")
			}
			w.wantNoServerLeft()
		})
	}
}

func TestARunGoesOnWithoutAnOptionalServer(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "dies", "optional = true"))
	w.Script(bt.Say("Done."))
	out := w.Exec("Go.")
	out.Want(streamio.Success)
	bt.Contains(t, out.Notices(), "mcp: the optional MCP server db is left out", "cannot reach the database")
}

func TestADeadlineOrASignalEndsAStartThatHangs(t *testing.T) {
	w := newWorld(t)
	w.Script(bt.Say("Unused."))
	w.Exec(flags(w.server("mute"), "--timeout", "1", "Go.")...).WantCode(3).Want(streamio.Timeout)
	live := w.Drive(flags(w.server("mute", "FAKE_LOG", w.Path("second.log")))...)
	live.Until("the server has started", func() bool { return w.Exists("second.log") })
	live.Signal(syscall.SIGTERM)
	live.Wait().WantCode(143).Want(streamio.Interrupted)
	w.wantNoServerLeft()
}

func TestACrashCostsOneCallWhichIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.Script(use("crash"), use("echo"), bt.Say("Done.").After("echo got"))
	out := w.Exec(flags(w.server("plain"), "Go.")...)
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[0], "the MCP server db failed", "status 3", "out of cheese")
	bt.Contains(t, out.Notices(), "db is started again")
	w.wantLogged("call crash", 1)
	w.wantLogged("start", 2)
}

func TestAnOversizedMessageCostsOneCall(t *testing.T) {
	w := newWorld(t)
	w.Script(use("huge"), use("echo").After("over 16 MiB"), bt.Say("Done.").After("echo got"))
	w.Exec(flags(w.server("plain"), "Go.")...).Want(streamio.Success)
}

func TestAServerThatStopsReadingCostsOneCall(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "plain", "timeout = 2"))
	w.Script(bt.Call("mcp__db__echo", bt.Args{"more than a pipe holds": strings.Repeat("x", 100_000)}), use("echo").After("did not answer"), bt.Say("Done.").After("echo got"))
	live := w.Drive("--allow", "mcp(db)")
	bt.Next[*streamio.Session](live)
	var pid int
	fmt.Sscanf(w.logged(), "start %d", &pid)
	if pid <= 0 || syscall.Kill(pid, syscall.SIGSTOP) != nil {
		t.Fatalf("cannot stop the server: %s", w.logged())
	}
	live.Send(&streamio.User{Text: "Go."})
	live.Finish().Want(streamio.Success)
	w.wantNoServerLeft()
}

func TestAServerThatKeepsCrashingIsGivenUp(t *testing.T) {
	w := newWorld(t)
	var replies []bt.Reply
	for i := range 5 {
		replies = append(replies, bt.Call("mcp__db__crash", bt.Args{"try": i}))
	}
	w.Script(append(replies, bt.Say("Done.").After("given up after 3 restarts"))...)
	w.Exec(flags(w.server("plain"), "Go.")...).Want(streamio.Success)
	w.wantLogged("start", 4)
}

func TestAHungCallIsCancelledAndOnlyAFrozenServerIsRestarted(t *testing.T) {
	for tool, starts := range map[string]int{"wait": 1, "freeze": 2} {
		t.Run(tool, func(t *testing.T) {
			w := newWorld(t)
			w.Settings(w.table("db", "plain", "timeout = 2"))
			w.Script(use(tool), use("echo").After("did not answer within 2s"), bt.Say("Done.").After("echo got"))
			w.Exec("--allow", "mcp(db)", "Go.").Want(streamio.Success)
			w.wantLogged("start", starts)
			w.wantLogged("cancelled", 2-starts)
			w.wantNoServerLeft()
		})
	}
}

func TestASignalDuringACallEndsTheRunAndAServerThatIgnoresIt(t *testing.T) {
	w := newWorld(t)
	w.Script(use("wait"))
	live := w.Drive(flags(w.server("stubborn"))...)
	live.Send(&streamio.User{Text: "Go."})
	live.Until("the call has arrived", func() bool { return strings.Contains(w.logged(), "call wait") })
	live.Signal(syscall.SIGINT)
	live.Wait().WantCode(130).Want(streamio.Interrupted)
	w.wantNoServerLeft()
}

func TestStatusShowsEachServersHealth(t *testing.T) {
	w := newWorld(t)
	w.Settings("mcp.disabled = ['off']\n" + w.table("db", "plain", "") + w.table("off", "plain", "") + w.table("well", "plain", "include_tools = ['echo']"))
	w.Script(use("crash"), bt.Say("Done."))
	live := w.Drive("--allow", "mcp(db)")
	live.Send(&streamio.User{Text: "Go."}, &streamio.Command{Name: "status"})
	status := bt.Next[*streamio.CommandResult](live)
	live.Finish().Want(streamio.Success)
	bt.Contains(t, status.Text, "db: failed: ", "status 3", "off: disabled", "well: connected, 1 tool")
	bt.Contains(t, string(status.Data), `"mcp_servers":[{"name":"db"`, `"status":"connected"`)
	w.wantLogged("start", 2)
}

func TestToolsThatAServerAddsAreOfferedFromTheNextPrompt(t *testing.T) {
	w := newWorld(t)
	w.Script(use("grow"), bt.Say("Grown."), use("grown"), bt.Say("Done.").After("grown got"))
	live := w.Drive(flags(w.server("plain"))...)
	live.Send(&streamio.User{Text: "Grow."}, &streamio.User{Text: "Use it."})
	live.Finish().Want(streamio.Success, streamio.Success)
}

func TestMovingTheSessionStartsItsServersAnew(t *testing.T) {
	w := newWorld(t)
	server := w.server("plain")
	server["cwd"] = "."
	w.Write("other/keep", "")
	w.Script(use("env"), bt.Say("Done.").After("/other"))
	live := w.Drive(flags(server)...)
	live.Send(&streamio.Command{Name: "cd", Args: streamio.Strings{"other"}}, &streamio.User{Text: "Go."})
	live.Finish().Want(streamio.Success)
	w.wantLogged("input ended", 2)
}
