package runner

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/bundled"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// A kind is one sort of hand-written file that a place keeps up to date.
type kind struct {
	// name is a plural, such as "skills".
	name  string
	files interface {
		Refresh(sources []*markdown.Source, force bool) (changed bool)
		Problems() []error
	}
	// vital makes a broken file stop the run, or the prompt, before any spend.
	// Otherwise it is left out, with a notice.
	vital bool
	// changed, if set, is called after each refresh that found a change.
	changed func() error
}

// openKinds makes the place's collections, and reads nothing.
func (s *Session) openKinds() []kind {
	return slices.Concat(
		s.guidanceKinds(),
		s.guardKinds(),
		s.promptKinds(),
		s.agentKinds(),
		s.workflowKinds(),
	)
}

// openSources lists where a place's files come from. The later wins a name.
func (s *Session) openSources(p *place) []*markdown.Source {
	sources := append([]*markdown.Source{bundled.Source()}, p.plugins.Sources(p.paths, p.temp)...)
	home := pathpolicy.Resolve(s.home)
	sources = append(sources, &markdown.Source{Origin: markdown.User, FS: markdown.Disk(home), Dir: home, Trusted: true, Blocked: p.blockedIn(home)})
	return append(sources, s.projectSource(p))
}

func (s *Session) projectSource(p *place) *markdown.Source {
	project := &markdown.Source{Origin: markdown.Project, FS: s.config.Project, Dir: p.dir, Trusted: s.config.TrustProject, Blocked: p.blocked}
	if p.settings.Trust.Trusted {
		project.TrustedFiles = p.settings.Trust.Files
	}
	if project.FS != nil && s.config.ProjectDir == "" {
		return project
	}
	// A worktree's files are read from the checkout that it was made from.
	top, below := repositoryOf(p.dir)
	origin := top
	if project.FS != nil {
		var same string
		if origin, same = repositoryOf(pathpolicy.Resolve(s.config.ProjectDir)); same != below {
			return project
		}
	}
	project.FS, project.Dir, project.Workspace = markdown.Disk(origin), top, below
	return project
}

// repositoryOf returns the root of the repository that holds dir, or else dir,
// and the path from there to dir.
func repositoryOf(dir string) (top, below string) {
	repo, err := git.Find(dir)
	if err != nil {
		return dir, "."
	}
	below, _ = filepath.Rel(repo.WorkTree, dir) // The one was found above the other.
	return repo.WorkTree, filepath.ToSlash(below)
}

// blockedIn is the Blocked of a source inside BLITZ_HOME, which is closed as a
// whole: it opens the Markdown, the workflows and the skills' files there.
func (p *place) blockedIn(dir string) func(abs string) bool {
	return func(abs string) bool {
		pattern, blocked := p.paths.Blocked(abs)
		written := slices.Contains([]string{".md", ".txt", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(abs))) || pathpolicy.Within(filepath.Join(dir, "skills"), abs)
		return blocked && (pattern != "BLITZ_HOME" || !written || !pathpolicy.Within(dir, abs))
	}
}

// loadFiles reads the place's files for the first time.
func (s *Session) loadFiles() error {
	if p := s.place; p.sources == nil {
		p.sources, p.kinds = s.openSources(p), s.openKinds()
		err := s.refreshFiles(false)
		// With nobody attending, the prompt is waiting already.
		p.justRead = err == nil && !s.config.Attended && !s.config.AwaitPrompt
		return err
	}
	return nil
}

// reload takes in the edits made since the last prompt.
func (s *Session) reload(force bool) error {
	spared := s.place.justRead && !force
	if s.place.justRead = false; spared {
		return nil
	}
	err := s.refreshFiles(force)
	s.announceProblems()
	s.announceGuardrails()
	return err
}

func (s *Session) refreshFiles(force bool) error {
	var failures []error
	for _, k := range s.place.kinds {
		if k.files.Refresh(s.place.sources, force) && k.changed != nil {
			failures = append(failures, k.changed())
		}
		if k.vital {
			failures = append(failures, k.files.Problems()...)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return nil
}

// announceProblems names each broken file once for as long as it stays broken.
func (s *Session) announceProblems() {
	p, broken := s.place, map[string]bool{}
	for _, k := range p.kinds {
		for _, problem := range k.files.Problems() {
			text := problem.Error()
			if !k.vital && !p.broken[text] && !broken[text] {
				s.notice("file_ignored", text)
			}
			broken[text] = true
		}
	}
	p.broken = broken
}
