package batch

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// suffixEnding ends the name of a file that has the suffix of a task's branch.
const suffixEnding = ".branch-suffix"

// branchOf is the same in every run of a task, so that a later run finds its pull request.
func (b *batch) branchOf(t *entry) string {
	if t.Publish.Branch != "" {
		return t.Publish.Branch
	}
	file := filepath.Base(b.Name)
	return ci.BranchFor(fmt.Sprintf("%.40s %.80s %s", strings.TrimSuffix(file, filepath.Ext(file)), t.ID, b.branchSuffix(t)))
}

// branchSuffix keeps one batch from replacing the pull request of another whose file and ids
// have the same names. It comes from the prompt with which the task was first published.
func (b *batch) branchSuffix(t *entry) string {
	if b.Output != "" {
		if suffix, _ := plainfile.Read(b.workFile(t, suffixEnding), 64); len(suffix) > 0 {
			return string(suffix)
		}
	}
	sum := digestOf(t.ID + "\x00" + t.Prompt)
	return hex.EncodeToString(sum[:3])
}

// rememberBranch comes before the push, so that a task whose prompt is corrected finds its branch even after a kill.
func (b *batch) rememberBranch(t *entry) error {
	if b.Output == "" || t.Publish.Branch != "" {
		return nil
	}
	if err := os.MkdirAll(b.Output+workSuffix, 0o700); err != nil {
		return err
	}
	return plainfile.Replace(b.workFile(t, suffixEnding), []byte(b.branchSuffix(t)), 0o600)
}
