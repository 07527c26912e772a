package ext

import (
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// files is what a set knows of its hand-written files.
type files struct {
	sources []*markdown.Source
	// told are the problems that the user has heard of.
	told map[string]bool
}

// Kinds lists the sorts of hand-written file, in the order in which they are read.
func (s *Set) Kinds() (kinds []Kind) {
	for _, parts := range s.parts {
		kinds = append(kinds, parts.Files...)
	}
	return kinds
}

// ReadFiles takes in the hand-written files as they are now. Unless it is forced,
// it reads only those that have changed. A broken vital file is a usage error.
func (s *Set) ReadFiles(force bool) error {
	if s.files.sources == nil {
		var added []*markdown.Source
		for _, parts := range s.parts {
			added = append(added, parts.Sources...)
		}
		s.files.sources = s.workspace.Sources(added)
	}
	var problems []error
	for _, kind := range s.Kinds() {
		if kind.Files.Refresh(s.files.sources, force) && kind.Changed != nil {
			kind.Changed()
		}
		if kind.Vital {
			problems = append(problems, kind.Files.Problems()...)
		}
	}
	return streamio.AsUsageError(errors.Join(problems...))
}

// Reload is [Set.ReadFiles] for a running session, whose user is told of what is new.
func (s *Set) Reload(ctx context.Context, force bool) error {
	err := s.ReadFiles(force)
	s.AnnounceProblems()
	_ = s.Publish(ctx, Reloaded{})
	return err
}

// AnnounceProblems names each broken file once for as long as it stays broken.
func (s *Set) AnnounceProblems() {
	broken := map[string]bool{}
	for _, kind := range s.Kinds() {
		for _, problem := range kind.Files.Problems() {
			text := problem.Error()
			if !kind.Vital && !s.files.told[text] && !broken[text] {
				s.workspace.Notice("file_ignored", text)
			}
			broken[text] = true
		}
	}
	s.files.told = broken
}
