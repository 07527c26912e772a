// Package worker runs prompts on a schedule, with no process between the runs.
//
// A worker is a folder with a WORKER.md. It runs only with the content that was
// enabled, or whose hash the caller gives, and within the settings' policy. It
// never waits for approval. However many processes tick at once, each due time is
// taken once and a worker never runs beside itself. Every run and every skip is
// recorded, and so is a run whose process died.
package worker

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// The most that a worker's folder may hold.
const (
	maxFiles     = 200
	maxFileBytes = 1 << 20
)

// A Worker is a worker's folder as it was when it was read.
type Worker struct {
	// Name is the folder's, in lower case. File names its WORKER.md for people.
	Name, File string
	// Hash covers the folder's files, hidden ones aside. From [Library.Get] it also
	// covers those in Uses: the files of its workflow and its agents.
	Hash string
	Uses []string
	// Prompt is the file's body.
	Prompt string
	Frontmatter

	source *markdown.File
}

// A Library holds the user's workers and those of one workspace, which win a name.
type Library struct {
	// Dir is the workspace.
	Dir string
	*markdown.Collection[*Worker]

	environ env.List
}

// Load reads the workers that can run in a workspace.
func Load(environ env.List, dir string) Library {
	home, dir := pathpolicy.Resolve(environ.BlitzHome()), pathpolicy.Resolve(dir)
	all := markdown.NewCollection(markdown.Kind{Folder: "workers", ProjectFolders: []string{".agents/workers", ".blitz/workers"}, Entry: "WORKER.md"}, parse)
	all.Refresh([]*markdown.Source{
		{Origin: markdown.User, FS: markdown.Disk(home), Dir: home},
		{Origin: markdown.Project, FS: markdown.Disk(dir), Dir: dir},
	}, false)
	return Library{dir, all, environ}
}

// Get returns a worker, or a usage error.
func (l Library) Get(name string) (*Worker, error) {
	w, found, err := l.Find(name)
	if !found {
		var names []string
		for _, other := range l.Winners() {
			names = append(names, other.Name)
		}
		if _, gone := os.Stat(l.Dir); gone != nil {
			err = fmt.Errorf("the workspace cannot be opened: %w", gone)
		} else if len(names) == 0 {
			err = fmt.Errorf("%s has no worker %q; write .agents/workers/%[2]s/WORKER.md there, or give --dir", l.Dir, name)
		} else {
			err = spelling.Unknown("worker", name, names)
		}
	}
	if err == nil {
		w, err = l.withDefinitions(*w)
	}
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return w, nil
}

// withDefinitions extends the hash to the files that the worker names. Their
// paths do not count, so it is the same on another machine.
func (l Library) withDefinitions(w Worker) (_ *Worker, err error) {
	// A library that a tick shares may be older than the folder's other files.
	if w.Hash, err = hashFolder(w.source); err != nil {
		return nil, err
	}
	files, err := runner.Definitions(runner.Config{Dir: l.Dir, Env: l.environ, Agent: w.Run.Agent, PermissionMode: string(permission.Default)}, w.prompt())
	for _, file := range files {
		w.Hash = fmt.Sprintf("%x", sha256.Sum256([]byte(w.Hash+file.Text)))
		w.Uses = append(w.Uses, file.Label)
	}
	return &w, err
}

func parse(f *markdown.File) (w *Worker, err error) {
	w = &Worker{Name: f.Name, File: f.Label, Prompt: f.Body, source: f}
	if err := w.read(f); err != nil {
		return nil, err
	}
	if w.Workflow != "" { // The body is its arguments, and a title is none.
		w.Prompt = strings.TrimSpace(strings.TrimPrefix(w.Prompt, f.Title))
	}
	if w.Prompt == "" && w.Workflow == "" {
		return nil, errors.New("there is no prompt; write it below the frontmatter")
	}
	w.Hash, err = hashFolder(f)
	return w, err
}

// hashFolder takes WORKER.md as it was parsed, so no edit can come between the
// two, and its line endings do not count.
func hashFolder(f *markdown.File) (string, error) {
	dir, entry := path.Split(f.Path)
	names, err := f.Source.Files(path.Clean(dir), maxFiles)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%d\n%s", len(f.Text), f.Text)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if strings.EqualFold(name, entry) {
			continue
		}
		content, err := f.Source.Bytes(dir+name, maxFileBytes)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%q %d\n%s", name, len(content), content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// prompt is the line that starts the worker's run.
func (w *Worker) prompt() *streamio.User {
	line := &streamio.User{Text: w.Prompt, Literal: w.Workflow == "", JSONSchema: w.Schema.JSON}
	if w.Workflow != "" {
		line.Text = strings.TrimSpace("/" + w.Workflow + " " + w.Prompt)
	}
	line.Limits.MaxCostUSD = w.Run.MaxCostUSD
	line.Limits.MaxTurns = w.Run.MaxTurns
	return line
}
