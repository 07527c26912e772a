package worktree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
)

// inScratch runs a script in a scratch worktree, and returns its output.
func inScratch(t *testing.T, r *gittest.Repo, spare *worktree.Spare, script string) string {
	t.Helper()
	w, err := setOf(t, r).Scratch(t.Context(), spare)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	inside := *r
	inside.Dir = w.Dir
	return inside.Sh(script)
}

func TestAUsedWorktreeIsAsNewForTheNextRun(t *testing.T) {
	const state = `pwd; git rev-parse HEAD; git branch --show-current; git ls-files -v --stage; git status --porcelain --ignored
		find . | sort | while read -r name; do ls -ld "$name" | cut -c1-10; echo "$name"; done; find . -type f | sort | xargs cksum`
	for name, mess := range map[string]string{
		"edits":          `cp -p a ../a; echo 2 > a; touch -r ../a a; rm ../a sub/b; echo new > sub/new; mkdir -p empty/folder; echo 2 > local`,
		"ignored files":  `mkdir build; touch build/out sub/x.log; mkfifo sub/pipe`,
		"modes":          `chmod 600 a; chmod +x sub/b; chmod 700 sub/deep`,
		"types":          `rm -r a sub link; mkdir a; touch a/x link; ln -s ../../../sub sub`,
		"git's state":    `echo 2 > a; commit; git update-index --skip-worktree sub/b; echo 2 > sub/b; git checkout -q --detach`,
		"repositories":   `git init -q sub; git init -q module; touch module/x`,
		"the git link":   `rm .git; ln -s ../../../a .git`,
		"a second entry": `cp -r "$(git rev-parse --git-dir)" "$(git rev-parse --git-common-dir)/worktrees/twin"; touch left`,
		"the folder":     `here=$PWD; cd ..; rm -rf "$here"; ln -s ../../sub "$here"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			spare := &worktree.Spare{}
			r.Sh(`mkdir -p sub/deep module; for f in a sub/b sub/deep/c local; do echo 1 > $f; done; ln -s a link
				printf 'build\n*.log\nlocal\n' > .gitignore; echo local > .worktreeinclude; commit
				git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),module"; git commit -qm module`)
			fresh := inScratch(t, r, spare, state)
			inScratch(t, r, spare, mess)
			if got := inScratch(t, r, spare, state); got != fresh {
				t.Errorf("got\n%s\nwant\n%s", got, fresh)
			}
			spare.Close()
			r.Want("git status --porcelain; git branch; ls .blitz/worktrees; git worktree list | wc -l", "* main\n1")
		})
	}
}

func TestAUsedWorktreeKeepsWhatIsUnchangedAndFollowsHEAD(t *testing.T) {
	r := gittest.New(t)
	other := gittest.New(t)
	spare := &worktree.Spare{}
	defer spare.Close()
	r.Sh("echo 1 > same; echo 1 > edited; echo 1 > gone; commit")
	other.Sh("echo 3 > only; commit")
	w, err := setOf(t, r).Scratch(t.Context(), spare)
	if err != nil {
		t.Fatal(err)
	}
	// An open file's inode is given to no other.
	held, err := os.Open(filepath.Join(w.Dir, "same"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	w.Close()
	r.Sh("echo 2 > edited; rm gone; commit")
	if got := inScratch(t, r, spare, "ls; cat edited"); got != "edited\nsame\n2" {
		t.Errorf("got %q", got)
	}
	before, _ := held.Stat()
	if now, err := os.Stat(held.Name()); err != nil || !os.SameFile(before, now) {
		t.Errorf("an unchanged file was written again: %v", err)
	}
	if got := inScratch(t, other, spare, "ls"); got != "only" {
		t.Errorf("got %q in another repository", got)
	}
	r.Want("ls .blitz/worktrees", "")
}
