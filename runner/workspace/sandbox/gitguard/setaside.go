package gitguard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const wasUndone = " was undone, because hooks, git's settings and protected files can run code outside the sandbox"

// TellsOfUndoing reports whether a report says that a command's change was taken back.
func TellsOfUndoing(report string) bool { return strings.Contains(report, wasUndone) }

// takeBack keeps the commands' versions, puts the replacements in their places and says so.
func (g *Guard) takeBack(refusals []refusal, worksInside bool) (reports []string) {
	var paths, kept []string
	// What is in the way goes first, such as a link in the place of a folder.
	slices.SortStableFunc(refusals, func(a, b refusal) int { return rank(a) - rank(b) })
	for _, r := range refusals {
		if r.found != nil {
			if name, err := g.keep(version{r.path, *r.found}); err == nil {
				kept = append(kept, name)
			} else {
				reports = append(reports, fmt.Sprintf("the command's version of %s could not be kept: %v", r.path, err))
			}
		}
		if err := g.disk.replace(r.path, r.replacement); err != nil {
			_ = g.disk.replace(r.path, nil) // A full disk must not keep the command's version.
			reports = append(reports, fmt.Sprintf("a command changed %s, which could run code outside the sandbox, and undoing that failed (%v): look at it before running git", r.path, err))
			continue
		}
		paths = append(paths, r.path+settingNames(r.settings))
	}
	if len(paths) == 0 {
		return reports
	}
	report := "a command's change to " + listPaths(paths) + wasUndone
	if worksInside {
		report += "; the hooks and settings go on working for this run's commands"
	}
	if slices.ContainsFunc(refusals, func(r refusal) bool { return slices.ContainsFunc(g.config.Protected, r.isIn) }) && !worksInside {
		report += "; use the file tools, which ask, to change a protected file, and commit no change to one that you did not mean"
	}
	if len(kept) == 1 {
		report += "; its version is kept as " + kept[0]
	} else if len(kept) > 1 {
		report += "; its versions are kept in " + filepath.Dir(kept[0])
	}
	return append(reports, report)
}

func rank(r refusal) int {
	if r.replacement == nil {
		return 0
	}
	return 1
}

func (r refusal) isIn(dir string) bool { return pathpolicy.Within(dir, r.path) }

func settingNames(settings []line) string {
	var keys []string
	for _, l := range settings {
		keys = append(keys, l.key)
	}
	if len(keys) == 0 {
		return ""
	}
	return " (" + listPaths(slices.Compact(keys)) + ")"
}

// keptAs names a version's copy by its content, so that other guards can find it.
func (g *Guard) keptAs(v version) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", v.path, v.file.mode, v.file.text))
	return filepath.Join(g.config.State, "set-aside", fmt.Sprintf("%s-%x", filepath.Base(v.path), sum[:8]))
}

func (g *Guard) keep(v version) (name string, err error) {
	g.refused[v] = true
	name = g.keptAs(v)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return "", err
	}
	if !v.file.isRead() {
		return "", errors.New("it is no small, readable file")
	}
	return name, os.WriteFile(name, []byte(v.file.text), 0o600)
}

// refusedByAnother reports whether another sandbox in the same repository has just
// taken a version back. This guard took it for the user's, and must not restore it.
func (g *Guard) refusedByAnother(v version) bool {
	info, err := os.Stat(g.keptAs(v))
	return err == nil && !g.refused[v] && info.ModTime().After(g.begun.Add(-time.Second))
}
