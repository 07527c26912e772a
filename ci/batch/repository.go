package batch

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// isAddress tells a URL, or SSH's host:path, from a path, as git does. One letter is a drive.
func isAddress(repository string) bool {
	before, _, found := strings.Cut(repository, ":")
	return found && len(before) > 1 && !strings.ContainsAny(before, `/\`)
}

// serverOf is an address without the repository's path.
func serverOf(address string) string {
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		host, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + host
	}
	host, _, _ := strings.Cut(address, ":")
	return host
}

// identityOf is the same for every spelling of a repository's address, SSH's and HTTP's alike.
func identityOf(address string) string {
	if parsed, err := git.ParseAddress(address); err == nil && isAddress(address) {
		address = parsed.Hostname() + parsed.Path
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"))
}

// needsToken reports whether an address is one of SSH's, for which Blitz uses its forge's HTTP.
func needsToken(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return isAddress(address) && scheme != "https" && scheme != "http" && scheme != "file"
}

// checkRepository finds the faults that a task's line alone shows.
func (t *entry) checkRepository() error {
	switch {
	case t.Repository == "":
		return nil
	case isAddress(t.Repository) && !needsToken(t.Repository) && strings.Contains(serverOf(t.Repository), "@"):
		return errors.New("repository: the URL has a user or a password, which the agent could read; take it out, and set the forge's token instead")
	case t.Run.Dir != "" && !filepath.IsLocal(t.Run.Dir):
		return fmt.Errorf("dir: %.200q is outside the repository; give a path from its top folder", t.Run.Dir)
	}
	return nil
}

// cloneSource is the address or the bare repository that a task clones. It is "" for a
// task in a checkout, which gets a worktree of that, and so its uncommitted settings too.
func (b *batch) cloneSource(t *entry) string {
	if t.Repository == "" || isAddress(t.Repository) {
		return t.Repository
	}
	if path := pathpolicy.Absolute(b.Run.Dir, t.Repository); exists(filepath.Join(path, "HEAD")) && !exists(filepath.Join(path, ".git")) {
		return path
	}
	return ""
}

// beforeClone is as much of a task's run as can be checked before there is a clone.
func (b *batch) beforeClone(run runner.Config) runner.Config {
	run.Dir = os.TempDir()
	run.Project = embed.FS{}
	run.StartDir = cmp.Or(run.StartDir, b.Run.Dir)
	run.Agent = "" // The repository may define it.
	return run
}

// addressOf is where a task's repository is on its forge, or "".
func (b *batch) addressOf(t *entry) string {
	if source := b.cloneSource(t); source != "" {
		return source
	}
	repo, err := git.Find(b.configFor(t).Dir)
	if err != nil {
		return ""
	}
	return repo.Settings()["remote.origin.url"]
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
