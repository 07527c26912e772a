package anyci_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func approves() blitztest.Reply {
	return blitztest.Call("submit_review", args{"verdict": "looks_good", "summary": "Fine.", "findings": []args{}})
}

func TestWhatIsStagedIsReviewedWhateverTheWorkTreeHolds(t *testing.T) {
	t.Parallel()
	p := onBranch(t)
	p.Write("old.txt", "staged and reverted\n")
	p.Write("gone.txt", "staged and removed\n")
	p.Write("sum.txt", "staged and edited\n")
	p.Write("plain.txt", "only staged\n")
	p.Git("add", "--all")
	p.Write("old.txt", "old\n")
	p.Write("sum.txt", "the later edit\n")
	if err := os.Remove(p.Path("gone.txt")); err != nil {
		t.Fatal(err)
	}
	model := overheard(t, p)
	got := decode[outcome](t, p.Run("review", "--base", "HEAD", "--format", "json").WantCode(0).Stdout)
	blitztest.Equal(t, "files", got.Files, []string{"plain.txt", "sum.txt", "gone.txt", "old.txt"})
	prompt := model.Requests()[0].Newest()
	contains(t, prompt, "staged and reverted", "staged and removed", "staged and edited", "the later edit", "as it is staged")
	blitztest.Equal(t, "copies of a file that is as it was staged", strings.Count(prompt, "only staged"), 1)
}

func TestAChangeThatTheAgentMayNotReadIsNotReviewed(t *testing.T) {
	t.Parallel()
	p := onBranch(t)
	p.Script(approves(), say("Reviewed."))
	got := decode[outcome](t, p.Run("review", "--deny", "read(sum.txt)", "--format", "json").WantCode(1).Stdout)
	blitztest.Equal(t, "status", got.Status, "incomplete")
	contains(t, got.Error, "nothing was reviewed", "sum.txt")

	p.Write(".env", "TOKEN="+secretValue+"\n")
	contains(t, p.Run("review", "--base", "HEAD", "--fail-on", "low").WantCode(0).Stdout, "Not reviewed", ".env")
}

func TestAnAddedFileOfSecretsIsAFindingWhateverTheAgentSays(t *testing.T) {
	t.Parallel()
	p := onBranch(t)
	p.Write("deploy/.env.production", "TOKEN="+secretValue+"\n")
	p.Write(".env.example", "TOKEN=\n")
	p.Script(approves(), say("Reviewed."))
	for _, step := range []func(){func() { p.Git("add", "--all") }, p.Commit} {
		step()
		out := p.Run("review", "--fail-on", "medium", "--format", "json").WantCode(1)
		lacks(t, out.Stdout, secretValue)
		findings := decode[outcome](t, out.Stdout).Findings
		if len(findings) != 1 || findings[0].Path != "deploy/.env.production" {
			t.Errorf("the findings are %v", findings)
		}
	}
}

func TestNeedsWorkWithNoFindingLooksCleanInNoFormat(t *testing.T) {
	t.Parallel()
	p := onBranch(t)
	p.Script(reviewed()...)
	for _, format := range []string{"text", "json", "sarif", "codequality"} {
		contains(t, p.Run("review", "--fail-on", "critical", "--format", format).WantCode(1).Stdout, "The sum is off.")
	}
}

func TestAReviewIsIncompleteUntilTheWholeDiffIsRead(t *testing.T) {
	t.Parallel()
	p := onBranch(t)
	p.Write("big.txt", strings.Repeat("a line of filler\n", 7000)+"the last line\n")
	for i := range 300 {
		p.Write(fmt.Sprintf("small/%03d.txt", i), strings.Repeat("some text\n", 40))
	}
	first := blitztest.Call("read_diff", args{"path": "big.txt"})
	last := blitztest.Call("read_diff", args{"path": "big.txt", "offset": 1 << 30})
	p.Script(first, last, blitztest.Call("submit_review", report(finding("sum.txt", 2, "low", nil))), say("Enough.").After("the review is incomplete"))
	got := decode[outcome](t, p.Run("review", "--format", "json").WantCode(1).Stdout)
	blitztest.Equal(t, "status, first unread file and findings", fmt.Sprint(got.Status, " ", got.Unread[0], " ", len(got.Findings)), "incomplete big.txt 1")

	var read strings.Builder
	model := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		read.WriteString(r.Newest())
		switch {
		case strings.Contains(r.Newest(), "The review is recorded."):
			return modeltest.Say("Reviewed.")
		case r.Index == 0, strings.Contains(r.Newest(), "you have read the whole diff"):
			return modeltest.Use("submit_review", map[string]any(report()))
		}
		return modeltest.Use("read_diff", map[string]any{})
	})
	p.Env = append(p.Env, model.Env()...)
	p.Run("review", "--model", model.Model()).WantCode(0)
	contains(t, read.String(), "+7001 the last line", "small/299.txt\n")
}
