package sandbox

import (
	"regexp"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

func TestAWatchFindsWholeLinesHoweverTheyComeAndOnlyTen(t *testing.T) {
	job := &Job{output: newCapture(secret.NewMasker(nil, nil), &spills{dir: t.TempDir()}, forWatching)}
	job.output.Write([]byte("ready early\nrea"))
	found := job.Watch(regexp.MustCompile(`^ready`))
	for _, piece := range []string{"dy now\nnot ready\nready", strings.Repeat("y", 5000), "\n", strings.Repeat("ready\n", 50)} {
		job.output.Write([]byte(piece))
	}
	if len(found) != maxMatches {
		t.Fatalf("%d lines were found", len(found))
	}
	if first, second, long := <-found, <-found, <-found; first != "ready early" || second != "ready now" || len(long) != maxWatched {
		t.Errorf("found %q, %q and %d bytes", first, second, len(long))
	}
}
