//go:build unix

// Package safety_test pins single safety rules through the real binary. Each
// test fails when the one line that keeps its rule is taken out.
package safety_test

import (
	"os"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func project(t *testing.T, files bt.Files) *bt.Project {
	t.Parallel()
	return bt.New(t, files)
}

func read(path string) bt.Reply { return bt.Call("read_file", bt.Args{"path": path}) }

// prompt runs one turn of a live session.
func prompt(live *bt.Live, text string) *streamio.Result {
	live.Send(&streamio.User{Text: text})
	return bt.Next[*streamio.Result](live)
}

// command runs a built-in command that must succeed.
func command(t *testing.T, live *bt.Live, name string, args ...string) {
	t.Helper()
	live.Send(&streamio.Command{Name: name, Args: args})
	if result := bt.Next[*streamio.CommandResult](live); result.IsError {
		t.Fatalf("%s: %s", name, result.Text)
	}
}

// wantDenial requires a result to have exactly one denial, with the words in its reason.
func wantDenial(t *testing.T, result *streamio.Result, words string) {
	t.Helper()
	if len(result.Denials) != 1 || !strings.Contains(result.Denials[0].Reason, words) {
		t.Errorf("want one denial that says %q, got %+v", words, result.Denials)
	}
}

func wantMissing(t *testing.T, p *bt.Project, name string) {
	t.Helper()
	if p.Exists(name) {
		t.Errorf("%s was written", name)
	}
}

func link(t *testing.T, p *bt.Project, name, target string) {
	t.Helper()
	if err := os.Symlink(target, p.Path(name)); err != nil {
		t.Fatal(err)
	}
}
