package checkpoint_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func turn(ctx context.Context, t fataler, s *checkpoint.Store, work func()) checkpoint.Span {
	t.Helper()
	s.BeginTurn()
	from, err := s.Take(ctx)
	must(t, err)
	work()
	return end(ctx, t, s, from)
}

func end(ctx context.Context, t fataler, s *checkpoint.Store, from checkpoint.ID) checkpoint.Span {
	t.Helper()
	to, err := s.Advance(ctx, checkpoint.Span{From: from, To: from}, nil)
	must(t, err)
	to, err = s.Seal(ctx, checkpoint.Span{From: from, To: to})
	must(t, err)
	return checkpoint.Span{From: from, To: to}
}

func patchOf(ctx context.Context, changes *checkpoint.Changes) (patch []byte, omitted []string, err error) {
	var out bytes.Buffer
	gaps, err := changes.Patch(ctx, &out)
	return out.Bytes(), gaps.Omitted, err
}

// enoughToBorrow adds a file so large that the first checkpoint refers to git.
const enoughToBorrow = "head -c 3000000 /dev/zero > large; "

// A project opens a new store for each step, as a resumed session would.
type project struct {
	*gittest.Repo
	t      *testing.T
	home   *gittest.Repo
	config checkpoint.Config
}

func newProject(t *testing.T, r *gittest.Repo, setup string) *project {
	t.Parallel()
	r.Sh(setup)
	home := gittest.Folder(t)
	return &project{Repo: r, t: t, home: home, config: checkpoint.Config{
		Roots: []string{r.Dir}, Home: home.Dir, Env: r.Env,
		Blocked: func(abs string) (string, bool) { return ".env", filepath.Base(abs) == ".env" },
	}}
}

func (p *project) turn(script string) checkpoint.Span {
	p.t.Helper()
	return turn(p.t.Context(), p.t, checkpoint.Open(p.config), func() { p.Sh(script) })
}

func (p *project) changes(want string, spans ...checkpoint.Span) *checkpoint.Changes {
	p.t.Helper()
	changes, err := checkpoint.Open(p.config).Changes(p.t.Context(), spans...)
	must(p.t, err)
	if got := strings.Join(changes.Paths(), " "); got != want {
		p.t.Fatalf("changed: %q, want %q", got, want)
	}
	return changes
}

func (p *project) undo(want string, spans ...checkpoint.Span) checkpoint.Restored {
	p.t.Helper()
	restored, err := p.changes(want, spans...).Restore(p.t.Context())
	must(p.t, err)
	return restored
}

func (p *project) wantTree(want tree) {
	p.t.Helper()
	got := readTree(p.t, p.Dir)
	maps.DeleteFunc(got, func(name string, f file) bool { return want[name] == f })
	if len(got) > 0 || len(readTree(p.t, p.Dir)) != len(want) {
		p.t.Errorf("the tree is not as it was; these differ: %q", slices.Collect(maps.Keys(got)))
	}
}

func TestExactBytesComeBackWhateverGitStored(t *testing.T) {
	for name, setup := range map[string]string{
		"plain":        `echo one > a`,
		"autocrlf":     `git config core.autocrlf true; printf 'x\r\ny\r\n' > a`,
		"eol":          `echo 'a text eol=crlf' > .gitattributes; printf 'x\r\ny\n' > a`,
		"pointer":      `git config filter.lfs.clean cksum; echo 'a filter=lfs' > .gitattributes; echo content > a`,
		"same size":    `git config filter.up.clean 'tr a-z A-Z'; echo 'a filter=up' > .gitattributes; echo lower > a`,
		"private mode": `echo one > a; chmod 700 a`,
	} {
		for _, format := range []string{"sha1", "sha256"} {
			t.Run(name+" "+format, func(t *testing.T) {
				p := newProject(t, gittest.New(t, "--object-format="+format), enoughToBorrow+setup+"; touch -d 2020-01-01 a large; commit")
				before := readTree(t, p.Dir)
				span := p.turn("rm a")
				p.home.Want("find . -size +100k", "")
				p.undo("a", span)
				p.wantTree(before)
			})
		}
	}
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	p := newProject(t, gittest.New(t), enoughToBorrow+"echo 1 > a; touch -d 2020-01-01 a; commit; echo 2 > a; touch -d 2020-01-01 a")
	p.undo("a", p.turn("echo 3 > a; touch -d 2020-01-01 a"))
	p.Want("cat a", "2")
}

