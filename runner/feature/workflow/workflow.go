// Package workflow reads and runs .flow.yaml files: lists of prompts and
// commands, in which a step may use the arguments and earlier steps' results.
//
// A file is checked whole before any of it runs. A value never becomes shell
// text or instructions: a command gets it in a variable, and a prompt between
// marks. Each step's start and end are recorded before they are shown, so a
// resumed run neither repeats a finished step nor leaves one out.
package workflow

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A Workflow is a file that has been read.
type Workflow struct {
	File                      *markdown.File
	Description, ArgumentHint string
	// Overrides hold for all of the steps.
	Overrides transcript.Overrides
	Steps     []*Step
}

// A Step is a prompt or, if it has one, a Command.
type Step struct {
	ID      string
	Command string
	// Timeout is a command's. Zero keeps the shell's own.
	Timeout time.Duration
	// Overrides are a prompt's. Their From names the step's file and line.
	Overrides transcript.Overrides

	line            int
	prompt          template
	variables       map[string]template
	condition       condition
	retries         int
	continueOnError bool
	schema          []byte
	schemaLine      int
}

// Digest tells one version of the file from another.
func (w *Workflow) Digest() string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(w.File.Text))) }

// A Library is the workflows of a list of sources. Refresh must not run beside
// any other use of it.
type Library struct {
	spellings []*markdown.Collection[*Workflow]
}

// NewLibrary reads nothing yet.
func NewLibrary() *Library { return newLibrary(Parse) }

func newLibrary(parse func(*markdown.File) (*Workflow, error)) *Library {
	l := &Library{}
	for _, suffix := range []string{".flow.yaml", ".flow.yml"} {
		kind := markdown.Kind{Folder: "workflows", ProjectFolders: []string{".agents/workflows", ".blitz/workflows"}, Suffix: suffix}
		l.spellings = append(l.spellings, markdown.NewCollection(kind, parse))
	}
	return l
}

// Refresh takes in what has changed, and reports whether anything has.
func (l *Library) Refresh(sources []*markdown.Source, force bool) (changed bool) {
	for _, c := range l.spellings {
		changed = c.Refresh(sources, force) || changed
	}
	return changed
}

// Problems says which files did not load, and why.
func (l *Library) Problems() (problems []error) {
	for _, c := range l.spellings {
		problems = append(problems, c.Problems()...)
	}
	return problems
}

// Files lists those that loaded.
func (l *Library) Files() (files []*markdown.File) {
	for _, c := range l.spellings {
		files = append(files, c.Files()...)
	}
	return files
}

// Find returns the workflow of a name, or nil, or why its file did not load.
func (l *Library) Find(name string) (best *Workflow, _ error) {
	for _, c := range l.spellings {
		w, found, err := c.Find(name)
		if err != nil {
			return nil, err
		}
		if found && (best == nil || w.File.Source.Origin.Beats(best.File.Source.Origin)) {
			best = w
		}
	}
	return best, nil
}

// All lists what [Library.Find] can return.
func (l *Library) All() (all []*Workflow) {
	for _, c := range l.spellings {
		for _, w := range c.Winners() {
			if best, _ := l.Find(w.File.Name); best == w {
				all = append(all, w)
			}
		}
	}
	return all
}

// NeedTrust names a project's workflows that may loosen the mode or name a provider.
func NeedTrust(project fs.FS) (names []string) {
	loosens := func(o transcript.Overrides) bool { return prompts.Loosens(o.Model, o.Mode) }
	l := newLibrary(func(file *markdown.File) (*Workflow, error) {
		if !prompts.MayLoosen(file) {
			return &Workflow{File: file}, nil // Most files are not worth parsing twice.
		}
		return Parse(file)
	})
	l.Refresh([]*markdown.Source{{Origin: markdown.Project, FS: project}}, false)
	for _, w := range l.All() {
		if loosens(w.Overrides) || slices.ContainsFunc(w.Steps, func(step *Step) bool { return loosens(step.Overrides) }) {
			names = append(names, w.File.Path)
		}
	}
	return names
}
