package checkpoint_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
)

func TestACheckpointIsCurrentOnlyUntilAFileChanges(t *testing.T) {
	p := newProject(t, gittest.New(t), "mkdir -p many deep/er out; (cd many; seq 2000 | xargs touch); echo out/ > .gitignore; touch deep/er/a out/report")
	store := checkpoint.Open(p.config)
	start, err := store.Take(t.Context())
	must(t, err)
	span := checkpoint.Span{From: start, To: start}
	store.Watch()
	defer store.StopWatching()
	scan := func() {
		span.To, err = store.Advance(t.Context(), span, nil)
		must(t, err)
	}
	scan()
	if !store.StillCurrent(span.To) {
		t.Skip("this folder cannot be watched")
	}
	for _, change := range []string{
		"echo more >> deep/er/a", "chmod +x deep/er/a", "mkdir fresh", "touch fresh/b", "mv deep moved", "echo again >> moved/er/a",
		"mv many/7 out", "rm -r fresh; mkdir fresh", "ln -s x fresh/link", "rm many/8",
	} {
		p.Sh("cat many/1; touch out/ignored")
		if !store.StillCurrent(span.To) {
			t.Errorf("before %q, a read or an ignored file called for a scan", change)
		}
		p.Sh(change)
		for range 2 {
			if store.StillCurrent(span.To) {
				t.Errorf("%q went unnoticed", change)
			}
		}
		scan()
	}

	p.Sh("ln many/9 out/other-name")
	scan()
	p.Sh("echo more >> out/other-name")
	if store.StillCurrent(span.To) {
		t.Error("a write through a hard link went unnoticed")
	}
	p.Sh("rm out/other-name")
	span.From, err = store.Include(t.Context(), span.From, p.Path("out/report"))
	must(t, err)
	scan()
	p.Sh("echo more >> out/report")
	if store.StillCurrent(span.To) {
		t.Error("a write to a covered file in an ignored folder went unnoticed")
	}
}
