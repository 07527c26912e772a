package worktree_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
)

func setOf(t *testing.T, r *gittest.Repo) *worktree.Set {
	t.Helper()
	set, err := worktree.In(r.Dir, r.Env)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// enter makes or finds a worktree, and leaves it again.
func enter(t *testing.T, r *gittest.Repo, name, ref string) *gittest.Repo {
	t.Helper()
	w, err := setOf(t, r).Enter(t.Context(), name, ref)
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	inside := *r
	inside.Dir = w.Dir
	return &inside
}

func TestPlainGitAcceptsTheWorktree(t *testing.T) {
	for _, options := range []string{"", "--object-format=sha256", "--ref-format=reftable"} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			r := gittest.Folder(t)
			if r.Sh("git init -q -b main "+options+" || echo old") == "old" {
				t.Skip("this git is too old for " + options)
			}
			r.Sh("mkdir sub; echo 1 > sub/a; commit; git tag v1; echo 2 > sub/a; commit; echo 3 > sub/a")
			w := enter(t, r.At("sub"), "fix", "v1")
			w.Want("pwd; cat a; git branch --show-current; git status --porcelain", r.Path(".blitz/worktrees/fix/sub")+"\n1\nblitz/fix")
			w.Sh("echo 4 > a; commit")
			enter(t, w, "next", "").Want("pwd; cat a", r.Path(".blitz/worktrees/next/sub")+"\n4")
			r.Want("git status --porcelain; git worktree prune -v; git worktree list | wc -l; git fsck; git branch --show-current", "M sub/a\n3\nmain")
			if outcomes, err := setOf(t, r).Prune(t.Context()); err != nil || !outcomes[0].Removed || outcomes[1].Removed {
				t.Errorf("of two worktrees with the same commit, Prune = %+v, %v", outcomes, err)
			}
			r.Want("git branch --format='%(refname:short)'; git worktree remove next", "blitz/next\nmain")
		})
	}
}

func TestANameIsReusedWithItsWork(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Sh("echo 1 > a; commit; git tag v1")
	enter(t, r, "fix", "v1").Sh("echo 2 > a; commit; echo 3 > a")
	enter(t, r, "fix", "v1").Want("cat a", "3")
	r.Sh("rm -r .blitz; commit")
	enter(t, r, "fix", "").Want("cat a", "2")

	set := setOf(t, r)
	var runs sync.WaitGroup
	for _, name := range []string{"same", "same", "", ""} {
		runs.Go(func() {
			if w, err := set.Enter(t.Context(), name, ""); err != nil {
				t.Error(err)
			} else {
				w.Close()
			}
		})
	}
	runs.Wait()
	r.Want("ls .blitz/worktrees | wc -l", "4")
}

func TestWhatCannotBeMadeIsExplainedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	refuses := func(name, ref, why string) {
		t.Helper()
		const state = "git for-each-ref; git worktree list; ls .blitz/worktrees 2>/dev/null || true"
		before := r.Sh(state)
		if _, err := setOf(t, r).Enter(t.Context(), name, ref); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("Enter(%q, %q) = %v, want %q", name, ref, err, why)
		}
		r.Want(state, before)
	}
	refuses("x", "", "commit first")
	r.Sh("commit; git branch blitz/old; commit; git checkout -qb blitz/mine; mkdir .blitz/worktrees/folder")
	for _, name := range []string{"../x", "a/b", "a b", "-x", ".x", "x.", "x.lock", strings.Repeat("x", 65)} {
		refuses(name, "", "cannot name")
	}
	refuses("x", "nowhere", "no such commit")
	refuses("old", "main", "does not hold main")
	refuses("mine", "", "checked out in another folder")
	refuses("folder", "", "in the way")
	r.Sh(`printf '\377\376a\0' > .worktreeinclude`)
	refuses("x", "", "save it as UTF-8")
	r.Sh("rm -r .blitz; ln -s ~ .blitz")
	if _, err := worktree.In(r.Dir, r.Env); err == nil {
		t.Error("a linked .blitz was accepted")
	}
}

