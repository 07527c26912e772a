package checkpoint_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
)

// A tree maps the names of a folder's files, links and folders to what they are.
type tree map[string]file

type file struct {
	mode fs.FileMode
	data string
}

func drawFile(t *rapid.T) file {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\n", "\n", "a\r\n", "-- x\n", "++ y\n", "\\ z\n", "@@\n", "\xff\xfe", "é", " "}), 0, 40)
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		// Git refuses even its own patch when a link that leads somewhere becomes a folder.
		return file{fs.ModeSymlink | 0o777, rapid.SampledFrom([]string{"../x", "x/a", "no where"}).Draw(t, "target")}
	case 1:
		return file{0o644, "\x00" + string(rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "bytes"))}
	case 2:
		return file{mode: fs.ModeDir | rapid.SampledFrom([]fs.FileMode{0o755, 0o700}).Draw(t, "mode")}
	}
	return file{rapid.SampledFrom([]fs.FileMode{0o644, 0o755, 0o600}).Draw(t, "mode"), strings.Join(lines.Draw(t, "lines"), "")}
}

// mutate writes, edits and removes at random, replacing whatever is in the way.
func mutate(t *rapid.T, dir string) {
	names := rapid.SampledFrom([]string{"a", "a", "b", "b", "a.b", "a b", "é\t\"q\\", "new\nline", "-"})
	for range rapid.IntRange(0, 8).Draw(t, "steps") {
		path := dir
		for _, name := range rapid.SliceOfN(names, 1, 3).Draw(t, "path") {
			if info, err := os.Lstat(path); err != nil || !info.IsDir() {
				must(t, os.RemoveAll(path), os.Mkdir(path, 0o755))
			}
			path = filepath.Join(path, name)
		}
		var old []byte
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			old, _ = os.ReadFile(path)
		}
		must(t, os.RemoveAll(path))
		if rapid.IntRange(0, 3).Draw(t, "remove") == 0 {
			continue
		}
		f := drawFile(t)
		if f.mode.IsRegular() {
			cut := rapid.IntRange(0, len(old)).Draw(t, "cut")
			f.data = string(old[:cut]) + f.data + string(old[rapid.IntRange(cut, len(old)).Draw(t, "resume"):])
		}
		f.create(t, path)
	}
}

func (f file) create(t fataler, path string) {
	switch {
	case f.mode.IsDir():
		must(t, os.Mkdir(path, 0o700), os.Chmod(path, f.mode))
	case f.mode.IsRegular():
		must(t, os.WriteFile(path, []byte(f.data), 0o600), os.Chmod(path, f.mode))
	default:
		must(t, os.Symlink(f.data, path))
	}
}

func readTree(t fataler, dir string) tree {
	found := tree{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		} else if info.Name() == ".git" {
			return filepath.SkipDir
		}
		f := file{mode: info.Mode()}
		if f.data, err = os.Readlink(path); err != nil {
			data, _ := os.ReadFile(path)
			f.data = string(data)
		}
		found[path[len(dir)+1:]] = f
		return nil
	}))
	return found
}

// asGitSees drops folders, and every permission but the run bit.
func (tr tree) asGitSees() tree {
	seen := tree{}
	for name, f := range tr {
		if !f.mode.IsDir() {
			seen[name] = file{f.mode & (fs.ModeSymlink | 0o100), f.data}
		}
	}
	return seen
}

func TestAnyChangeIsListedPatchedAndRestored(t *testing.T) {
	ctx := t.Context()
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		top, err := os.MkdirTemp(scratch, "")
		must(t, err)
		dir := filepath.Join(top, "work")
		clone := filepath.Join(top, "clone")
		must(t, os.Mkdir(dir, 0o755), os.Mkdir(clone, 0o755))
		config := checkpoint.Config{Roots: []string{dir}, Home: top}
		mutate(t, dir)
		mutate(t, dir)
		before := readTree(t, dir)
		var spans []checkpoint.Span
		for range rapid.IntRange(1, 3).Draw(t, "turns") {
			spans = append(spans, turn(ctx, t, checkpoint.Open(config), func() { mutate(t, dir) }))
		}
		after := readTree(t, dir)
		changes, err := checkpoint.Open(config).Changes(ctx, spans...)
		must(t, err)

		differing := map[string]bool{}
		for _, side := range []tree{before, after} {
			for name, f := range side {
				if !f.mode.IsDir() && before[name] != after[name] {
					differing[name] = true
				}
			}
		}
		if want := slices.Sorted(maps.Keys(differing)); !slices.Equal(changes.Paths(), want) {
			t.Fatalf("Paths = %q, want %q", changes.Paths(), want)
		}

		patch, omitted, err := patchOf(ctx, changes)
		must(t, err)
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if !before[name].mode.IsDir() { // as in a clone, which has no empty folders
				must(t, os.MkdirAll(filepath.Dir(filepath.Join(clone, name)), 0o755))
				before[name].create(t, filepath.Join(clone, name))
			}
		}
		if len(patch) > 0 {
			apply := exec.CommandContext(ctx, "git", "apply", "--whitespace=nowarn")
			apply.Dir = clone
			apply.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
			apply.Stdin = strings.NewReader(string(patch))
			if out, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("git apply: %s\n%s", out, patch)
			}
		}
		if got := readTree(t, clone).asGitSees(); len(omitted) > 0 || !maps.Equal(got, after.asGitSees()) {
			t.Fatalf("the patch gave %#v, want %#v\n%s", got, after.asGitSees(), patch)
		}

		for range 2 { // the second time there is nothing left to do
			_, err = changes.Restore(ctx)
			if got := readTree(t, dir); err != nil || !maps.Equal(got, before) {
				t.Fatalf("Restore: %v\n got %#v\nwant %#v", err, got, before)
			}
		}
		_, err = changes.Reversed().Restore(ctx)
		if got := readTree(t, dir); err != nil || !maps.Equal(got, after) {
			t.Fatalf("redo: %v\n got %#v\nwant %#v", err, got, after)
		}
		must(t, os.RemoveAll(top))
	})
}
