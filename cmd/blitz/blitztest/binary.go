package blitztest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Binary returns the path of the blitz under test: BLITZ_TEST_BINARY, or else
// the checkout's bin/test/blitz, which it brings up to date once.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	must(t, err)
	return path
}

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	must(t, err)
	return dir
}

var root = sync.OnceValues(func() (string, error) {
	// Asking for the module by name also works from a nested one.
	dir, err := exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/blitz-runner/blitz").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with go list: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
})

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("BLITZ_TEST_BINARY"); path != "" {
		// go test sees the stat, and reuses no result once the file changes.
		_, err := os.Stat(path)
		return path, err
	}
	dir, err := root()
	if err != nil {
		return "", err
	}
	dependOnSources(dir)
	path := filepath.Join(dir, "bin", "test", "blitz")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Packages are tested side by side, and one link serves them all.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/blitz")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building blitz: %w\n%s", err, output)
	}
	return path, nil
})

// dependOnSources lists the checkout's folders. go test notes that, and so
// reuses no result after a change to code that the test does not import.
func dependOnSources(dir string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == ".git" || path == "bin" || path == "dist") {
			return fs.SkipDir
		}
		return err
	})
}