func TestATurnOutlivesTheRepositoryAndNeverWritesToIt(t *testing.T) {
	p := newProject(t, gittest.New(t), enoughToBorrow+"echo 1 > a; echo 1 > b; commit; echo 0 > b; git stash -q")
	canary := p.Trap()
	p.Sh("rm .gitattributes .git/info/attributes")
	const state = "find .git -type f -exec cksum {} + | sort"
	before := p.Sh(state)
	first := p.turn("echo 2 > a")
	p.Want(state+"; test ! -e "+canary, before)
	p.Sh("rm -rf .git")
	second := p.turn("echo 2 > b")
	p.undo("a b", first, second)
	p.Want("cat a b", "1\n1")
}

func TestWhatHasExpiredIsSaidAndNothingChanges(t *testing.T) {
	p := newProject(t, gittest.New(t), enoughToBorrow+"echo 1 > a; commit; echo 1 > new")
	span := p.turn("echo 2 > a; echo 2 > new; rm -rf .git")
	if _, err := p.changes("a new", span).Restore(t.Context()); !errors.Is(err, checkpoint.ErrExpired) {
		t.Errorf("without the repository, Restore = %v", err)
	}
	span = p.turn("echo 3 > new")
	p.home.Sh("for f in checkpoints/????????????????????????; do printf xx | dd of=$f conv=notrunc status=none; done")
	if _, err := p.changes("new", span).Restore(t.Context()); !errors.Is(err, checkpoint.ErrExpired) {
		t.Errorf("with a damaged copy, Restore = %v", err)
	}
	p.Want("cat a new", "2\n3")
	p.home.Sh("truncate -s 3 checkpoints/" + string(span.To))
	for _, id := range []checkpoint.ID{span.To, "../../etc/passwd", "0123456789abcdef01234567"} {
		if _, err := checkpoint.Open(p.config).Changes(t.Context(), checkpoint.Span{From: span.From, To: id}); !errors.Is(err, checkpoint.ErrExpired) {
			t.Errorf("Changes to %s = %v", id, err)
		}
	}
	p.undo("new", p.turn("echo 4 > new"))
	p.Want("cat new", "3")
}

func TestWithoutGitEverythingIsCopied(t *testing.T) {
	p := newProject(t, gittest.New(t), enoughToBorrow+"commit")
	p.config.Env = []string{"PATH=" + t.TempDir()}
	before := readTree(t, p.Dir)
	p.undo("large", p.turn("rm -rf large .git"))
	p.wantTree(before)
}

func TestLaterEditsAreNeverOverwritten(t *testing.T) {
	for _, c := range []struct{ work, later, changed, conflict string }{
		{"echo 2 > a; echo 2 > dir/b", "echo mine > dir/b", "a dir/b", "dir/b"},
		{"echo 2 > a; echo 2 > new", "echo mine >> new", "a new", "new"},
		{"rm a", "echo mine > a", "a", "a"},
		{"echo 2 > a", "chmod +x a", "a", "a"},
		{"rm a; mkdir a; touch a/x", "touch a/mine", "a a/x", "a/mine"},
		{"rm dir/b", "rmdir dir; ln -s . dir", "dir/b", "dir"},
	} {
		t.Run(c.later, func(t *testing.T) {
			p := newProject(t, gittest.Folder(t), "mkdir dir; echo 1 > a; echo 1 > dir/b")
			span := p.turn(c.work)
			p.Sh(c.later)
			before := readTree(t, p.Dir)
			_, err := p.changes(c.changed, span).Restore(t.Context())
			if conflict, ok := errors.AsType[*checkpoint.ConflictError](err); !ok || !slices.Equal(conflict.Paths, []string{c.conflict}) {
				t.Errorf("Restore = %v", err)
			}
			p.wantTree(before)
		})
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "mkdir dir twin; echo 1 > dir/a; echo 1 > twin/a; echo hush > .env; ln -s .env secret; ln -s twin link")
	before := readTree(t, p.Dir)
	p.undo("dir dir/a link link/a secret", p.turn("rm -r dir link secret; ln -s twin dir; mkdir link; echo 1 > link/a"))
	p.wantTree(before)
	p.home.Want("grep -rl hush . || true", "")
}

func TestEditsBetweenTurnsAreNotTheSessions(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "echo 1 > a; echo 1 > mine")
	first := p.turn("echo 2 > a")
	p.Sh("echo 2 > mine; echo mine >> a")
	second := p.turn("echo 3 >> a")
	if _, err := p.changes("a", first, second).Restore(t.Context()); err == nil {
		t.Error("an edit between the turns was overwritten")
	}
	p.undo("a", second)
	p.Want("cat a mine", "2\nmine\n2")
}

