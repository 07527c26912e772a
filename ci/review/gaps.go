package review

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// SecretFindings returns a finding for each file that the diff adds and whose name
// is that of a secret, such as .env. The agent cannot be left to report one, since
// it may not see the file. dir is the repository's root, with its links resolved,
// and closed says whether the agent may not read a path of the diff.
func SecretFindings(diff Diff, dir string, closed func(path string) bool) (findings []Finding) {
	defaults, _ := pathpolicy.New(pathpolicy.Config{Roots: []string{dir}}) // There is no pattern that could be wrong.
	for _, file := range diff {
		if !file.isNew() {
			continue
		}
		if _, secret := defaults.Blocked(filepath.Join(dir, file.Path)); !secret {
			continue
		}
		finding := Finding{
			Path: file.Path, Line: 1, Severity: Medium, Title: "The change adds a file that usually holds secrets",
			Body: "Blitz reports this by the file's name. If it holds a real credential, take it out of the history and replace the credential.",
		}
		if closed(file.Path) {
			finding.Severity = High
			finding.Body += " Its content was not reviewed."
		}
		findings = append(findings, finding)
	}
	return findings
}

func (f File) isNew() bool {
	header, _, _ := strings.Cut(f.Patch, "\n@@ ")
	return f.Path != f.OldPath || strings.Contains(header, "\nnew file mode ")
}

// Incomplete is the failure of a turn that succeeded without giving a whole review:
// it has no report, or the agent did not read some files to their end. Otherwise it is nil.
func Incomplete(report *Report, mask func(string) string) error {
	if report == nil {
		return errors.New("the agent gave no verdict, so the change was not reviewed")
	}
	var paths []string
	for _, path := range report.Unread {
		paths = append(paths, mask(path))
	}
	if len(paths) == 0 {
		return nil
	}
	return streamio.Fail(streamio.Incomplete, "the agent gave its verdict without reading all of the diff of %s; "+
		"split the change, or leave out generated files with a deny rule such as read(*.lock)", someOf(paths))
}

// WithheldError is the failure of a review that may read none of the changed files.
func WithheldError(paths []string) error {
	return streamio.Fail(streamio.Incomplete, "nothing was reviewed: the change touches only %s, which the agent may not read; review that yourself", someOf(paths))
}

func someOf(paths []string) string {
	const most = 5
	text := fmt.Sprintf("%.500s", strings.Join(paths[:min(len(paths), most)], ", "))
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more files", len(paths)-most)
	}
	return text
}
