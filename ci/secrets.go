package ci

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/ci/checkout"
)

// A credential is a value that a change adds, and that has a credential's form or is a blocked file's.
type credential struct {
	path, kind, value string
}

// newCredentials leaves out what the change's parent holds already, such as a
// test's key that was moved, and the files that allow-paths names.
func (p Publisher) newCredentials(ctx context.Context, change *checkout.Change) ([]credential, error) {
	var found []credential
	var values []string
	for _, hunks := range change.Hunks {
		if p.allows(hunks.Path) {
			continue
		}
		// The secrets that the masker knows are refused whatever the parent holds, by a check of their own.
		text := p.Masker.Mask(hunks.Text)
		for _, f := range p.Masker.Find(text) {
			value := text[f.Start:f.End]
			if !f.Weak && strings.Contains(hunks.Added, value) {
				found = append(found, credential{path: hunks.Path, kind: f.Kind, value: value})
				values = append(values, value)
			}
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	held, err := p.Checkout.Holds(ctx, change.Parent, values)
	if err != nil {
		return found, fmt.Errorf("check the change for secrets: %w", err)
	}
	return slices.DeleteFunc(found, func(c credential) bool { return held[c.value] }), nil
}

func (p Publisher) allows(path string) bool {
	return slices.ContainsFunc(p.AllowPaths, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) })
}
