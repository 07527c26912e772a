package shell_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// stubborn leaves a daemon that ignores SIGTERM and has left its parent, session and environment.
const stubborn = `#!/bin/bash
trap '' TERM HUP INT
(setsid env -i bash -c 'echo >ready; while :; do sleep 100; done' &)
until [ -e ready ]; do sleep 0.01; done
`

func bypass(args ...string) []string { return append([]string{"--permission-mode", "bypass"}, args...) }

func run(args blitztest.Args) blitztest.Reply { return blitztest.Call("run_shell_command", args) }

func wantNoProcess(t testing.TB, p *blitztest.Project) {
	t.Helper()
	if left := machine.Processes(p.Dir); len(left) > 0 {
		t.Errorf("processes are left: %q", left)
	}
}

func TestAChildThatIgnoresSIGTERMDoesNotHoldUpTheExit(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"stubborn": stubborn})
		p.Script(blitztest.Shell("./stubborn"), blitztest.Say("Done."))
		live := p.Drive(bypass()...)
		live.Send(&streamio.User{Text: "Go."})
		blitztest.Next[*streamio.Result](live)
		if len(machine.Processes(p.Dir)) < 2 {
			m.Fatal("the daemon should live as long as the run")
		}
		start := time.Now()
		live.Finish().Want(streamio.Success)
		if took := time.Since(start); took > 2*time.Second {
			m.Errorf("the exit took %v", took)
		}
		wantNoProcess(m, p)
	})
}

func TestNothingSurvivesKill9(t *testing.T) {
	check := func(t testing.TB, p *blitztest.Project) {
		p.Script(blitztest.Shell("./stubborn; sleep 100"))
		live := p.Drive("--allow", "shell(*)")
		live.Send(&streamio.User{Text: "Go."})
		live.Until("the daemon starts", func() bool { return p.Exists("ready") })
		live.Signal(syscall.SIGKILL)
		live.Wait()
		for deadline := time.Now().Add(5 * time.Second); len(machine.Processes(p.Dir)) > 0 && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		wantNoProcess(t, p)
	}
	t.Run("off", func(t *testing.T) {
		t.Parallel()
		p := blitztest.New(t, blitztest.Files{"stubborn": stubborn})
		p.Setenv("BLITZ_SANDBOX_SHELL", "off")
		check(t, p)
	})
	machine.Each(t, func(m machine.Machine) { check(m, m.Project(blitztest.Files{"stubborn": stubborn})) })
}

func TestCommandsReturnOnTime(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"stubborn": stubborn})
		p.Script(
			blitztest.Shell("sleep 100 & echo holds the pipe"),
			blitztest.Shell("cat; read -r line; echo input ended").After("holds the pipe"),
			blitztest.Shell("cat /dev/tty; echo no terminal").After("input ended"),
			blitztest.Shell("yes chatter & echo").After("no terminal"),
			blitztest.Say("Done."),
		)
		p.Exec(bypass("Go.")...).Want(streamio.Success)
		wantNoProcess(m, p)
	})
}

func TestATimeoutKillsTheWholeTree(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"stubborn": stubborn})
		p.Script(
			blitztest.Shell("echo the host has started"),
			run(blitztest.Args{"command": "echo begun; ./stubborn; sleep 100", "timeout_seconds": 1}),
			blitztest.Say("Done.").After("begun\n[timed out after 1s"),
		)
		live := p.Drive(bypass()...)
		live.Send(&streamio.User{Text: "Go."})
		blitztest.Next[*streamio.Result](live)
		if left := machine.Processes(p.Dir); len(left) != 1 {
			m.Errorf("only Blitz should be left: %q", left)
		}
		live.Finish().Want(streamio.Success)
	})
}

func TestACommandCannotEndBlitzOrItsHost(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		results := machine.Commands(m, p, nil, "sleep 100 & echo $! >pid", "kill -9 $PPID", "kill -9 0", "kill $(cat pid)")
		if *results[2].ExitCode != 137 || results[3].IsError {
			m.Errorf("got %+v and %+v", results[2], results[3])
		}
	})
}

