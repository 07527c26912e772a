package sandbox

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner/plainfile"
)

const maxTemplate = 256 << 10

// copiesTemplate reports whether an environment file is what "cp .env.example .env"
// left, which many a build and pipeline does first.
func copiesTemplate(policy Policy, path string) bool {
	if !strings.HasPrefix(filepath.Base(path), ".env") {
		return false
	}
	text, err := plainfile.Read(path, maxTemplate)
	if err != nil {
		return false
	}
	for _, stem := range slices.Compact([]string{path, filepath.Join(filepath.Dir(path), ".env")}) {
		for _, kind := range []string{".example", ".sample", ".template", ".dist"} {
			template := stem + kind
			if _, blocked := policy.Paths.Blocked(template); !blocked && (policy.closed == nil || !policy.closed(template)) && holdsItself(template, text) {
				return true
			}
		}
	}
	return false
}

// holdsItself reports whether a file has this content, and not by way of a link,
// which a command could lead to the secret at any moment.
func holdsItself(path string, text []byte) bool {
	named, err := os.Lstat(path)
	if err != nil || !named.Mode().IsRegular() {
		return false
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(named, opened) {
		return false
	}
	held, err := io.ReadAll(io.LimitReader(file, maxTemplate+1))
	return err == nil && bytes.Equal(held, text)
}
