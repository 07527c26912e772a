//go:build unix

package changes_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A world is a workspace in which an agent and a user take turns. The user's files are named "mine".
type world struct {
	*rapid.T
	tracker *changes.Tracker
	writes  int
}

func (w *world) must(errs ...error) {
	w.Helper()
	if err := errors.Join(errs...); err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(names ...string) string {
	folder := rapid.SampledFrom([]string{"", "src", "src/deep", "new"}).Draw(w.T, "folder")
	return filepath.Join(w.tracker.Dir, folder, rapid.SampledFrom(names).Draw(w.T, "name"))
}

// write gives each file a new size, so that no clock decides whether it has changed.
func (w *world) write(path string) {
	w.writes++
	w.must(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.Repeat("x", w.writes)), 0o644))
}

func (w *world) call(effect permission.Effect, do func()) {
	done, err := w.tracker.Call(w.Context(), effect)
	w.must(err)
	do()
	done()
}

// agentsFiles returns their content by name.
func (w *world) agentsFiles() map[string]string {
	files := map[string]string{}
	w.must(fs.WalkDir(os.DirFS(w.tracker.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "mine" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(w.tracker.Dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func (w *world) expect(before map[string]string, got []string) {
	w.Helper()
	now := w.agentsFiles()
	all := maps.Clone(before)
	maps.Copy(all, now)
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return before[name] == now[name] })
	if !slices.Equal(got, want) {
		w.Fatalf("the changes are %q, want %q", got, want)
	}
}

func (w *world) step(before map[string]string) {
	command := permission.Effect{Command: "make"}
	path := w.path("a", "b")
	switch rapid.SampledFrom([]string{"edit", "delete", "command", "rm", "link", "save", "look"}).Draw(w.T, "step") {
	case "edit":
		w.call(permission.Effect{Writes: []string{path}}, func() { w.write(path) })
	case "delete":
		w.call(permission.Effect{Deletes: []string{path}}, func() { w.must(os.RemoveAll(path)) })
	case "command":
		w.call(command, func() { w.write(path) })
	case "rm":
		w.call(command, func() { w.must(os.RemoveAll(path)) })
	case "link": // The system does not report this write.
		link := filepath.Join(w.tracker.Dir, "..", "link")
		w.call(command, func() {
			if os.Link(path, link) == nil {
				w.write(link)
				w.must(os.Remove(link))
			}
		})
	case "save":
		w.write(w.path("mine"))
	case "look":
		soFar, err := w.tracker.UpToNow(w.Context(), 0)
		w.must(err)
		w.expect(before, soFar.Paths())
	}
}

func TestATurnsChangesAreTheAgentsWhateverTheOrder(t *testing.T) {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	worlds := 0
	rapid.Check(t, func(r *rapid.T) {
		worlds++
		dir := filepath.Join(top, fmt.Sprint(worlds))
		w := &world{T: r, tracker: &changes.Tracker{
			Store:  checkpoint.Open(checkpoint.Config{Roots: []string{dir}, Home: top}),
			Log:    transcript.InMemory(&transcript.History{}, transcript.Identity{Workspace: dir}),
			Dir:    dir,
			Notice: func(_, text string) { r.Error(text) },
		}}
		for _, name := range []string{"a", "src/a", "src/mine", "src/deep/a"} {
			w.write(filepath.Join(dir, name))
		}
		before := w.agentsFiles()
		defer w.tracker.Store.StopWatching()
		for range rapid.IntRange(1, 12).Draw(r, "steps") {
			w.step(before)
		}
		ended, err := w.tracker.End(r.Context())
		w.must(err)
		w.expect(before, ended.Files)

		all, err := w.tracker.Since(r.Context(), 0)
		w.must(err)
		_, err = all.Restore(r.Context())
		w.must(err)
		w.expect(before, nil)
	})
}