func TestIncludedFilesAreCopiedAndNothingRuns(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Env = r.Env.With("BLITZ_HOME", r.Path("local/blitz"))
	r.Sh(`printf '.env\nlocal/\n' > .gitignore; echo 1 > tracked; commit; echo 2 > tracked
		mkdir -p local/blitz; echo A=1 > .env; chmod 600 .env; ln -s ../.env local/link; touch other local/skip local/blitz/audit
		printf '\xef\xbb\xbf.env\r\n\r\n# note\r\nlocal/*\r\n!local/skip\r\ntracked' > .worktreeinclude`)
	canary := r.Trap()
	w := enter(t, r, "a", "")
	w.Want("cat tracked local/link; find . ! -type d | sort; find .env -perm 600", "1\nA=1\n./.env\n./.git\n./.gitignore\n./local/link\n./tracked\n.env")
	w.Sh("echo A=2 > .env")
	if outcome, err := setOf(t, r).Remove(t.Context(), "a", false); err != nil || !strings.Contains(outcome.Reason, "work in .env;") {
		t.Errorf("with an edited copy, Remove = %+v, %v", outcome, err)
	}
	w.Sh("echo A=1 > .env")
	if outcome, err := setOf(t, r).Remove(t.Context(), "a", false); err != nil || !outcome.Removed {
		t.Errorf("Remove = %+v, %v", outcome, err)
	}
	if ran, err := os.ReadFile(canary); err == nil {
		t.Errorf("this ran: %s", ran)
	}
}

func TestNoWorkIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		work                        string
		pruned, removed, keepBranch bool
	}{
		"untouched": {work: "mkdir node_modules; touch node_modules/ignored", pruned: true},
		"ignored":   {work: "touch ignored"},
		"merged":    {work: "commit; git -C ../../.. merge -q blitz/merged", pruned: true},
		"deleted":   {work: `commit; rm -r "$PWD"`, pruned: true, keepBranch: true},
		"unmerged":  {work: "commit", removed: true, keepBranch: true},
		"left":      {work: "commit; git checkout -qb other main", removed: true, keepBranch: true},
		"edited":    {work: "echo 2 > a"},
		"staged":    {work: "echo 2 > a; git add a; echo 1 > a"},
		"untracked": {work: "touch new"},
		"detached":  {work: "git checkout -q --detach; commit", keepBranch: true},
		"submodule": {work: `git submodule -q add "$(cd ../../..; pwd)" module; commit`, keepBranch: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			r.Sh("echo 1 > a; echo ignored > .gitignore; commit")
			enter(t, r, name, "").Sh(c.work)
			set := setOf(t, r)
			outcomes, err := set.Prune(t.Context())
			if err != nil || outcomes[0].Removed != c.pruned {
				t.Fatalf("Prune = %+v, %v", outcomes, err)
			}
			for _, force := range []bool{false, true} {
				if outcomes[0].Removed {
					break
				}
				if outcomes[0], err = set.Remove(t.Context(), name, force); err != nil || outcomes[0].Removed != (c.removed || force) {
					t.Fatalf("Remove(force=%v) = %+v, %v", force, outcomes[0], err)
				}
			}
			if (outcomes[0].KeptBranch != "") != c.keepBranch {
				t.Errorf("the outcome is %+v", outcomes[0])
			}
			r.Want("ls .blitz/worktrees; git branch --list 'blitz/*'", outcomes[0].KeptBranch)
		})
	}
}

func TestAWorktreeInUseOrOfTheUserStays(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Sh("commit; git worktree add -q -b mine own")
	set := setOf(t, r)
	w, err := set.Enter(t.Context(), "own", "")
	if err != nil {
		t.Fatal(err)
	}
	if outcome, err := set.Remove(t.Context(), "own", true); err != nil || outcome.Removed {
		t.Errorf("while in use, Remove = %+v, %v", outcome, err)
	}
	w.Close()
	if outcomes, err := set.Prune(t.Context()); err != nil || len(outcomes) != 1 || !outcomes[0].Removed {
		t.Errorf("Prune = %+v, %v", outcomes, err)
	}
	if _, err := set.Remove(t.Context(), "own", true); !errors.Is(err, worktree.ErrUnknown) {
		t.Errorf("Remove = %v", err)
	}
	r.At("own").Want("git branch --show-current", "mine")
}
