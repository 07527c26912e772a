package checkpoint_test

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
)

func TestAHurriedCheckpointListsWhatItCouldNotCopy(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "")
	s := checkpoint.Open(p.config)
	from, err := s.Take(t.Context())
	must(t, err)
	p.Sh("echo fix > small; seq 100000 > new")
	hurry := make(chan struct{})
	close(hurry)
	to, err := s.Advance(t.Context(), checkpoint.Span{From: from, To: from}, hurry)
	must(t, err)
	if restored := p.undo("new small", checkpoint.Span{From: from, To: to}); !slices.Equal(restored.Skipped, []string{"new"}) {
		t.Errorf("Restore = %+v", restored)
	}
	p.Want("ls; tail -1 new", "new\n100000")
	p.undo("new", p.turn("echo more >> new"))
	p.Want("tail -1 new", "100000")
}

func TestAPatchThatRanOutOfTimeNamesWhatItLacksAndCanGoOn(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "")
	first := p.turn("echo 1 > a")
	second := p.turn("head -c 2000000 /dev/urandom > b")
	file, err := os.Create(p.home.Path("patch"))
	must(t, err)
	defer file.Close()
	var patch checkpoint.PatchFile
	_, err = patch.Update(t.Context(), file, p.changes("a", first))
	must(t, err)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if gaps, err := patch.Update(ended, file, p.changes("a b", first, second)); err != nil || !slices.Equal(gaps.Omitted, []string{"b"}) {
		t.Errorf("Update = %+v, %v", gaps, err)
	}
	p.Want("git apply --numstat "+file.Name(), "1\t0\ta")
	_, err = patch.Update(t.Context(), file, p.changes("a b", first, second))
	must(t, err)
	p.Want("git apply --reverse "+file.Name()+"; ls", "")
}
