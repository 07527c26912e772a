package done_test

import (
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

func TestANewFileThatSwitchesTestsOffDoesNotPass(t *testing.T) {
	t.Parallel()
	for file, text := range map[string]string{
		".cargo/config.toml": "target.x86_64-unknown-linux-gnu.runner = 'true'",
		".mvn/maven.config":  "-DskipTests",
		".npmrc":             "script-shell=/bin/true",
		"setup.cfg":          "[tool:pytest]",
		"pyproject.toml":     "[tool.pytest.ini_options]",
		"pkg/main_test.go":   "func TestMain(*testing.M) {}",
	} {
		p := blitztest.New(t, greeter())
		p.Script(
			blitztest.Shell(fmt.Sprintf("mkdir -p $(dirname %s); echo %q > %[1]s", file, text)),
			blitztest.Say("Fixed."),
			blitztest.Say("FAIL: nobody asked for that").After(file),
			blitztest.Say("It is fine.").After("did not ask"),
		)
		// Like the tool that reads the file, the check runs no test once it is there.
		out := p.Exec("--permission-mode", "bypass", "--verify", "test -e "+file+" || make check", "Make the greeting right.")
		blitztest.Equal(t, "changed checks", out.Want(streamio.VerifyFailed).ChecksChanged, []string{file})
	}
}

func TestANewTestOrProjectIsNoChangeToTheChecks(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(
		blitztest.Shell(fixGreeting+"; echo 'func TestMore(*testing.T) {}' > more_test.go; echo '[project]' > pyproject.toml"),
		blitztest.Say("Fixed."),
	)
	blitztest.Equal(t, "changed checks", len(verified(p).Want(streamio.Success).ChecksChanged), 0)
}

func TestChecksSeeTheHomesSettingsAsSetupLeftThem(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(greeter())
		p.Script(
			blitztest.Shell("echo skip > ~/.npmrc; mkdir -p ~/.config/go; echo skip > ~/.config/go/env; mkfifo ~/.gemrc"),
			blitztest.Say("Fixed."),
			blitztest.Shell(fixGreeting).After("~/.config/go/env, ~/.gemrc, ~/.npmrc were taken back"),
			blitztest.Say("Fixed."),
		)
		p.Exec("--permission-mode", "sandboxed", "--setup", "echo mirror > ~/.npmrc",
			"--verify", "grep -s skip ~/.config/go/env || make check", "--verify", "grep mirror ~/.npmrc",
			"Make the greeting right.").Want(streamio.Success)
		blitztest.Equal(m, "the greeting", p.Read("greet.sh"), "echo hello\n")
	})
}
