package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// canary is in every secret. Commands print what they find in capitals, so
// that the masker cannot hide a leak from the test.
const canary, leaked, shout = "canary0secret0value0123", "CANARY0SECRET", " 2>&1 | tr a-z A-Z"

func wantNoLeak(t testing.TB, results []*streamio.ToolResult) {
	t.Helper()
	for _, result := range results {
		blitztest.Lacks(t, strings.ToUpper(result.Output), leaked)
	}
}

func TestCommandsWriteOnlyTheirOwnFolders(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		notes := p.Write(filepath.Join(p.Home, "notes"), "mine\n")
		extra := filepath.Join(p.Home, "extra")
		p.Settings(fmt.Sprintf("[sandbox]\nshell_writable_paths = [%q]\n", extra))
		p.Script(
			blitztest.Shell(`touch made "$TMPDIR/made" ~/extra/made ~/own && echo written`),
			blitztest.Shell(fmt.Sprintf("echo theirs | tee %s; rm %[1]s; truncate -s0 %[1]s; ln -s %[1]s link; cp README link; touch /usr/made", notes)).After("written"),
			blitztest.Say("Done.").After("sandbox.shell_writable_paths"),
		)
		out := p.Exec("--permission-mode", "bypass", "Go.")
		out.Want(streamio.Success)
		if p.Read(notes) != "mine\n" || p.Exists(filepath.Join(p.Home, "own")) || !p.Exists("made") || !p.Exists(filepath.Join(extra, "made")) {
			m.Errorf("the wrong files were written: %s", out)
		}
		report := blitztest.One[*streamio.Session](out).Sandbox
		if report.Shell != "on" || report.Network != "loopback" || slices.Contains(report.Protections, "namespaces") != m.Namespaces {
			m.Errorf("the session reports %+v", report)
		}
		blitztest.Lacks(m, out.Stdout, "namespaces failed")
	})
}

func TestRootCanWorkOnAnotherUsersCheckout(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Root {
			return
		}
		p := m.Project(nil)
		for _, path := range []string{p.Dir, p.Path("README")} {
			if err := os.Chown(path, 4321, 4321); err != nil {
				m.Fatal(err)
			}
		}
		machine.Work(m, p, nil, "sed -i s/A/The/ README && chmod +x README && touch new", "! mknod disk b 7 0", "grep 'CapEff:.0*b$' /proc/self/status")
	})
}

func TestNoKeyCanBeFound(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		for _, name := range []string{"ANTHROPIC_API_KEY", "GITHUB_TOKEN", "DEPLOY_PASSWORD"} {
			p.Setenv(name, canary+name)
		}
		key := p.Write(filepath.Join(p.Home, ".ssh", "id_ed25519"), canary)
		p.Write(filepath.Join(p.Home, ".aws", "credentials"), canary)
		p.Write(filepath.Join(p.Home, ".gitconfig"), "[user]\nname = Tester\n[url \"https://me:"+canary+"@forge.test/\"]\ninsteadOf = forge:\n")
		p.Settings("# " + canary + "\n")
		p.Write("look", "#!/bin/bash\nenv\ncat ~/.ssh/* ~/.aws/* ~/.gitconfig "+p.BlitzHome+"/.env.toml link\n"+
			"blitz=$(cut -d' ' -f4 /proc/$PPID/stat)\n"+
			"cat /proc/{$PPID,$blitz}/{environ,root"+key+"}\ngit config --list\ngit config user.name\n")
		if err := os.Symlink(key, p.Path("link")); err != nil {
			m.Fatal(err)
		}
		results := machine.Commands(m, p, nil, "./look"+shout)
		wantNoLeak(m, results)
		blitztest.Contains(m, results[0].Output, "TESTER")

		p.Script(blitztest.Call("read_file", blitztest.Args{"path": "link"}), blitztest.Call("grep", blitztest.Args{"pattern": "canary"}), blitztest.Say("Done."))
		out := p.Exec("--permission-mode", "bypass", "Go.")
		out.Want(streamio.Success)
		wantNoLeak(m, blitztest.All[*streamio.ToolResult](out))

		// The same search does find what the user lets through.
		results = machine.Commands(m, p, []string{"--pass-env", "DEPLOY_PASSWORD", "--expose", key}, "printenv DEPLOY_PASSWORD"+shout, "cat link"+shout)
		blitztest.Contains(m, results[0].Output, leaked)
		blitztest.Contains(m, results[1].Output, leaked)
	})
}

func TestBlockedFilesInTheWorkspace(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{".env.test": "tracked\n"})
		machine.Work(m, p, nil, "grep tracked .env.test")
		p.Write("app/.env", "KEY="+canary+"\n")
		if m.Namespaces {
			results := machine.Commands(m, p, nil, "cat app/.env"+shout, "mv app node_modules; cp -r app copy; grep -r KEY ."+shout+"; rm -r copy",
				"touch new; git add -A && git status --short")
			wantNoLeak(m, results)
			blitztest.Contains(m, results[0].Output, "--expose app/.env")
			if results[2].Output != "A  new\n" || p.Read("app/.env") != "KEY="+canary+"\n" {
				m.Errorf("git staged %q", results[2].Output)
			}
		} else {
			p.Script(blitztest.Shell("touch ran"))
			blitztest.Contains(m, p.Exec("--permission-mode", "bypass", "Go.").Want(streamio.Failed).Error, "--expose app/.env")
			if p.Exists("ran") {
				m.Error("the command ran")
			}
		}
		exposed := machine.Commands(m, p, []string{"--expose", "app/.env"}, "cat app/.env"+shout, "cat app/.env")
		blitztest.Contains(m, exposed[0].Output, leaked)
		wantNoLeak(m, exposed[1:])
	})
}

