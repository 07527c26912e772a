package gitguard

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Excludes returns, by its path, each repository's info/exclude with the hidden
// paths added. Shown to commands, these keep git from staging a stand-in.
func (g *Guard) Excludes(hidden []string) map[string]string {
	texts := map[string]string{}
	for _, path := range hidden {
		repo, err := git.Find(filepath.Dir(path))
		if err != nil {
			continue
		}
		exclude := filepath.Join(pathpolicy.Resolve(repo.CommonDir), "info", "exclude")
		if _, err := os.Lstat(exclude); err != nil && g.disk.mkdirAll(filepath.Dir(exclude)) == nil {
			_ = g.disk.replace(exclude, &file{mode: 0o644}) // a mount needs a file to cover
		}
		// A link could lead to a secret, which the copy would then show.
		if root, _ := g.disk.find(exclude); root == nil || pathpolicy.Resolve(exclude) != exclude {
			continue
		}
		if texts[exclude] == "" {
			texts[exclude] = readText(exclude)
		}
		pattern := pathpolicy.Escape(strings.TrimPrefix(path, repo.WorkTree))
		texts[exclude] += "\n" + strings.NewReplacer(" ", `\ `, "\n", "?").Replace(pattern) + "\n"
	}
	return texts
}
