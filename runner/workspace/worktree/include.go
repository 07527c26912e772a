package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const includeFile = ".worktreeinclude"

// included lists the untracked files of g's checkout that match .worktreeinclude.
func (s *Set) included(ctx context.Context, g *git.Git) ([]string, error) {
	list := filepath.Join(s.repo.WorkTree, includeFile)
	if info, err := os.Stat(list); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	if patterns, err := os.ReadFile(list); err != nil {
		return nil, err
	} else if bytes.Contains(patterns, []byte{0}) {
		return nil, fmt.Errorf("%s is not UTF-8 text, so git would match nothing by it; save it as UTF-8", list)
	}
	names, err := g.List(ctx, git.Command{Args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-from=" + list}})
	// A name that ends in a slash is another repository, or another worktree.
	return slices.DeleteFunc(names, func(name string) bool {
		return strings.HasSuffix(name, "/") || strings.HasPrefix(name, ".blitz/worktrees/")
	}), err
}

func (s *Set) copyIncluded(ctx context.Context, g *git.Git, target string) error {
	names, err := s.included(ctx, g)
	if err != nil || len(names) == 0 {
		return err
	}
	policy, err := pathpolicy.New(pathpolicy.Config{Home: s.environ.Home(), BlitzHome: s.environ.BlitzHome(), Roots: []string{s.repo.WorkTree, target}})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(target)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range names {
		source := filepath.Join(s.repo.WorkTree, name)
		if s.Withheld != nil && s.Withheld(source) {
			continue
		}
		if err := errors.Join(ctx.Err(), copyNew(source, root, name)); errors.Is(err, fs.ErrExist) {
			continue // the ref has a file of that name
		} else if err != nil {
			return fmt.Errorf("%s: %w", includeFile, err)
		}
		// A secret that is blocked for where it lies must not become readable as a copy.
		_, secret := policy.Blocked(source)
		if _, stillBlocked := policy.Blocked(filepath.Join(target, name)); secret && !stillBlocked {
			if err := root.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyNew(source string, root *os.Root, name string) error {
	info, err := os.Lstat(source)
	if err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o777)); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil {
		return root.Symlink(target, name)
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// isCopy reports whether two files, or two links, are alike.
func isCopy(a, b string) bool {
	content := func(path string) (string, error) {
		if target, err := os.Readlink(path); err == nil {
			return "link " + target, nil
		}
		data, err := os.ReadFile(path)
		return "file " + string(data), err
	}
	first, errFirst := content(a)
	second, errSecond := content(b)
	return errFirst == nil && errSecond == nil && first == second
}
