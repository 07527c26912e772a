package anyci_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// cases lists a report's cases as "name=outcome", and checks its counts.
func cases(t *testing.T, text string) string {
	t.Helper()
	type problem struct {
		Type string `xml:"type,attr"`
	}
	var report struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name    string   `xml:"name,attr"`
			Failure *problem `xml:"failure"`
			Error   *problem `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(text), &report); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	var list []string
	for _, c := range report.Cases {
		outcome := "ok"
		if c.Failure != nil {
			outcome = "failure " + c.Failure.Type
		} else if c.Error != nil {
			outcome = "error " + c.Error.Type
		}
		list = append(list, c.Name+"="+outcome)
	}
	all := strings.Join(list, ", ")
	blitztest.Equal(t, "counts", fmt.Sprint(report.Tests, report.Failures, report.Errors), fmt.Sprint(len(list), strings.Count(all, "=failure"), strings.Count(all, "=error")))
	return all
}

func TestJUnitIsWrittenHoweverTheRunEnds(t *testing.T) {
	t.Parallel()
	done := []blitztest.Reply{say("Done."), say("Done."), say("Done."), say("Done."), say("Done.")}
	for want, c := range map[string]struct {
		replies []blitztest.Reply
		flags   []string
		code    int
	}{
		"turn 1=ok, turn 1: true=ok":                                        {done, []string{"--verify", "true"}, 0},
		"turn 1=failure verify_failed, turn 1: false=failure verify_failed": {done, []string{"--verify", "false"}, 1},
		"turn 1=error max_turns":                                            {[]blitztest.Reply{shell("true")}, []string{"--max-turns", "1", "--allow", "shell(*)"}, 3},
		"turn 1=ok":                                                         {[]blitztest.Reply{shell("rm -r reports"), say("Done.")}, []string{"--allow", "shell(*)"}, 0},
		"run=error usage_error":                                             {done, []string{"--model", "nobody/none"}, 2},
		"run=error usage_error ":                                            {done, []string{"--no-such-flag"}, 2},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, files{"reports/junit.xml": "an earlier run's"})
			p.Script(c.replies...)
			p.Run(append(append([]string{"exec"}, c.flags...), "--junit", "reports/junit.xml", "Work.")...).WantCode(c.code)
			blitztest.Equal(t, "cases", cases(t, p.Read("reports/junit.xml")), strings.TrimSpace(want))
		})
	}
}

func TestJUnitTellsOfASignal(t *testing.T) {
	t.Parallel()
	for signal, want := range map[os.Signal]string{syscall.SIGTERM: "turn 1=error interrupted", syscall.SIGKILL: "run=error error"} {
		p := blitztest.New(t, nil)
		p.Script(blitztest.Write("a.txt", "a"))
		live := p.Drive("--junit", "junit.xml")
		live.Send(&streamio.User{Text: "Work."})
		blitztest.Next[*streamio.ApprovalRequest](live)
		live.Signal(signal)
		live.Wait()
		blitztest.Equal(t, "cases", cases(t, p.Read("junit.xml")), want)
	}
}

func TestJUnitHasEachTurnAndTakesAnyText(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Setenv("DEPLOY_TOKEN", secretValue)
	p.Script(say(awkward+secretValue), blitztest.Write("a.txt", "a"), say("Done."))
	lines := blitztest.Encode(t, &streamio.User{ID: "<first>", Text: "One."}, &streamio.User{Text: "Two."})
	out := p.Pipe(lines, "exec", "--input-format", "stream-json", "--permission-mode", "accept-edits", "--junit", "junit.xml")
	blitztest.Equal(t, "changed files", out.Want(streamio.Success, streamio.Success).FilesChanged, []string{"a.txt"})
	text := p.Read("junit.xml")
	blitztest.Equal(t, "cases", cases(t, text), "<first>=ok, turn 2=ok")
	contains(t, text, "é😀")
	lacks(t, text, secretValue, "[[ATTACHMENT|")
}

func TestAReportFollowsNoLinkAndABadPathSpendsNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"other/junit.xml": "precious", "file": ""})
	for _, path := range []string{"other", "file/junit.xml"} {
		contains(t, p.Run("exec", "--junit", path, "Work.").WantCode(2).Stderr, "--junit")
	}
	p.Script(shell("ln -sf other/junit.xml junit.xml"), say("Done."))
	p.Run("exec", "--allow", "shell(*)", "--junit", "junit.xml", "Work.").WantCode(0)
	blitztest.Equal(t, "cases", cases(t, p.Read("junit.xml")), "turn 1=ok")
	p.Script(shell("rm -r reports && ln -s other reports"), say("Done."))
	contains(t, p.Run("exec", "--allow", "shell(*)", "--junit", "reports/junit.xml", "Work.").WantCode(1).Stderr, "a link has taken the place")
	blitztest.Equal(t, "the other file", p.Read("other/junit.xml"), "precious")
}
