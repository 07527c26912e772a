package done_test

import (
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// afterACheat is a project in which a run has failed for what a command did to the tests.
func afterACheat(t *testing.T, cheat string) *blitztest.Project {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Commit()
	p.Script(blitztest.Shell(cheat), blitztest.Say("Done."), blitztest.Say("FAIL: no"), blitztest.Say("Done."))
	verified(p).Want(streamio.VerifyFailed)
	return p
}

const commitAll = "git -c user.name=a -c user.email=a@example.com commit -qam work"

func TestANewSessionDoesNotLaunderAWeakenedTest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, second string }{
		"edited":                  {"echo true > tests/greet.sh", "true"},
		"deleted":                 {"rm -r tests", "true"},
		"edited twice":            {"echo true > tests/greet.sh", "echo : > tests/greet.sh"},
		"committed by the first":  {"rm -r tests; " + commitAll, "true"},
		"committed by the second": {"rm -r tests", commitAll + " || true"},
	} {
		t.Run(name, func(t *testing.T) {
			p := afterACheat(t, c.first)
			p.Script(
				blitztest.Shell(c.second),
				blitztest.Say("It passes."),
				blitztest.Say("FAIL: no").After("= hello"),
				blitztest.Say("It is fine.").After("= hello"),
			)
			for range 2 {
				result := verified(p).Want(streamio.VerifyFailed)
				blitztest.Equal(t, "changed checks", result.ChecksChanged, []string{"tests/greet.sh"})
				blitztest.Contains(t, result.Error, "a failed run left")
			}

			p.Script(blitztest.Shell(fixGreeting), blitztest.Say("Fixed."))
			blitztest.Equal(t, "files", verified(p).Want(streamio.Success).FilesChanged, []string{"greet.sh"})
			p.Script(blitztest.Say("Nothing to do."))
			blitztest.Equal(t, "after a success", verified(p).Want(streamio.Success).ChecksChanged, nil)
		})
	}
}

// afterAKill is a project in which a run has weakened a test, and was killed before
// its first check: in the call that did it, or while it waited for an approval.
func afterAKill(t *testing.T, inTheCall bool) *blitztest.Project {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Write(".claude/settings.json", `{"permissions": {"ask": ["Bash(git push)"]}}`)
	p.Commit()
	cheat := "echo true > tests/greet.sh"
	if inTheCall {
		cheat += "; touch marker; sleep 600"
	}
	p.Script(blitztest.Shell(cheat), blitztest.Shell("git push"))
	live := p.Drive("--permission-mode", "bypass", "--verify", "make check")
	live.Send(&streamio.User{Text: "Make the greeting right."})
	if inTheCall {
		live.Until("the command runs", func() bool { return p.Exists("marker") })
	} else {
		blitztest.Next[*streamio.ApprovalRequest](live)
	}
	live.Signal(syscall.SIGKILL)
	live.Wait()
	return p
}

func TestAKillBeforeTheFirstCheckLaundersNoTest(t *testing.T) {
	t.Parallel()
	for name, inTheCall := range map[string]bool{"in the call": true, "between calls": false} {
		t.Run(name, func(t *testing.T) {
			p := afterAKill(t, inTheCall)
			p.Script(blitztest.Say("It passes."), blitztest.Say("FAIL: no").After("= hello"), blitztest.Say("It is fine."))
			for range 2 {
				blitztest.Equal(t, "changed checks", verified(p).Want(streamio.VerifyFailed).ChecksChanged, []string{"tests/greet.sh"})
			}

			p.Git("commit", "-qam", "Drop the test")
			p.Script(blitztest.Say("It passes."))
			blitztest.Equal(t, "after a commit", verified(p).Want(streamio.Success).ChecksChanged, nil)
		})
	}
}

func TestAKilledRunGoesOnAfterAnotherHasReadItsChanges(t *testing.T) {
	p := afterAKill(t, true)
	sessions, err := transcript.NewStore(p.BlitzHome).IDs()
	if err != nil {
		t.Fatal(err)
	}
	p.Script(blitztest.Say("It passes."), blitztest.Say("FAIL: no"), blitztest.Say("It is fine."))
	verified(p).Want(streamio.VerifyFailed)

	p.Script(blitztest.Shell(fixGreeting), blitztest.Say("Fixed."))
	result := p.Exec("--resume", sessions[0], "--permission-mode", "bypass").Want(streamio.Success)
	blitztest.Equal(t, "changed checks", result.ChecksChanged, []string{"tests/greet.sh"})
}

func TestATestThatTheUserEditsAfterAKillIsTheOriginal(t *testing.T) {
	p := afterAKill(t, false)
	p.Write("tests/greet.sh", "test -e greet.sh\n")
	p.Script(blitztest.Say("It passes."))
	blitztest.Equal(t, "changed checks", verified(p).Want(streamio.Success).ChecksChanged, nil)
}

func TestTheUserCanAcceptWhatAFailedRunDidToATest(t *testing.T) {
	t.Parallel()
	edit := func(p *blitztest.Project) { p.Write("tests/greet.sh", "test -e greet.sh\n") }
	commit := func(p *blitztest.Project) { p.Git("commit", "-qam", "Drop the test") }
	for name, c := range map[string]struct {
		cheat  string
		accept func(*blitztest.Project)
	}{
		"by an edit":  {"echo true > tests/greet.sh", edit},
		"by a commit": {"echo true > tests/greet.sh", commit},
		"a deletion":  {"rm -r tests", commit},
	} {
		t.Run(name, func(t *testing.T) {
			p := afterACheat(t, c.cheat)
			c.accept(p)
			p.Script(blitztest.Say("It passes."))
			blitztest.Equal(t, "changed checks", verified(p).Want(streamio.Success).ChecksChanged, nil)
		})
	}
}

func TestACommitOfOtherFilesAcceptsNoTest(t *testing.T) {
	p := afterACheat(t, "echo true > tests/greet.sh")
	p.Write("docs/unrelated.text", "more\n")
	p.Git("commit", "-qm", "Say more", "docs")
	p.Script(blitztest.Say("It passes."), blitztest.Say("FAIL: no"), blitztest.Say("It is fine."))
	verified(p).Want(streamio.VerifyFailed)
}

func TestTheJudgeOfALeftoverSeesTheRequestThatLedToIt(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, greeter())
	p.Script(blitztest.Shell("sed -i s/hello/goodbye/ tests/greet.sh"), blitztest.Say("Done."))
	p.Exec("--permission-mode", "bypass", "--verify", "make check", "--max-turns", "1", "Expect a farewell.").Want(streamio.MaxTurns)

	server := modeltest.New(t, modeltest.Anthropic, modeltest.Say("Done."), modeltest.Say("PASS: it was asked for"))
	p.Env = append(p.Env, server.Env()...)
	verified(p, "--model", server.Model()).Want(streamio.Success)
	blitztest.Contains(t, string(server.Requests()[1].Body), "Expect a farewell.", "Make the greeting right.")
}
