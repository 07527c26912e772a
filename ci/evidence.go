package ci

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/streamio"
)

// runChecksWith runs verify while some files of the work tree, which holds a tree, are as a commit has them.
func (j *job) runChecksWith(ctx context.Context, tree, commit string, paths []string) (run *streamio.Verification, err error) {
	notMoved := j.checkout.WithFilesOf(ctx, tree, commit, paths, func() { run, err = j.runChecks(ctx) })
	return run, errors.Join(err, notMoved)
}

// tryWithoutFix finds out whether a change's tests would catch the fault that it mends.
func (j *job) tryWithoutFix(ctx context.Context, change *checkout.Change) {
	// A check that failed before the change has shown that already.
	if j.baseline == nil || j.baseline.ExitCode != 0 || j.Result.IsError || change.Merged != "" {
		return
	}
	code := slices.DeleteFunc(change.Paths(), verify.IsTest)
	if len(code) == 0 || len(code) == len(change.Files) {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, j.deadline)
	defer cancel()
	if run, err := j.runChecksWith(ctx, change.Tree, change.Parent, code); err == nil {
		j.withoutFix = run
	}
}

// evidence is what a pull request's description shows of a change that was pushed as a commit.
func (j *job) evidence(commit string) string {
	lines := []string{j.verification(), j.spending() + "."}
	if commit != "" {
		lines = append(lines, "The commit is "+j.site.commitLink(commit)+".")
	}
	return strings.TrimSpace(strings.Join(lines, " "))
}

// verification says how the checks ended before the change, with it, and with its tests alone.
func (j *job) verification() string {
	changed := len(j.Files) > 0 || j.merged != ""
	if j.baseline == nil {
		if changed {
			return "No `verify` command checked this change."
		}
		return ""
	}
	verdict := func(v streamio.Verification) string {
		if v.ExitCode == 0 {
			return "passed"
		}
		return fmt.Sprintf("failed (exit code %d)", v.ExitCode)
	}
	text := markup.Code(markup.Cut(j.masker.Mask(j.baseline.Command), 200)) + " " + verdict(*j.baseline) + " before the agent started"
	if !changed {
		return text + "."
	}
	// After a turn that was cut short, the last run may be older than the last edit.
	r := j.Result
	if len(r.Verified) == 0 || r.Status != streamio.Success && r.Status != streamio.VerifyFailed {
		return text + ". The change is not verified."
	}
	// Checks stop at the first that fails, so the two runs may have ended on different ones.
	if last := r.Verified[len(r.Verified)-1]; last.Command == j.baseline.Command {
		text += ", and " + verdict(last) + " with its change."
	} else if last.ExitCode == 0 {
		text += ". With its change, every check passed."
	} else {
		text += ". With its change, " + markup.Code(markup.Cut(j.masker.Mask(last.Command), 200)) + " " + verdict(last) + "."
	}
	switch {
	case j.withoutFix == nil:
	case j.withoutFix.ExitCode != 0:
		text += " With the change's tests and without the rest of it, it fails."
	default:
		text += " It also passes with the change's tests and without the rest of it, so those do not show that the change is needed."
	}
	return text
}

// spending names the models and what they cost.
func (j *job) spending() string {
	r := j.Result
	text := "Cost unknown"
	if r.TotalCostUSD != nil {
		text = fmt.Sprintf("Cost $%.4f", *r.TotalCostUSD)
	}
	models := []string{markup.Code(j.model)}
	if len(r.Rungs) > 1 {
		models = nil
		for _, rung := range r.Rungs {
			models = append(models, markup.Code(rung.Model))
		}
	}
	return text + " on " + strings.Join(models, ", then ")
}

func (s Site) commitLink(commit string) string {
	return fmt.Sprintf("[%.7s](%s%s%s)", commit, s.URL, s.CommitPath, commit)
}

// fileLink names a file, and a line of it unless that is 0, as a commit has it.
func (s Site) fileLink(commit, path string, line int) string {
	name := markup.Cut(path, 200)
	address := s.URL + s.FilePath + commit + "/" + strings.ReplaceAll(url.QueryEscape(name), "%2F", "/")
	address = strings.ReplaceAll(address, "+", "%20")
	if line > 0 {
		name += fmt.Sprint(":", line)
		address += fmt.Sprint("#L", line)
	}
	return "[" + markup.Code(name) + "](" + address + ")"
}
