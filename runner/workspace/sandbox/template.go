package sandbox

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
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
	held, err := plainfile.Start(path, maxTemplate+1)
	return err == nil && bytes.Equal(held, text)
}
