package workspace

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// maxExposed bounds the text of one exposed file, whose values are all kept in memory.
const maxExposed = 16 << 20

func (w *Workspace) exposedPatterns() []string {
	return slices.Concat(w.Options.Expose, w.Settings.Sandbox.Expose)
}

// learnExposed keeps the values in exposed files masked.
func (w *Workspace) learnExposed() error {
	var files []string
	var contents [][]byte
	learn := func(path string, _ fs.DirEntry, _ error) error {
		content, err := plainfile.Start(path, maxExposed+1)
		switch {
		case err != nil: // What cannot be read here cannot be read by a command either.
		case len(content) <= maxExposed:
			files = append(files, path)
			contents = append(contents, content)
		case secret.IsText(content):
			return fmt.Errorf("--expose: %s has more than %d MiB, too much to keep masked; expose only the files that hold the credentials", path, maxExposed>>20)
		}
		return nil
	}
	for _, text := range w.exposedPatterns() {
		glob := text
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			glob = filepath.Join(pathpolicy.Escape(w.Options.Env.Home()), rest)
		} else if !filepath.IsAbs(text) {
			glob = filepath.Join(pathpolicy.Escape(w.Dir), text)
		}
		matches, _ := doublestar.FilepathGlob(glob)
		for _, match := range matches {
			if err := filepath.WalkDir(pathpolicy.Resolve(match), learn); err != nil {
				return err
			}
		}
	}
	w.Masker.Learn(contents...)
	w.exposed = files
	return nil
}

// RecordExposure names the secrets that commands are let at, so that the
// session's changes can be checked for their values after the run.
func (w *Workspace) RecordExposure(log *transcript.Log) error {
	known := log.State().Exposed
	var added transcript.Exposure
	for _, path := range w.exposed {
		if !slices.Contains(known.Files, path) {
			added.Files = append(added.Files, path)
		}
	}
	for _, name := range w.Passed() {
		if !slices.Contains(known.Variables, name) && w.Options.Env.Get(name) != "" {
			added.Variables = append(added.Variables, name)
		}
	}
	if len(added.Files)+len(added.Variables) == 0 {
		return nil
	}
	return log.Append(transcript.Entry{Exposed: &added})
}

// RelearnExposed teaches a masker, after the run, the values that a session's commands
// were let at. It returns the variables that are not set, and the files that cannot be read.
func RelearnExposed(exposed transcript.Exposure, environ env.List, masker *secret.Masker) (gone transcript.Exposure) {
	for _, name := range exposed.Variables {
		if value := environ.Get(name); value != "" {
			masker.Add(name, value)
		} else {
			gone.Variables = append(gone.Variables, name)
		}
	}
	for _, path := range exposed.Files {
		if content, err := plainfile.Read(path, plainfile.AnySize); err == nil {
			masker.Learn(content)
		} else {
			gone.Files = append(gone.Files, path)
		}
	}
	return gone
}
