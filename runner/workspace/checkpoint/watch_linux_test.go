package checkpoint_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
)

// A follower holds a span whose end is moved by reports, and compares it with a scan.
type follower struct {
	store *checkpoint.Store
	span  checkpoint.Span
}

func startFollowing(t *testing.T, config checkpoint.Config) *follower {
	store := checkpoint.Open(config)
	store.Watch()
	start, err := store.Take(t.Context())
	must(t, err)
	f := &follower{store: store, span: checkpoint.Span{From: start, To: start}}
	if _, partial, _ := store.Follow(t.Context(), f.span, nil); !partial {
		store.StopWatching()
		t.Skip("this folder cannot be watched")
	}
	return f
}

// step returns what following found, and what only a scan after it did.
func (f *follower) step(t *testing.T) (found, missed []string, partial bool) {
	before := f.span.To
	followed, partial, err := f.store.Follow(t.Context(), f.span, nil)
	must(t, err)
	f.span.To = followed
	f.span.To, err = f.store.Advance(t.Context(), f.span, nil)
	must(t, err)
	found, err = f.store.Differing(before, followed)
	must(t, err)
	missed, err = f.store.Differing(followed, f.span.To)
	must(t, err)
	return found, missed, partial
}

func TestFollowingReportsFindsWhatAScanFinds(t *testing.T) {
	p := newProject(t, gittest.New(t), "mkdir -p many deep/er out; (cd many; seq 20 | xargs touch); echo out/ > .gitignore; touch deep/er/a out/report")
	f := startFollowing(t, p.config)
	defer f.store.StopWatching()
	for _, change := range []string{
		"echo more >> deep/er/a", "chmod +x deep/er/a", "mkdir fresh", "touch fresh/b", "mv deep moved", "echo again >> moved/er/a",
		"mv many/7 out", "rm -r fresh; mkdir fresh", "ln -s x fresh/link", "rm many/8", "mv moved out/; mv many moved",
		"mv out/moved back; echo more >> back/er/a", "mkdir -p new/er/est; touch new/er/est/c", "echo c > new/.gitignore",
	} {
		p.Sh("cat .gitignore; touch out/ignored")
		if id, _, _ := f.store.Follow(t.Context(), f.span, nil); id != f.span.To {
			t.Errorf("before %q, a read or an ignored file made a checkpoint", change)
		}
		p.Sh(change)
		if found, missed, _ := f.step(t); len(found) == 0 || len(missed) > 0 {
			t.Errorf("after %q, following found %q and missed %q", change, found, missed)
		}
	}
}

func TestFollowingScansWhatNoWatchCovers(t *testing.T) {
	p := newProject(t, gittest.New(t), "mkdir src out; echo out/ > .gitignore; touch src/a out/report")
	f := startFollowing(t, p.config)
	defer f.store.StopWatching()
	expectScan := func(change string) {
		p.Sh(change)
		if found, missed, partial := f.step(t); partial || len(found) == 0 || len(missed) > 0 {
			t.Errorf("after %q, following found %q and missed %q; partial: %v", change, found, missed, partial)
		}
	}
	p.Sh("ln src/a out/other-name")
	f.step(t)
	expectScan("echo more >> out/other-name")
	p.Sh("rm out/other-name")
	f.step(t)

	var err error
	f.span.From, err = f.store.Include(t.Context(), f.span.From, p.Path("out/report"))
	must(t, err)
	f.step(t)
	expectScan("echo more >> out/report")
}

func TestFollowingMissesNoRandomChange(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "work")
	must(t, os.Mkdir(dir, 0o755))
	f := startFollowing(t, checkpoint.Config{Roots: []string{dir}, Home: top})
	defer f.store.StopWatching()
	rapid.Check(t, func(r *rapid.T) {
		mutate(r, dir)
		if _, missed, partial := f.step(t); !partial || len(missed) > 0 {
			r.Fatalf("following missed %q; partial: %v", missed, partial)
		}
	})
}

func TestACheckpointThatIsCutShortLosesNoReport(t *testing.T) {
	p := newProject(t, gittest.New(t), "touch saved")
	f := startFollowing(t, p.config)
	defer f.store.StopWatching()
	p.Sh("echo more >> saved")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, _, err := f.store.Follow(stopped, f.span, nil); err == nil {
		t.Fatal("a stopped checkpoint was taken")
	}
	_, _, err := f.store.Follow(t.Context(), f.span, nil)
	must(t, err)
	if paths := f.store.Unreported([]string{"saved"}); len(paths) > 0 {
		t.Errorf("%q count as unreported", paths)
	}
}
