package changes_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func TestAStoppedTurnKeepsItsWorkThoughAScanIsSlow(t *testing.T) {
	t.Parallel()
	for _, duringCall := range []bool{true, false} {
		folder := gittest.Folder(t)
		folder.Sh("mkdir -p vast/tree; echo old > vast/tree/file")
		home := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			var slow atomic.Bool
			// A scan asks this of each name that it comes to. The clock here is not real.
			blocked := func(path string) (string, bool) {
				if filepath.Base(path) == "file" && slow.CompareAndSwap(true, false) {
					time.Sleep(1500 * time.Millisecond)
				}
				return "", false
			}
			tracker := &changes.Tracker{
				Store:  checkpoint.Open(checkpoint.Config{Roots: []string{folder.Dir}, Home: home, Blocked: blocked}),
				Log:    transcript.InMemory(&transcript.History{}, transcript.Identity{}),
				Dir:    folder.Dir,
				Notice: func(_, text string) { t.Error(text) },
			}
			ctx, stop := context.WithCancel(t.Context())
			done, err := tracker.Call(ctx, permission.Effect{Command: "make"})
			if err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(folder.Dir, "work"), make([]byte, 1<<20), 0o600); err != nil {
				t.Fatal(err)
			}
			if duringCall {
				stop()
			}
			done()
			stop()
			slow.Store(true)

			ended, err := tracker.End(ctx)
			if err != nil || !slices.Equal(ended.Files, []string{"work"}) {
				t.Fatalf("End = %+v, %v", ended, err)
			}
			kept, err := tracker.Since(t.Context(), 0)
			if err != nil {
				t.Fatal(err)
			}
			if uncopied := kept.Uncopied(); len(uncopied) > 0 || slow.Load() {
				t.Errorf("without a copy: %q; no scan began: %v", uncopied, slow.Load())
			}
		})
	}
}
