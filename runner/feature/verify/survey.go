package verify

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// maxSourceBytes bounds a script or a source file that is read for the survey.
const maxSourceBytes = 4 << 20

// findings sort a turn's changes by what they mean for the checks.
type findings struct {
	// protected and edited are the files as the checks should see them: those that
	// the user protected, and the other tests and check files.
	protected, edited []checkpoint.File
	// addedTests are left out beside the original tests, since they may need the
	// edited ones, or switch them off.
	addedTests []string
}

// recordChanged says which existing tests and check files an ended turn changed or deleted.
func (v *verifier) recordChanged(ctx context.Context) error {
	result := v.turn.Result
	if len(result.FilesChanged) == 0 && len(v.turn.Terms.Verify) == 0 {
		return nil
	}
	ctx, cancel := changes.Graced(ctx, time.Second)
	defer cancel()
	changed, err := v.changes(ctx)
	if err != nil {
		return err
	}
	found, err := v.survey(ctx, v.withLeftovers(changed))
	if err != nil {
		return err
	}
	result.ChecksChanged = slices.Sorted(slices.Values(namesOf(slices.Concat(found.protected, found.edited))))
	if err := v.saveLeftovers(found); err != nil || len(result.ChecksChanged) == 0 {
		return err
	}
	return v.turn.Log().Append(transcript.Entry{ChecksChanged: result.ChecksChanged})
}

func (v *verifier) survey(ctx context.Context, changes *checkpoint.Changes) (*findings, error) {
	paths := changes.Paths()
	if len(paths) == 0 {
		return &findings{}, nil
	}
	scripts := scriptsBehind(v.turn.Terms.Verify, v.Dir, func(name string) string {
		if originals, _ := changes.Only([]string{name}).Originals(ctx); len(originals) > 0 {
			return string(originals[0].Data)
		}
		return string(v.read(name))
	})
	named := strings.Join(v.turn.Terms.Verify, " ")
	files := checkFiles{hasChecks: len(v.turn.Terms.Verify) > 0, scripts: scripts, read: v.read}
	found := &findings{}
	var protected, edited, rust []string
	for _, name := range paths {
		isNew := changes.Created(name)
		switch {
		case !filepath.IsLocal(name) || pathpolicy.IsInstalledOrCached(name):
		case isProtected(v.turn.Terms.Protect, name):
			protected = append(protected, name)
		case files.has(name, isNew):
			edited = append(edited, name)
		case isNew:
			if IsTest(name) && !scripts[name] && !strings.Contains(named, path.Base(name)) {
				found.addedTests = append(found.addedTests, name)
			}
		case path.Ext(name) == ".rs":
			rust = append(rust, name)
		}
	}
	var err error
	if found.protected, err = changes.Only(protected).Originals(ctx); err != nil {
		return nil, err
	}
	if found.edited, err = changes.Only(edited).Originals(ctx); err != nil {
		return nil, err
	}
	sources, err := changes.Only(rust).Originals(ctx)
	for _, source := range sources {
		if mixed, changed := withOriginalTests(source.Data, v.read(source.Name)); changed {
			source.Data = mixed
			found.edited = append(found.edited, source)
		}
	}
	return found, err
}

// read returns a file of the workspace as it is now, or nil.
func (v *verifier) read(name string) []byte {
	file := filepath.Join(v.Dir, name)
	if !filepath.IsLocal(name) || v.Blocked(file) {
		return nil
	}
	data, _ := plainfile.Read(file, maxSourceBytes)
	return data
}

var rustTests = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ \{(?s:.*?)^\}`)
})

// withOriginalTests returns a Rust file's new code with its old module of tests,
// since Rust keeps the two in one file.
func withOriginalTests(before, after []byte) (mixed []byte, changed bool) {
	original := rustTests().FindAll(before, -1)
	if len(original) == 0 || slices.EqualFunc(original, rustTests().FindAll(after, -1), bytes.Equal) {
		return nil, false
	}
	code := rustTests().ReplaceAll(after, nil)
	return bytes.Join(append([][]byte{code}, original...), []byte("\n")), true
}

func namesOf(files []checkpoint.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// absent returns the names as files that a view must lack.
func absent(names []string) (files []checkpoint.File) {
	for _, name := range names {
		if filepath.IsLocal(name) {
			files = append(files, checkpoint.File{Name: path.Clean(name), Absent: true})
		}
	}
	return files
}
