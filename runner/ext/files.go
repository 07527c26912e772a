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

// AnnounceProblems names each broken file, and each name that files share, once
// for as long as it stays so.
func (s *Set) AnnounceProblems() {
	told := map[string]bool{}
	tell := func(code, text string) {
		if !s.files.told[text] && !told[text] {
			s.workspace.Notice(code, text)
		}
		told[text] = true
	}
	for _, kind := range s.Kinds() {
		if kind.Vital {
			continue
		}
		for _, problem := range kind.Files.Problems() {
			tell("file_ignored", problem.Error())
		}
	}
	for _, text := range s.collisions() {
		tell("name_collision", text)
	}
	s.files.told = told
}

func (s *Set) collisions() (texts []string) {
	var prompts []*markdown.File
	for _, kind := range s.Kinds() {
		switch {
		case kind.Named == nil:
		case kind.Winner == nil:
			prompts = append(prompts, kind.Named()...)
		default:
			texts = append(texts, markdown.Collisions(kind.Named(), kind.Winner)...)
		}
	}
	return append(texts, markdown.Collisions(prompts, func(name string) *markdown.File {
		if found, _ := s.FindPrompt(name); found != nil {
			return found.File
		}
		return nil
	})...)
}