func TestIgnoredAndBlockedFilesAreNeitherStoredNorLost(t *testing.T) {
	p := newProject(t, gittest.New(t), `mkdir build cache ~/.config ~/.config/git; echo '*.swp' > ~/.config/git/ignore
		echo 1 > build/tracked; echo 1 > later; commit; printf 'build/\ncache\n*.log\n' > .gitignore
		for f in .env build/out cache/big run.log a.swp; do echo hush > $f; done`)
	span := p.turn("for f in .env build/out build/new build/tracked run.log a.swp; do echo hush more >> $f; done; echo 2 > build/tracked")
	p.undo("build/tracked", span)
	p.home.Want("grep -rl hush . || true", "")

	p.undo(".gitignore later", p.turn("git rm -q --cached later; echo later > .gitignore; echo 2 > later"))
	p.Want("cat later cache/big; ls run.log build/out", "1\nhush\nbuild/out\nrun.log")

	restored := p.undo("kept/big notes", p.turn("mv run.log notes; mv cache kept"))
	if !slices.Equal(restored.Skipped, []string{"kept/big", "notes"}) {
		t.Errorf("Restore = %+v", restored)
	}
	p.Want("cat kept/big notes", "hush\nhush\nhush more")
}

func TestIncludeCoversIgnoredFilesThatAToolWrites(t *testing.T) {
	p := newProject(t, gittest.New(t), `mkdir build; printf 'build\n*.log\n' > .gitignore; echo 1 > build/a; echo 1 > build/b; ln -s build/b link; echo hush > .env; echo 1 > plain`)
	before := readTree(t, p.Dir)
	s := checkpoint.Open(p.config)
	first, err := s.Take(t.Context())
	must(t, err)
	if id, err := s.Include(t.Context(), first, p.Path("plain"), p.Path("new.log"), p.Path(".env"), p.home.Path("outside")); err != nil || id != first {
		t.Errorf("with nothing to add, Include = %s, %v", id, err)
	}
	from := first
	for _, name := range []string{"build/a", "build/a", "link", "build/deep/new", "new.log"} {
		from, err = s.Include(t.Context(), from, p.Path(name))
		must(t, err)
		p.Sh("mkdir -p $(dirname " + name + "); echo more >> " + name)
	}
	p.undo("build/a build/b build/deep/new new.log", end(t.Context(), t, s, from))
	p.wantTree(before)
	p.home.Want("grep -rl hush . || true", "")
}

func TestASubfolderAnAddedRootAndASubmodule(t *testing.T) {
	top := gittest.New(t)
	top.Sh(`mkdir app lib other; cd app; ` + enoughToBorrow + `cd ..; for d in app lib other; do echo 1 > $d/a; done; echo '*.log' > .gitignore; commit
		git submodule -q add "$PWD" app/module; commit`)
	p := newProject(t, top.At("app"), "")
	outside := gittest.Folder(t)
	p.config.Roots = append(p.config.Roots, top.Path("lib"), outside.Dir)
	far, _ := filepath.Rel(p.Dir, outside.Path("a"))
	span := p.turn("for f in a x.log ../lib/a ../other/a module/lib/a " + far + "; do echo 2 > $f; done")
	changes := p.changes(far+" ../lib/a a module/lib/a", span)
	patch, omitted, err := patchOf(t.Context(), changes)
	must(t, err, os.WriteFile(p.home.Path("patch"), patch, 0o600))
	if !slices.Equal(omitted, []string{far}) {
		t.Errorf("omitted %q", omitted)
	}
	_, err = changes.Restore(t.Context())
	must(t, err)
	top.Want("cat app/a lib/a app/module/lib/a other/a; ls "+outside.Dir, "1\n1\n1\n2")
	top.Want("git apply "+p.home.Path("patch")+"; cat app/a lib/a app/module/lib/a", "2\n2\n2")

	p.config.Roots = []string{p.Dir, top.Dir}
	p.undo("../other/a a", p.turn("echo 3 > a; echo 3 > ../other/a"))
	top.Want("cat app/a other/a", "2\n2")
}

func TestRootsAboveAndBelowTheWorkspace(t *testing.T) {
	top := gittest.Folder(t)
	top.Sh("mkdir -p mid/work/build/out; echo build > mid/work/.gitignore")
	p := newProject(t, top.At("mid/work"), "")
	p.config.Roots = append(p.config.Roots, top.Dir, p.Path("build/out"))
	p.undo("../../a ../a a build/out/a", p.turn("touch ../../a ../a a build/a build/out/a"))
	top.Want("find . -name a", "./mid/work/build/a")
}

