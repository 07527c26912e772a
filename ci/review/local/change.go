package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

// A workTree is read without writing to it or to its repository.
type workTree struct {
	*git.Git
	dir string
}

// findBase returns the name of the base, and the commit at which HEAD left it.
// That is "" before the first commit.
func (w workTree) findBase(ctx context.Context, given string, environ env.List) (name, commit string, err error) {
	if _, err := w.Resolve(ctx, "HEAD"); errors.Is(err, git.ErrUnknownRevision) && given == "" {
		return "an empty repository", "", nil
	}
	// A pipeline's local branch of the target's name may be left from an old build.
	target := cmp.Or(environ.Get("CI_MERGE_REQUEST_DIFF_BASE_SHA"), environ.Get("GITHUB_BASE_REF"), environ.Get("CHANGE_TARGET"))
	names := []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"}
	if given != "" {
		names = slices.Compact([]string{given, "origin/" + strings.TrimPrefix(given, "origin/")})
	} else if target != "" {
		names = []string{"origin/" + target, target}
	}
	for _, name := range names {
		tip, err := w.Resolve(ctx, name)
		if errors.Is(err, git.ErrUnknownRevision) {
			continue
		} else if err != nil {
			return "", "", err
		}
		commit, err := w.Output(ctx, "merge-base", tip, "HEAD")
		if failed, ok := errors.AsType[*git.Error](err); ok && failed.ExitCode == 1 {
			err = streamio.Fail(streamio.UsageError, "HEAD and %s have no commit in common here; if the clone is shallow, run git fetch --unshallow", name)
		}
		return name, commit, err
	}
	return "", "", streamio.Fail(streamio.UsageError, "this clone has none of %s; fetch the base branch, or name one with --base (HEAD reviews only uncommitted work)",
		strings.Join(names, ", "))
}

// trackedChange compares the tracked files as they are now with a commit, or with
// nothing. What is staged and has since been edited or removed is in it too, since
// that is what the next commit would hold.
func (w workTree) trackedChange(ctx context.Context, commit string) (review.Diff, error) {
	emptyTree, err := w.emptyObject(ctx, "tree")
	if err != nil {
		return nil, err
	}
	base := emptyTree
	head := emptyTree
	if commit != "" {
		base = commit
		head = "HEAD"
	}
	change, err := w.compare(ctx, nil, base)
	if err != nil {
		return nil, err
	}
	staged, err := w.List(ctx, git.Command{Args: []string{"diff-index", "-z", "--name-only", "--cached", head, "--"}})
	if err != nil || len(staged) == 0 {
		return change, err
	}
	inIndex, err := w.compare(ctx, nil, "--cached", base)
	if err != nil {
		return nil, err
	}
	shown := map[string]string{}
	for _, file := range change {
		shown[file.Path] = file.Patch
	}
	slices.Sort(staged)
	for _, file := range inIndex {
		if _, isStaged := slices.BinarySearch(staged, file.Path); isStaged && shown[file.Path] != file.Patch {
			change = append(change, file.AsStaged())
		}
	}
	return change, nil
}

// untrackedChange shows the files that git neither tracks nor ignores as new ones.
func (w workTree) untrackedChange(ctx context.Context, scratch string, skip func(path string) bool) (review.Diff, error) {
	untracked, err := w.List(ctx, git.Command{Args: []string{"ls-files", "-z", "--others", "--exclude-standard"}})
	// A name that ends in a slash is another repository.
	untracked = slices.DeleteFunc(untracked, func(path string) bool { return strings.HasSuffix(path, "/") || skip(path) })
	if err != nil || len(untracked) == 0 {
		return nil, err
	}
	emptyTree, err := w.emptyObject(ctx, "tree")
	if err != nil {
		return nil, err
	}
	emptyBlob, err := w.emptyObject(ctx, "blob")
	if err != nil {
		return nil, err
	}
	// Git reads the file of an entry that has no times, so no object need be stored.
	var entries strings.Builder
	for _, path := range untracked {
		fmt.Fprintf(&entries, "100644 %s\t%s\x00", emptyBlob, path)
	}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := w.Run(ctx, git.Command{Args: []string{"update-index", "-z", "--index-info"}, Stdin: strings.NewReader(entries.String()), Env: index}); err != nil {
		return nil, err
	}
	return w.compare(ctx, index, emptyTree)
}

func (w workTree) compare(ctx context.Context, variables []string, with ...string) (review.Diff, error) {
	var out checkout.DiffBuffer
	args := slices.Concat([]string{"diff-index", "--patch", "--find-renames", "--ignore-submodules=dirty"}, with, []string{"--"})
	_, err := w.Run(ctx, git.Command{Args: args, Env: variables, Stdout: &out})
	text, err := out.Result(err)
	return review.ParseDiff(text), err
}

// emptyObject returns the id of the empty tree or blob, which depends on the repository's hash.
func (w workTree) emptyObject(ctx context.Context, kind string) (string, error) {
	id, err := w.Run(ctx, git.Command{Args: []string{"hash-object", "-t", kind, "--stdin"}, Stdin: strings.NewReader("")})
	return strings.TrimSpace(string(id)), err
}