func TestBlitzAsAContainersFirstProcess(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		unshare, err := exec.LookPath("unshare")
		if !m.Root || err != nil || exec.Command(unshare, "--pid", "--fork", "--mount-proc", "true").Run() != nil {
			m.Skip("no process namespace can be made")
		}
		p := m.Project(nil)
		p.Script(blitztest.Shell("ulimit -n && kill -0 0 && echo usable"), blitztest.Say("Done.").After("usable"))
		cmd := p.Command(append([]string{"exec", "--output-format", "stream-json"}, bypass("Go.")...)...)
		cmd.Args = append([]string{unshare, "--pid", "--fork", "--kill-child", "--mount-proc", cmd.Path}, cmd.Args[1:]...)
		cmd.Path = unshare
		p.StartCommand(cmd).Finish().Want(streamio.Success)
	})
}

func TestAKilledHostLeavesNothingAndIsReplaced(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"stubborn": stubborn})
	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	p.Script(blitztest.Shell("./stubborn; kill -9 $PPID; sleep 100"), blitztest.Shell("echo again").After("host has ended"), blitztest.Say("Done.").After("again"))
	p.Exec(bypass("Go.")...).Want(streamio.Success)
	wantNoProcess(t, p)
}

func TestLongOutputShowsItsHeadTailAndSize(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("seq 200000"), blitztest.Shell("seq 9000000 | head -c 30000000"), blitztest.Say("Done."))
	live := p.Drive(bypass()...)
	live.Send(&streamio.User{Text: "Go."})
	saved := regexp.MustCompile(`are in (\S+)`)
	for _, want := range []struct {
		parts []string
		size  int64
	}{{[]string{"1\n2\n3\n", "199999\n200000\n", "1288895 bytes; all"}, 1288895}, {[]string{"30000000 bytes; the first"}, 8 << 20}} {
		output := blitztest.Next[*streamio.ToolResult](live).Output
		blitztest.Contains(t, output, want.parts...)
		if info, err := os.Stat(saved.FindStringSubmatch(output)[1]); err != nil || info.Size() != want.size || len(output) > 30_000 {
			t.Errorf("the model got %d bytes, and the copy is %v, %v", len(output), info, err)
		}
	}
	live.Finish().Want(streamio.Success)
}

func TestEndlessOutputTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(run(blitztest.Args{"command": "tr '\\0' x </dev/zero", "timeout_seconds": 1}), blitztest.Say("Done.").After("timed out"))
	out := p.Exec(bypass("Go.")...)
	out.Want(streamio.Success)
	// The limit leaves room for the race detector.
	if peak := out.State.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 200 {
		t.Errorf("Blitz took %d MiB", peak)
	}
}

func TestBinaryOutputBecomesText(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	results := machine.Commands(t, p, nil, "head -c 100000 /dev/urandom", `printf '\033[31mred\033[0m\r\n\033]0;title\aplain'`)
	output := results[0].Output
	blitztest.Contains(t, output, "100000 bytes", "not all text")
	if !utf8.ValidString(output) || strings.ContainsFunc(output, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Errorf("the model got %q", output)
	}
	if results[1].Output != "red\nplain" {
		t.Errorf("got %q", results[1].Output)
	}
}

func TestBackgroundCommands(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(
		run(blitztest.Args{"command": "echo serving; touch up; sleep 100", "background": true, "notify": true}),
		blitztest.Shell("until [ -e up ]; do sleep 0.01; done").After("id 1"),
		blitztest.Call("shell_output", blitztest.Args{"id": 1, "wait_seconds": 0.5}),
		blitztest.Call("kill_shell", blitztest.Args{"id": 1}).After("serving\n[still running]"),
		run(blitztest.Args{"command": "echo built; exit 3", "background": true}).After("[killed]"),
		blitztest.Call("shell_output", blitztest.Args{"id": 2, "wait_seconds": 60}),
		blitztest.Call("kill_shell", blitztest.Args{"id": 7}).After("built\n[exit code 3]"),
		blitztest.Say("Done.").After("no background command 7"),
	)
	p.Exec(bypass("Go.")...).Want(streamio.Success)
	wantNoProcess(t, p)
}
