package gitguard

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// gitPatience bounds a search of history. What is not found by then is taken back.
const gitPatience = 20 * time.Second

// A repository is one that the workspace belongs to.
type repository struct {
	repo *git.Repo
	// tree and common are its folders, with their links resolved.
	tree, common string
	environ      env.List
	// seen are the stamps of the files that change with its history.
	seen stamps
	// tips are what its refs pointed to then, and outside the commits that were there before
	// the run or that the user has made since.
	tips, outside []string
	// judged is when the latest command ended.
	judged time.Time
	// backup is nil unless the git folder lies in the workspace.
	backup *backup
}

func (g *Guard) newRepository(repo *git.Repo, common string) *repository {
	r := &repository{tree: repo.WorkTree, repo: repo, common: common, environ: g.config.Env}
	if common == filepath.Join(r.tree, ".git") && slices.Contains(g.config.Writable, r.tree) {
		r.backup = &backup{disk: g.disk, dir: common}
	}
	return r
}

// update follows the history, if that has moved.
func (r *repository) update(byUser bool) {
	if !byUser {
		r.judged = time.Now()
	}
	if r.seen.byPath != nil && r.seen.unchanged() {
		return
	}
	r.seen = newStamps()
	// Git replaces these files whole, and locks a ref beside it.
	for _, path := range []string{r.repo.GitDir + "/HEAD", r.repo.GitDir + "/index", r.common + "/config", r.common + "/packed-refs"} {
		r.seen.noteEntry(path, stampOf(path))
	}
	for _, path := range []string{r.repo.GitDir + "/logs/HEAD", r.repo.GitDir + "/FETCH_HEAD", r.common + "/refs/heads", r.common + "/reftable"} {
		r.seen.byPath[path] = stampOf(path)
	}
	before := r.tips
	r.tips = r.readTips(func(string) bool { return true })
	if byUser {
		fresh := r.tips
		if !r.judged.IsZero() {
			// A command can write a ref without changing any of the stamps above.
			fresh = r.readTips(func(path string) bool { return stampOf(path).changed > r.judged.UnixNano() })
		}
		for _, tip := range fresh {
			if _, known := slices.BinarySearch(before, tip); !known {
				r.outside = append(r.outside, tip)
			}
		}
	}
	r.backup.update()
}

// readTips returns them sorted.
func (r *repository) readTips(wanted func(path string) bool) []string {
	if stampOf(filepath.Join(r.common, "reftable")) == (stamp{}) {
		return r.repo.Tips(wanted)
	}
	var ids string
	r.withGit(func(ctx context.Context, g *git.Git) { ids, _ = g.Output(ctx, "rev-parse", "--all", "HEAD") })
	return slices.Sorted(strings.FieldsSeq(ids))
}

// withGit does nothing if git cannot be run.
func (r *repository) withGit(use func(context.Context, *git.Git)) {
	g, err := git.Open(r.repo, r.environ)
	if err != nil {
		return
	}
	defer g.Close()
	ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
	defer cancel()
	use(ctx, g)
}

// gitsOwnChanges picks the changes to hooks and protected files that a checkout,
// merge, rebase or reset among the commits from outside the run would make.
func (g *Guard) gitsOwnChanges(changed []string) map[string]bool {
	own := map[string]bool{}
	for _, r := range g.repositories {
		var written, deleted []string
		for _, path := range changed {
			now, exists := g.latest.files[path]
			switch {
			case !pathpolicy.Within(r.tree, path) || pathpolicy.Within(filepath.Join(r.tree, ".git"), path):
			case exists && now.kind == codeFile && now.isRead():
				written = append(written, pathpolicy.Shorten(r.tree, path))
			case !exists && g.accepted[path].kind == codeFile:
				deleted = append(deleted, pathpolicy.Shorten(r.tree, path))
			}
		}
		if len(written)+len(deleted) == 0 {
			continue
		}
		r.withGit(func(ctx context.Context, repo *git.Git) {
			versions, _ := repo.Versions(ctx, r.outside, slices.Concat(written, deleted))
			for _, name := range written {
				path := filepath.Join(r.tree, name)
				own[path] = isCommitted(g.latest.files[path], versions[name]) || isMerged(g.latest.files[path], g.accepted[path], versions[name])
			}
			if len(deleted) == 0 {
				return
			}
			tracked, err := repo.List(ctx, git.Command{Args: append([]string{"ls-files", "-z", "--"}, deleted...), Env: []string{"GIT_LITERAL_PATHSPECS=1"}})
			for _, name := range deleted {
				path := filepath.Join(r.tree, name)
				old := g.accepted[path]
				own[path] = err == nil && !slices.Contains(tracked, name) &&
					(isCommitted(old, versions[name]) || old.text != "" && repo.Holds(ctx, name, old.text))
			}
		})
	}
	return own
}

// lines are a text's lines, whichever way a checkout ends them.
func lines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func isCommitted(f file, versions []git.Version) bool {
	own := lines(f.text)
	return slices.ContainsFunc(versions, func(v git.Version) bool { return v.IsLink == f.isLink() && slices.Equal(lines(v.Text), own) })
}

// isMerged reports whether a file could be a merge of the accepted one with a committed
// one: it has no line of its own but conflict markers, and all that the two share, in order.
func isMerged(f, accepted file, versions []git.Version) bool {
	if !f.mode.IsRegular() || !accepted.mode.IsRegular() || accepted.text == "" {
		return false
	}
	ours := lines(accepted.text)
	merged := lines(f.text)
	known := lineSet(ours)
	for _, v := range versions {
		for _, text := range lines(v.Text) {
			known[text] = true
		}
	}
	if slices.ContainsFunc(merged, func(text string) bool { return !known[text] && !isConflictMarker(text) }) {
		return false
	}
	return slices.ContainsFunc(versions, func(v git.Version) bool {
		theirs := lineSet(lines(v.Text))
		rest := merged
		for _, text := range ours {
			if !theirs[text] {
				continue
			}
			delete(theirs, text) // A line that repeats may do so less often on the other side.
			at := slices.Index(rest, text)
			if at < 0 {
				return false
			}
			rest = rest[at+1:]
		}
		return true
	})
}

func lineSet(lines []string) map[string]bool {
	set := map[string]bool{}
	for _, text := range lines {
		set[text] = true
	}
	return set
}

func isConflictMarker(text string) bool {
	marker, _, _ := strings.Cut(text, " ")
	return text == "=======" || marker == "<<<<<<<" || marker == "|||||||" || marker == ">>>>>>>"
}
