package gitguard

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// inside is the folder with the settings and hooks that a repository has for
// commands alone. It lasts as long as the run.
func (g *Guard) inside(r *repository) string {
	sum := sha256.Sum256([]byte(r.common))
	return filepath.Join(g.config.Temp, fmt.Sprintf("git-%x", sum[:4]))
}

// Variables returns what a command's environment needs for git to read the
// settings that commands have made and that could not stay in the repository.
func (g *Guard) Variables(environ env.List) (variables env.List) {
	count, _ := strconv.Atoi(environ.Get("GIT_CONFIG_COUNT"))
	for _, r := range g.repositories {
		config := filepath.Join(g.inside(r), "config")
		if stampOf(config) == (stamp{}) {
			continue
		}
		for _, below := range []string{"", "/worktrees/"} {
			variables = append(variables,
				fmt.Sprintf("GIT_CONFIG_KEY_%d=includeIf.gitdir:%s%s.path", count, pathpolicy.Escape(r.common), below),
				fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, config))
			count++
		}
	}
	if len(variables) == 0 {
		return nil
	}
	return append(variables, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// keepInside carries refused settings and hooks over to where only commands use
// them, and reports whether there were any.
func (g *Guard) keepInside(refusals []refusal) (kept bool) {
	for _, r := range g.repositories {
		var added string
		for _, refused := range refusals {
			if refused.path == filepath.Join(r.common, "config") {
				for _, l := range refused.settings {
					added += l.header + "\n" + strings.TrimRight(l.text, "\n") + "\n"
				}
			}
		}
		hooks := g.hooksFolder(r)
		if slices.ContainsFunc(refusals, func(refused refusal) bool { return refused.isIn(hooks) && refused.found != nil }) {
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(g.copyHooks(r, hooks))
			added += "[core]\n\thooksPath = \"" + quoted + "\"\n"
		}
		if added != "" {
			config := filepath.Join(g.inside(r), "config")
			kept = g.disk.replace(config, &file{mode: 0o600, text: g.disk.read(config) + added}) == nil || kept
		}
	}
	return kept
}

// hooksFolder is where git looks for a repository's hooks, as the command has left it.
func (g *Guard) hooksFolder(r *repository) string {
	dir := filepath.Join(r.common, "hooks")
	for _, text := range []string{g.latest.files[filepath.Join(r.common, "config")].text, g.disk.read(filepath.Join(g.inside(r), "config"))} {
		for _, l := range parse(text) {
			if l.key == "core.hookspath" && !strings.HasPrefix(l.value, g.inside(r)) {
				dir = g.locateSetting(r.tree, l.value)
			}
		}
	}
	return dir
}

// copyHooks returns a copy of a folder of hooks. Links beside it lead to the
// original's neighbours, where hooks such as husky's look for their scripts.
func (g *Guard) copyHooks(r *repository, dir string) (copied string) {
	parent := filepath.Join(g.inside(r), "hooks")
	copied = filepath.Join(parent, filepath.Base(dir))
	neighbours, _ := os.ReadDir(filepath.Dir(dir))
	for _, entry := range neighbours {
		if name := entry.Name(); name != filepath.Base(dir) {
			_ = g.disk.replace(filepath.Join(parent, name), &file{mode: fs.ModeSymlink, text: filepath.Join(filepath.Dir(dir), name)})
		}
	}
	for path, f := range g.latest.files {
		below, inDir := strings.CutPrefix(path, dir+string(filepath.Separator))
		// The user's own version must not replace what an earlier command has installed.
		if !inDir || f == g.accepted[path] && g.disk.exists(filepath.Join(copied, below)) {
			continue
		}
		if f.isLink() {
			f.text = pathpolicy.Absolute(filepath.Dir(path), f.text)
		}
		_ = g.disk.replace(filepath.Join(copied, below), &f) // That hook then does not run.
	}
	return copied
}
