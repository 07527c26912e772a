package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A Worktree is one that a run is using. It cannot be removed until it is closed.
type Worktree struct {
	Name, Branch string
	// Dir is the folder of the worktree that matches the one the user was in.
	Dir string
	// Created is false if the worktree was there already.
	Created  bool
	inUse    *flock.Flock
	afterUse func()
	// spare holds a scratch worktree.
	spare *Spare
	set   *Set
	// start is the commit that a new one was made from.
	start string
}

// Close ends the run's use of the worktree, which stays unless it is a scratch one.
func (w *Worktree) Close() {
	_ = w.inUse.Unlock()
	if w.afterUse != nil {
		w.afterUse()
	}
}

// Enter returns the worktree of that name, making it from ref if there is none.
// An empty name is made up, and an empty ref is HEAD. A worktree or branch that
// exists is used as it is, provided that it holds ref.
func (s *Set) Enter(ctx context.Context, name, ref string) (*Worktree, error) {
	return s.enter(ctx, name, ref, nil)
}

// enter makes a new worktree of the files that are in its folder, if used says
// how they were checked out.
func (s *Set) enter(ctx context.Context, name, ref string, used *checkout) (*Worktree, error) {
	if name == "" {
		name = time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	}
	if !validName(name) {
		return nil, fmt.Errorf(`%q cannot name a worktree: use up to 64 letters, digits, "-", "_" and single dots between them`, name)
	}
	g, err := git.Open(s.repo, s.environ)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	release, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	r, found := s.record(name)
	if found && (exists(r.unfinished()) || !exists(r.path)) {
		found = false
		err = r.erase()
		if err != nil {
			return nil, err
		}
	}
	start, err := startOf(ctx, g, r, ref, found)
	if err != nil {
		return nil, err
	}
	if !found {
		if err := s.create(ctx, g, &r, start, used); err != nil {
			return nil, fmt.Errorf("make the worktree %s: %w", name, err)
		}
	}
	below, _ := filepath.Rel(s.repo.WorkTree, s.dir)
	w := &Worktree{Name: name, Branch: branchPrefix + name, Dir: filepath.Join(r.path, below), Created: !found, inUse: r.inUse(), set: s, start: start}
	if err := makeFolder(r.path, below); err != nil {
		return nil, err
	}
	return w, w.inUse.RLock()
}

// makeFolder serves a user whose folder is untracked, or is not in the ref.
func makeFolder(top, below string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(below, 0o777), root.Close())
}

func validName(name string) bool {
	return len(name) <= 64 && spelling.IsPlain(name, "-_.") && name[0] != '-' &&
		!strings.Contains("."+name+".", "..") && !strings.HasSuffix(name, ".lock")
}

var errNoCommit = errors.New("a worktree starts from a commit, and this branch has none yet; commit first")

// startOf returns the commit for a new branch, or "" if none is needed.
func startOf(ctx context.Context, g *git.Git, r record, ref string, found bool) (string, error) {
	if found && ref == "" {
		return "", nil
	}
	start, err := g.Resolve(ctx, cmp.Or(ref, "HEAD"))
	if errors.Is(err, git.ErrUnknownRevision) && ref == "" {
		return "", fmt.Errorf("%w, or give --ref", errNoCommit)
	} else if err != nil {
		return "", fmt.Errorf("--ref %w", err)
	}
	tip, err := g.Resolve(ctx, r.branchRef())
	if errors.Is(err, git.ErrUnknownRevision) {
		return start, nil
	} else if err != nil || ref == "" {
		return "", err
	}
	if missing, err := g.Output(ctx, "rev-list", "--max-count=1", start, "^"+tip); err != nil || missing == "" {
		return "", err
	}
	return "", fmt.Errorf("the branch %s%s exists and does not hold %s; leave out --ref to go on with it, or choose another name", branchPrefix, r.name, ref)
}

// create does what "git worktree add" does. That command would run its steps
// under the repository's configuration.
func (s *Set) create(ctx context.Context, g *git.Git, r *record, start string, used *checkout) (err error) {
	if start == "" {
		if taken, err := s.checkedOut(ctx, r.branchRef()); err != nil {
			return err
		} else if taken {
			return fmt.Errorf("its branch %s%s is checked out in another folder; choose another name", branchPrefix, r.name)
		}
	}
	if used != nil {
		err = used.vacate(*r)
	} else {
		err = os.Mkdir(r.path, 0o777)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf(`%s is in the way; if the repository has moved, run "git worktree repair" on it, or else choose another name`, r.path)
	} else if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = r.erase()
		}
	}()
	if err := s.register(r); err != nil {
		return err
	}
	if used != nil {
		if err := used.restore(*r, s.repo.CommonDir); err != nil {
			return err
		}
	}
	inside, err := s.open(r.path, r.admin)
	if err != nil {
		return err
	}
	defer inside.Close()
	command := git.Command{Args: []string{"read-tree", "--reset", "-u", cmp.Or(start, r.branchRef())}, Config: []string{"checkout.workers=0"}}
	if _, err := inside.Run(ctx, command); err != nil {
		return err
	}
	if err := s.copyIncluded(ctx, g, r.path); err != nil {
		return err
	}
	if _, err := inside.Output(ctx, "symbolic-ref", "HEAD", r.branchRef()); err != nil {
		return err
	}
	if start != "" {
		if _, err := inside.Output(ctx, "update-ref", r.branchRef(), start, ""); err != nil {
			return err
		}
	}
	return os.Remove(r.unfinished())
}

func (s *Set) register(r *record) error {
	admin := filepath.Join(s.repo.CommonDir, "worktrees", r.name)
	r.admin = admin
	for n := 1; exists(r.admin); n++ {
		r.admin = admin + strconv.Itoa(n)
	}
	head := r.branchRef()
	folder := "refs"
	if s.repo.Settings()["extensions.refstorage"] == "reftable" {
		head = "refs/heads/.invalid"
		folder = "reftable"
	}
	line := func(path, text string) error { return os.WriteFile(path, []byte(filepath.ToSlash(text)+"\n"), 0o666) }
	return errors.Join(
		os.MkdirAll(filepath.Join(r.admin, folder), 0o777),
		line(r.unfinished(), ""),
		line(filepath.Join(r.admin, "commondir"), "../.."),
		line(filepath.Join(r.admin, "HEAD"), "ref: "+head),
		line(filepath.Join(r.admin, "gitdir"), filepath.Join(r.path, ".git")),
		line(filepath.Join(r.path, ".git"), "gitdir: "+r.admin),
	)
}