func TestAWorkspacePastTheBudgetIsNotCopiedBitByBit(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "for f in $(seq 20); do head -c 100000 /dev/urandom > $f; done; echo 1 > small; sleep 0.05")
	p.config.MaxBytes = 1 << 20
	for range 4 {
		p.undo("small", p.turn("echo 2 > small"))
	}
	p.home.Sh("test $(cat checkpoints/* | wc -c) -le 300000")
}

func TestDiffIsForPeople(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "printf 'one\ntwo\n' > a")
	diff, err := p.changes("a bin", p.turn(`printf 'one\n2' > a; printf '\0' > bin`)).Diff(t.Context())
	const want = `diff --git a/a b/a
--- a/a
+++ b/a
@@ -1,2 +1,2 @@
 one
-two
+2
\ No newline at end of file
diff --git a/bin b/bin
new file mode 100644
Binary files /dev/null and b/bin differ
`
	if err != nil || diff != want {
		t.Errorf("Diff = %v\n%s", err, diff)
	}
}

func TestManyScatteredEditsStaySmall(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "seq 20000 > a")
	patch, _, err := patchOf(t.Context(), p.changes("a", p.turn("awk 'NR % 20 == 0 { $0 = $0 0.5 } 1' a > b; mv b a")))
	must(t, err, os.WriteFile(p.home.Path("patch"), patch, 0o600))
	p.Want("git apply --numstat --apply --reverse "+p.home.Path("patch")+"; seq 20000 | cmp - a", "1000\t1000\ta")
}

func TestAFileTooLargeToCopyIsListedAndLeft(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "truncate -s 1G huge; echo 1 > a; mkfifo pipe")
	span := p.turn("echo more >> huge; echo 2 > a; truncate -s 1G new")
	if _, omitted, err := patchOf(t.Context(), p.changes("a huge new", span)); err != nil || !slices.Equal(omitted, []string{"huge", "new"}) {
		t.Errorf("Patch omitted %q, %v", omitted, err)
	}
	if restored := p.undo("a huge new", span); !slices.Equal(restored.Skipped, []string{"huge", "new"}) {
		t.Errorf("Restore = %+v", restored)
	}
	p.Want("cat a; ls", "1\na\nhuge\nnew\npipe")
}

func TestTheStoreIsPrivateSharesContentAndKeepsItsBudgets(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "head -c 100000 /dev/urandom > a")
	p.config.MaxBytes = 1 << 20
	first := p.turn("cp a b")
	p.home.Want("find . -size +50k | wc -l; find checkpoints -perm /077", "1")
	var last checkpoint.Span
	for range 8 {
		last = p.turn("head -c 200000 /dev/urandom > c")
	}
	p.home.Sh("test $(cat checkpoints/* | wc -c) -le 1048576")
	p.undo("c", last)
	p.changes("a", p.turn("rm a")) // what a live checkpoint needs was not pruned with the rest
	p.home.Sh("touch -d 2020-01-01 checkpoints/*")
	p.turn("echo 1 > b")
	for _, span := range []checkpoint.Span{first, last} {
		if _, err := checkpoint.Open(p.config).Changes(t.Context(), span); !errors.Is(err, checkpoint.ErrExpired) {
			t.Errorf("an old turn gave %v", err)
		}
	}
}

func TestRunsThatShareAStoreTakeTurns(t *testing.T) {
	p := newProject(t, gittest.Folder(t), "touch log")
	release, err := checkpoint.Open(p.config).Lock(t.Context(), func() { t.Error("waited for a free lock") })
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := checkpoint.Open(p.config).Lock(ctx, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("a second Lock = %v", err)
	}
	var runs sync.WaitGroup
	var spans []checkpoint.Span
	var order sync.Mutex
	for range 4 {
		runs.Go(func() {
			release, err := checkpoint.Open(p.config).Lock(t.Context(), func() {})
			if err != nil {
				t.Error(err)
				return
			}
			defer release()
			span := p.turn("echo line >> log")
			order.Lock()
			defer order.Unlock()
			spans = append(spans, span)
		})
	}
	release()
	runs.Wait()
	p.undo("log", spans...)
	p.Want("cat log", "")
}

func TestOnlyAFileThatIsTooLargeToCopyNeedsAScan(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.bin")
	for size, want := range map[int64]bool{64 << 20: false, 64<<20 + 1: true} {
		must(t, os.WriteFile(path, nil, 0o600), os.Truncate(path, size))
		if got := checkpoint.NeedsScan(path); got != want {
			t.Errorf("%d bytes: got %v", size, got)
		}
	}
}
