package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// gitPaths lists what git reads outside the workspace. It sets the view's copy of
// the user's configuration, whose own paths must hold in another home.
func (v *view) gitPaths(found *survey, config string) (paths []string) {
	setting := regexp.MustCompile(`(?im)^([ \t]*(path|excludesfile|attributesfile|hookspath|template|templatedir|sslcainfo)[ \t]*=[ \t]*)"?([^"#;\r\n]*[^"#;\s])"?`)
	v.gitConfig = setting.ReplaceAllStringFunc(config, func(line string) string {
		parts := setting.FindStringSubmatch(line)
		path := v.policy.Env.ExpandHome(parts[3])
		if !filepath.IsAbs(path) && strings.EqualFold(parts[2], "path") {
			beside := []string{filepath.Join(v.user.home, path), filepath.Join(v.user.locate(".config/git"), path)}
			path = append(existing(beside), path)[0]
		}
		if !filepath.IsAbs(path) {
			return line
		}
		paths = append(paths, path)
		return parts[1] + `"` + path + `"`
	})
	// With a moved home, "~/" in a condition would be the wrong folder.
	v.gitConfig = strings.ReplaceAll(v.gitConfig, `"gitdir:~/`, `"gitdir:`+v.user.home+"/")
	for _, dir := range found.gitDirs {
		for _, parts := range setting.FindAllStringSubmatch(readSettings(filepath.Join(dir, "config")), -1) {
			// Git stops at an include that it cannot read. A checkout must not open just any file by naming it.
			path := pathpolicy.Absolute(dir, v.policy.Env.ExpandHome(parts[3]))
			if name := filepath.Base(pathpolicy.Resolve(path)); strings.Contains(name, "gitconfig") || filepath.Ext(name) == ".config" {
				paths = append(paths, slices.DeleteFunc([]string{path}, isFolder)...)
			}
		}
		paths = slices.Concat(paths, v.borrowedObjects(dir), otherWorkTrees(dir))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return withinAny(found.hidden, pathpolicy.Resolve(path)) })
}

// borrowedObjects lists the stores that a clone made with --reference or --shared depends on.
// One that a command has added would open another project's history.
func (v *view) borrowedObjects(gitDir string) (dirs []string) {
	objects := filepath.Join(gitDir, "objects")
	alternates := filepath.Join(objects, "info", "alternates")
	for line := range strings.Lines(firstSeen(v.policy, alternates, readSettings(alternates))) {
		dir := pathpolicy.Absolute(objects, strings.TrimSpace(line))
		if resolved := pathpolicy.Resolve(dir); filepath.Base(resolved) == "objects" && isFolder(filepath.Join(resolved, "pack")) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// otherWorkTrees lists the .git files of a repository's worktrees. Git would take
// one that it cannot see for deleted, and prune its index and HEAD.
func otherWorkTrees(gitDir string) (files []string) {
	entries, _ := os.ReadDir(filepath.Join(gitDir, "worktrees"))
	for _, entry := range entries {
		dir := filepath.Join(gitDir, "worktrees", entry.Name())
		file := pathpolicy.Resolve(pathpolicy.Absolute(dir, strings.TrimSpace(readSettings(filepath.Join(dir, "gitdir")))))
		if filepath.Base(file) == ".git" && !isFolder(file) {
			files = append(files, file)
		}
	}
	return files
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