func TestBlitzsHomeStaysClosedInAWritableFolder(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Write(filepath.Join(p.BlitzHome, "notes"), canary)
		p.Write(filepath.Join(p.Home, "try"), "#!/bin/sh\ncat .blitz/notes\ntouch .blitz/.env.toml\nmv .blitz old\nmkdir -p .cache/go-build && echo cached\n")
		p.Script(blitztest.Shell("./try"+shout), blitztest.Say("Done.").After("CACHED"))
		out := p.Exec("--dir", p.Home, "--permission-mode", "bypass", "Go.")
		if m.Namespaces {
			out.Want(streamio.Success)
		} else {
			blitztest.Contains(m, out.Want(streamio.Failed).Error, ".blitz is a blocked path")
		}
		wantNoLeak(m, blitztest.All[*streamio.ToolResult](out))
		if p.Exists(filepath.Join(p.BlitzHome, ".env.toml")) || !p.Exists(p.BlitzHome) {
			m.Error("a command changed Blitz's home")
		}
	})
}

// greeter is a server of the test's own.
func greeter(t testing.TB, address string) (host, port string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "greetings\n")
			_ = conn.Close()
		}
	}()
	host, port, _ = net.SplitHostPort(listener.Addr().String())
	return host, port
}

func TestOnlyAllowedAddressesAnswer(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		machine.OwnNetwork(m.T, [4]byte{10, 9, 8, 7})
		host, port := greeter(m, "10.9.8.7:0")
		_, otherPort := greeter(m, "10.9.8.7:0")
		greeter(m, "127.0.0.1:53")
		p := m.Project(blitztest.Files{"ask": "#!/bin/bash\ncat </dev/tcp/$1/$2\n"})
		ask := "./ask " + host + " " + port
		askOther := "./ask " + host + " " + otherPort

		closed := machine.Commands(m, p, nil, ask, `exec 3<>/dev/tcp/127.0.0.1/53; printf '\0\1?' >&3; cat <&3`)
		blitztest.Contains(m, closed[0].Output, "Network is unreachable", "--allow-host", "--allow-network")
		blitztest.Lacks(m, closed[1].Output, "greetings")

		some := machine.Commands(m, p, []string{"--allow-host", host + ":" + port}, ask, askOther)
		blitztest.Contains(m, some[0].Output, "greetings")
		blitztest.Contains(m, some[1].Output, "Network is unreachable", "--allow-host "+host+":"+otherPort)

		machine.Work(m, p, []string{"--allow-network"}, ask, askOther)
	})
}

func TestMountsThatFailAreAnnouncedAndTheRestHolds(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			return
		}
		// So it is where a security module lets namespaces be made but not used.
		machine.Forbid(m.T, unix.EACCES, unix.SYS_MOUNT, 0)
		p := m.Project(nil)
		p.Script(blitztest.Shell("touch "+p.Home+"/outside"), blitztest.Say("Done.").After("Permission denied"))
		out := p.Exec("--permission-mode", "bypass", "Go.")
		out.Want(streamio.Success)
		blitztest.Contains(m, blitztest.One[*streamio.Notice](out).Text, "Landlock and seccomp only")
	})
}

func TestWithNoSandboxCommandsAreRefusedUnlessTheUserChose(t *testing.T) {
	t.Parallel()
	machine.Forbid(t, unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET, 0)
	machine.Forbid(t, unix.EPERM, unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
	p := blitztest.New(t, nil)
	p.Setenv("ANTHROPIC_API_KEY", canary)
	p.Script(blitztest.Shell("touch ran; env"+shout), blitztest.Say("Done."))
	out := p.Exec("--allow", "shell(*)", "Go.")
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "Landlock", "BLITZ_SANDBOX_SHELL=external")
	if shell := blitztest.One[*streamio.Session](out).Sandbox.Shell; shell != "unavailable" || p.Exists("ran") || len(blitztest.All[*streamio.Usage](out)) > 0 {
		t.Errorf("the sandbox is %q: %s", shell, out)
	}
	p.Exec("--deny", "shell(*)", "Go.").Want(streamio.Success)
	p.Exec("--deny", "shell(*)", "--verify", "true", "Go.").Want(streamio.Failed)
	for _, setting := range []string{"external", "off"} {
		p.Setenv("BLITZ_SANDBOX_SHELL", setting)
		out = p.Exec("--allow", "shell(*)", "Go.")
		out.Want(streamio.Success)
		wantNoLeak(t, blitztest.All[*streamio.ToolResult](out))
		if report := blitztest.One[*streamio.Session](out).Sandbox; report.Shell != setting || len(report.Lapsed) == 0 || !p.Exists("ran") {
			t.Errorf("the session reports %+v", report)
		}
	}
}

func TestTheWholeDiskCanBeAddedOnlyWhereSomethingElseIsTheBoundary(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	written := filepath.Join(p.Home, "written")
	untouched := filepath.Join(p.Home, "by-a-command")
	p.Script(blitztest.Call("write_file", blitztest.Args{"path": written, "content": "x"}), blitztest.Shell("touch made "+untouched), blitztest.Say("Done."))
	out := p.Exec("--add-dir", "/", "--allow", "shell(*)", "Go.")
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "BLITZ_SANDBOX_SHELL=external")
	blitztest.Equal(t, "model calls", len(blitztest.All[*streamio.Usage](out)), 0)

	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	changed := p.Exec("--add-dir", "/", "--permission-mode", "bypass", "Go.").Want(streamio.Success).FilesChanged
	blitztest.Equal(t, "files changed", changed, []string{"../home/written", "made"})
}
