package limits_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// hog takes every process that it can get, up to 300, and holds them.
const hog = `perl -e '$| = 1; for (1..300) { $child = fork; last unless defined $child; if (!$child) { sleep 600; exit } $n++ }
open F, ">full"; print F "$n"; close F; sleep 600'`

func TestACommandThatTakesEveryProcessLeavesBlitzRoom(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if _, err := exec.LookPath("perl"); err != nil || m.Root || os.Geteuid() != 0 {
			m.Skip("it needs perl, and root to run Blitz as a user of its own")
		}
		p := m.Project(nil)
		p.Script(
			bt.Call("run_shell_command", bt.Args{"command": hog, "background": true}), bt.Say("Started."),
			bt.Write("kept.txt", "work\n"), bt.Call("kill_shell", bt.Args{"id": 1}), bt.Shell("echo still here"), bt.Say("Done.").After("still here"),
		)
		cmd := p.Command("exec", "--input-format", "stream-json", "--permission-mode", "bypass")
		// The limit counts all of a user's processes, so no other test may share this one.
		user := uint32(1_000_000 + 2*os.Getpid())
		if m.Namespaces {
			user++
		}
		if out, err := exec.Command("chown", "-R", fmt.Sprint(user, ":", user), filepath.Dir(p.Dir)).CombinedOutput(); err != nil {
			m.Skipf("this machine has no such user id: %s", out)
		}
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user}
		cmd.Path = "/bin/bash"
		cmd.Args = append([]string{"bash", "-c", `ulimit -u 150 && exec "$@"`, "bash"}, cmd.Args...)

		live := p.StartCommand(cmd)
		live.Send(&streamio.User{Text: "Start it."})
		live.Until("the command has all that it can get", func() bool { return p.Exists("full") && p.Read("full") != "" })
		live.Send(&streamio.User{Text: "Go on."})
		out := live.Finish()
		out.Want(streamio.Success, streamio.Success)
		bt.Contains(m, strings.Join(bt.All[*streamio.Result](out)[1].FilesChanged, " "), "kept.txt")
	})
}

func TestCommandsAreTheFirstToBeKilledForMemory(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		results := machine.Commands(m, m.Project(nil), nil, "cat /proc/self/oom_score_adj")
		bt.Equal(m, "a command's score", strings.TrimSpace(results[0].Output), "1000")
	})
}
