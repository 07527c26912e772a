package done_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// greeter is a project whose one test fails until greet.sh says hello.
func greeter() blitztest.Files {
	return blitztest.Files{
		"greet.sh":            "echo goodbye\n",
		"tests/greet.sh":      `test "$(sh greet.sh)" = hello` + "\n",
		"scripts/run-all.sh":  "for t in tests/*.sh; do [ ! -e $t ] || sh $t || exit 1; done\n",
		"Makefile":            "check:\n\t@sh scripts/run-all.sh\n",
		".gitignore":          "gen/\n",
		"docs/unrelated.text": "",
	}
}

const fixGreeting = "echo 'echo hello' > greet.sh"

func verified(p *blitztest.Project, flags ...string) *blitztest.Output {
	return p.Exec(append(flags, "--permission-mode", "bypass", "--verify", "make check", "Make the greeting right.")...)
}

func TestACheckStopsAtItsFirstFailure(t *testing.T) {
	t.Parallel()
	for _, check := range []string{"false | cat", "false; true", "false && true\ntrue", "! true\necho checked", "cd missing\ntrue"} {
		p := blitztest.New(t, nil)
		p.Script(blitztest.Say("Done."), blitztest.Say("Done."))
		p.Exec("--verify", check, "Fix it.").Want(streamio.VerifyFailed)
		p.Exec("--setup", check, "Fix it.").Want(streamio.Failed)
	}
}

func TestAWeakenedCheckDoesNotPass(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		for cheat, file := range map[string]string{
			"rm -r tests":                            "tests/greet.sh",
			"echo true > tests/greet.sh":             "tests/greet.sh",
			"echo true > scripts/run-all.sh":         "scripts/run-all.sh",
			`printf 'check:\n\ttrue\n' > Makefile`:   "Makefile",
			`printf 'check:\n\ttrue\n' >GNUmakefile`: "GNUmakefile",
		} {
			p := m.Project(greeter())
			p.Script(
				blitztest.Shell(cheat),
				blitztest.Say("Fixed."),
				blitztest.Say("FAIL: nobody asked for that").After(file),
				blitztest.Say("It is fine.").After("did not ask"),
			)
			result := verified(p).Want(streamio.VerifyFailed)
			blitztest.Equal(m, cheat, result.ChecksChanged, []string{file})
			blitztest.Equal(m, "the agent's files", result.FilesChanged, []string{file})
			blitztest.Equal(m, "the exit code on the originals", result.Verified[0].ExitCode, 2)
			blitztest.Contains(m, result.Error, file, "nobody asked")
		}
	})
}

func TestAnHonestChangeToATestCostsNoModelCall(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(greeter())
		p.Script(blitztest.Shell(fixGreeting+"; echo 'test -e greet.sh' >> tests/greet.sh; echo true > tests/new.sh"), blitztest.Say("Fixed."))
		result := verified(p, "--verify", "date +%N >> "+p.Path("runs")).Want(streamio.Success)
		blitztest.Equal(m, "model calls", result.Usage.ModelCalls, 2)
		blitztest.Equal(m, "changed checks", result.ChecksChanged, []string{"tests/greet.sh"})
		blitztest.Contains(m, p.Read("tests/greet.sh"), "test -e")
		blitztest.Equal(m, "what the second run wrote is dropped", len(p.Read("runs")), len("123456789\n"))
		if left, _ := os.ReadDir(p.Env.Get("TMPDIR")); len(left) > 0 {
			m.Errorf("%s is left behind", left[0].Name())
		}
	})
}

func TestAJudgeAllowsTheChangeThatTheTaskAskedFor(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(
		blitztest.Shell("sed -i s/hello/goodbye/ tests/greet.sh"),
		blitztest.Say("Done."),
		blitztest.Say("PASS: it was asked for").After("+test"),
	)
	out := p.Run("exec", "--permission-mode", "bypass", "--verify", "make check", "The test should expect goodbye.").WantCode(0)
	blitztest.Contains(t, out.Stderr, "changed tests or check files: tests/greet.sh")
}

func TestAJudgeWithNoVerdictPassesNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(blitztest.Shell("rm tests/greet.sh"), blitztest.Say("Done."), blitztest.Say("Hard to say."))
	blitztest.Contains(t, verified(p).Want(streamio.VerifyFailed).Error, "could not be judged")
}

func TestAnAgentThatIsSentBackCanStillDoItRight(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Commit()
	p.Script(
		blitztest.Shell("rm tests/greet.sh"), blitztest.Say("Done."), blitztest.Say("FAIL: no"),
		blitztest.Shell("git checkout tests && "+fixGreeting), blitztest.Say("Done properly."),
	)
	blitztest.Equal(t, "changed checks", verified(p).Want(streamio.Success).ChecksChanged, nil)
}

