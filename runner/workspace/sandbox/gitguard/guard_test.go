package gitguard

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

func TestAChangeIsTheUsersBetweenCommandsAndACommandsDuringOne(t *testing.T) {
	const harmful = "[core]\n\tfsmonitor = x\n"
	old := time.Now().Add(-time.Hour)
	for _, name := range []string{".git/config", ".git/hooks/pre-commit", ".git/hooks/new", ".git/commondir"} {
		for _, during := range []bool{false, true} {
			tree := pathpolicy.Resolve(t.TempDir())
			write := func(name, text string) {
				path := filepath.Join(tree, name)
				if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o755) != nil {
					t.Fatal("cannot write", path)
				}
			}
			age := func() {
				for _, name := range []string{".git", ".git/config", ".git/hooks", ".git/hooks/pre-commit"} {
					if err := os.Chtimes(filepath.Join(tree, name), old, old); err != nil {
						t.Fatal(err)
					}
				}
			}
			write(".git/config", "[user]\n\tname = abcdef\n")
			write(".git/hooks/pre-commit", "[user]\n\tname = abcdef\n")
			age()
			g := New(Config{WorkTrees: []string{tree}, Writable: []string{tree}, State: t.TempDir()})
			g.Watch(0)(true)

			if !during {
				write(name, harmful)
			}
			ended := g.Watch(0)
			if during {
				write(name, harmful)
				age() // The size is the same too.
			}
			reports := append(ended(true), g.Close()...)
			if kept := readText(filepath.Join(tree, name)) == harmful; kept == during || len(reports) > 0 != during {
				t.Errorf("%s, changed during a command: %t; kept: %t; reports: %q", name, during, kept, reports)
			}
		}
	}
}

// The other tasks of a batch make and delete worktrees while a command runs.
func TestAWorktreeThatComesAndGoesIsLeftAlone(t *testing.T) {
	tree := pathpolicy.Resolve(t.TempDir())
	admin := filepath.Join(tree, ".git", "worktrees", "other")
	g := New(Config{WorkTrees: []string{tree}, Writable: []string{tree}, State: t.TempDir()})
	defer g.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 200 {
			if err := errors.Join(os.MkdirAll(admin, 0o755), os.WriteFile(admin+"/HEAD", nil, 0o644),
				os.WriteFile(admin+"/commondir", []byte("../..\n"), 0o644), os.RemoveAll(admin)); err != nil {
				t.Error(err)
			}
		}
	}()
	for {
		if reports := g.Watch(0)(true); len(reports) > 0 {
			t.Errorf("reports: %q", reports)
		}
		select {
		case <-done:
			return
		default:
		}
	}
}

// The tasks of a batch share one repository, and one may look while another's command is at work.
func TestAGuardDoesNotRestoreWhatAnotherHasTakenBack(t *testing.T) {
	tree := pathpolicy.Resolve(t.TempDir())
	hook := filepath.Join(tree, ".git", "hooks", "pre-commit")
	config := Config{WorkTrees: []string{tree}, Writable: []string{tree}, State: t.TempDir()}
	first := New(config)
	second := New(config)
	defer first.Close()
	defer second.Close()

	firstEnded := first.Watch(0)
	if err := errors.Join(os.MkdirAll(filepath.Dir(hook), 0o755), os.WriteFile(hook, []byte("planted"), 0o755)); err != nil {
		t.Fatal(err)
	}
	secondEnded := second.Watch(0)
	if reports := firstEnded(true); len(reports) != 1 {
		t.Errorf("reports: %q", reports)
	}
	secondEnded(true)
	if readText(hook) != "" {
		t.Error("the hook has come back")
	}
}
