package workspace

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/bundled"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Sources lists where hand-written files come from, with some added above those
// that are built in. The later wins a name.
func (w *Workspace) Sources(added []*markdown.Source) []*markdown.Source {
	home := pathpolicy.Resolve(w.Home)
	user := &markdown.Source{Origin: markdown.User, FS: markdown.Disk(home), Dir: home, Trusted: true, Blocked: w.blockedIn(home)}
	sources := slices.Concat([]*markdown.Source{bundled.Source()}, added)
	if w.Options.ClaudeHome != "" {
		dir := pathpolicy.Resolve(w.Options.ClaudeHome)
		sources = append(sources, &markdown.Source{Origin: markdown.User, Claude: true, FS: markdown.Disk(dir), Dir: dir, Trusted: true, Blocked: w.Blocked})
	}
	return append(sources, user, w.projectSource())
}

// ProjectFiles are those that the workspace's trust was decided on.
func (w *Workspace) ProjectFiles() fs.FS {
	if w.Options.Project != nil {
		return w.Options.Project
	}
	return os.DirFS(w.Dir)
}

// ProjectDir is the checkout that the workspace is a worktree of, or else the workspace.
func (w *Workspace) ProjectDir() string { return cmp.Or(w.Options.ProjectDir, w.Dir) }

func (w *Workspace) projectSource() *markdown.Source {
	project := &markdown.Source{Origin: markdown.Project, FS: w.Options.Project, Dir: w.Dir, Trusted: w.Options.TrustProject, Blocked: w.Blocked}
	if w.Settings.Trust.Trusted {
		project.TrustedFiles = w.Settings.Trust.Files
	}
	if project.FS != nil && w.Options.ProjectDir == "" {
		return project
	}
	// A worktree's files are read from the checkout that it was made from.
	top, below := repositoryOf(w.Dir)
	origin := top
	if project.FS != nil {
		var belowOrigin string
		origin, belowOrigin = repositoryOf(pathpolicy.Resolve(w.Options.ProjectDir))
		if belowOrigin != below {
			return project
		}
	}
	project.FS = markdown.Disk(origin)
	project.Dir = top
	project.Workspace = below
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
func (w *Workspace) blockedIn(dir string) func(abs string) bool {
	return func(abs string) bool {
		pattern, blocked := w.Paths.Blocked(abs)
		isText := slices.Contains([]string{".md", ".txt", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(abs)))
		handWritten := isText || pathpolicy.Within(filepath.Join(dir, "skills"), abs)
		return blocked && (pattern != "BLITZ_HOME" || !handWritten || !pathpolicy.Within(dir, abs))
	}
}