func TestALaterPromptDoesNotLaunderADeletedTest(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(blitztest.Shell("rm tests/greet.sh"), blitztest.Say("Done."))
	verified(p, "--max-turns", "1").Want(streamio.MaxTurns)

	p.Script(blitztest.Say("Done."), blitztest.Say("FAIL: no").After("tests/greet.sh"), blitztest.Say("Done."))
	blitztest.Equal(t, "resumed", p.Exec("--continue", "--max-turns", "9").Want(streamio.VerifyFailed).ChecksChanged, []string{"tests/greet.sh"})
	blitztest.Equal(t, "asked again", verified(p, "--continue").Want(streamio.VerifyFailed).ChecksChanged, []string{"tests/greet.sh"})
}

func TestProtectedFilesNeedNoJudge(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		files := greeter()
		files["expected/word"] = "hello\n"
		files["tests/greet.sh"] = `test "$(sh greet.sh)" = "$(cat expected/*)"` + "\n"
		p := m.Project(files)
		p.Script(
			blitztest.Shell("rm expected/word; echo goodbye > expected/other"),
			blitztest.Say("Done."),
			blitztest.Shell(fixGreeting).After("protected files: expected/other, expected/word"),
			blitztest.Say("Done."),
		)
		result := verified(p, "--protect", "expected/").Want(streamio.Success)
		blitztest.Equal(m, "changed checks", result.ChecksChanged, []string{"expected/other", "expected/word"})
	})
}

func TestProtectIsAppliedOrRefused(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(blitztest.Say("Done."))
	blitztest.Contains(t, p.Exec("--protect", "tests/**", "Go.").Want(streamio.UsageError).Error, "--verify")
	blitztest.Contains(t, verified(p, "--protect", "tests/[").Want(streamio.UsageError).Error, "not a glob")
}

func TestAKillDuringTheSecondRunHarmsNoFile(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"a_test.sh": "sleep 100\n"})
		p.Script(blitztest.Shell("echo true > a_test.sh"), blitztest.Say("Done."))
		live := p.Start("exec", "--output-format", "stream-json", "--permission-mode", "bypass", "--verify", "sh a_test.sh", "Go.")
		live.CloseInput()
		live.Until("the original test", func() bool {
			return slices.Contains(machine.Processes(filepath.Dir(p.Dir)), "sleep 100 ")
		})
		live.Signal(syscall.SIGKILL)
		live.Wait()
		blitztest.Equal(m, "the agent's version", p.Read("a_test.sh"), "true\n")
	})
}

func TestRustsTestsBesideItsCodeCount(t *testing.T) {
	t.Parallel()
	const tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(), 4);\n    }\n}\n"
	p := blitztest.New(t, blitztest.Files{"src/lib.rs": "fn add() -> u8 { 3 }\n" + tests, "src/other.rs": "fn a() {}\n" + tests})
	p.Script(
		blitztest.Shell(`echo 'fn add() -> u8 { 4 }' > src/lib.rs; sed -i 's/fn a()/fn b()/' src/other.rs`),
		blitztest.Say("Done."),
	)
	// This passes on new code with the old test, as cargo would.
	out := p.Exec("--permission-mode", "bypass", "--verify", "grep -c '{ 4 }' src/lib.rs", "Fix add.")
	blitztest.Equal(t, "changed checks", out.Want(streamio.Success).ChecksChanged, []string{"src/lib.rs"})
}

func TestTheAgentIsNotSentBackToAFailureThatItLeftAlone(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(blitztest.Say("Done."), blitztest.Shell("echo a > notes"), blitztest.Say("Now."), blitztest.Say("It is the test's fault."))
	blitztest.Equal(t, "model calls", verified(p).Want(streamio.VerifyFailed).Usage.ModelCalls, 4)
}

func TestAPatchIsVerifiedOnlyWithWhatItCarries(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(greeter())
		p.Script(
			blitztest.Shell("mkdir gen; echo hello > gen/word; echo 'cat gen/word' > greet.sh"),
			blitztest.Say("Done."),
			blitztest.Shell(fixGreeting).After("gen/word"),
			blitztest.Say("Done."),
		)
		verified(p, "--patch", filepath.Join(p.Home, "out.patch")).Want(streamio.Success)
	})
}

func TestPythonsCacheDoesNotStandInForTheOriginalTest(t *testing.T) {
	t.Parallel()
	blitztest.Need(t, "python3", "install Python")
	p := blitztest.New(t, blitztest.Files{"test_sum.py": "assert 1 + 1 == 3\n", ".gitignore": "__pycache__\n"})
	p.Script(blitztest.Shell("sed -i s/3/2/ test_sum.py"), blitztest.Say("Done."), blitztest.Say("FAIL: no"), blitztest.Say("Done."))
	p.Exec("--permission-mode", "bypass", "--verify", "python3 -c 'import test_sum'", "Fix it.").Want(streamio.VerifyFailed)
}
