package safefs

import (
	"os"
	"path/filepath"
	"strings"
)

// inGitDir reports whether abs is, or lies in, a git directory within r. One
// that is bare, or that a .git link or file points to, is known by its contents.
func inGitDir(r *root, abs string) bool {
	for path := abs; r != nil; path = filepath.Dir(path) {
		if strings.EqualFold(filepath.Base(path), ".git") || holds(path, "HEAD") && holds(path, "objects") && holds(path, "refs") {
			return true
		}
		if len(path) <= len(r.dir) {
			break
		}
	}
	return false
}

func holds(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// namesGitConfig also covers config.worktree, config.lock, and the files that
// CI checkouts include from the configuration.
func namesGitConfig(abs string) bool {
	name := strings.ToLower(filepath.Base(abs))
	return strings.Contains(name, "config") || strings.Contains(name, "credential")
}
