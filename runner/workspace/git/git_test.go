package git_test

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
)

func find(t testing.TB, r *gittest.Repo) *git.Repo {
	t.Helper()
	repo, err := git.Find(r.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func open(t *testing.T, r *gittest.Repo) *git.Git {
	t.Helper()
	g, err := git.Open(find(t, r), r.Env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

func run(t *testing.T, g *git.Git, remote *git.Remote, command string) string {
	t.Helper()
	out, err := g.Run(t.Context(), git.Command{Args: strings.Fields(command), Remote: remote})
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func TestEveryKindOfCheckoutIsSeenAsGitSeesIt(t *testing.T) {
	for name, c := range map[string]struct{ init, script, dir string }{
		"subfolder":   {dir: "sub"},
		"packed refs": {script: "git checkout -qb feature/x; git pack-refs --all"},
		"detached":    {script: "git checkout -q --detach"},
		"sha256":      {init: "--object-format=sha256"},
		"worktree":    {script: "git worktree add -q -b other linked HEAD~", dir: "linked"},
		"submodule":   {script: `git submodule -q add "$PWD" module`, dir: "module"},
		"shallow":     {script: `git clone -q --depth 1 "file://$PWD" clone`, dir: "clone"},
		"partial":     {script: `git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" clone`, dir: "clone"},
		"split index": {script: "git update-index --split-index"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := gittest.New(t, c.init)
			top.Sh("mkdir sub; echo 1 > sub/a; commit; echo 2 > sub/a; commit\n" + c.script)
			r := top.At(c.dir)
			repo := find(t, r)
			r.Want("git rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir HEAD; git branch --show-current",
				strings.TrimSpace(strings.Join([]string{repo.WorkTree, repo.GitDir, repo.CommonDir, repo.Head, repo.Branch}, "\n")))
			g := open(t, r)
			r.Sh("echo new > new")
			for _, command := range []string{"status --porcelain", "log --format=%H", "for-each-ref"} {
				r.Want("git "+command, run(t, g, nil, command))
			}
		})
	}
}

func TestBeforeTheFirstCommitAndOutsideARepository(t *testing.T) {
	r := gittest.Folder(t)
	if _, err := git.Find(r.Dir); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("Find = %v", err)
	}
	repo, err := git.Init(r.Dir)
	if err != nil || repo.Branch != "main" || repo.Head != "" {
		t.Fatalf("Init = %+v, %v", repo, err)
	}
	for _, revision := range []string{"HEAD", "--all"} {
		if _, err := open(t, r).Resolve(t.Context(), revision); !errors.Is(err, git.ErrUnknownRevision) {
			t.Errorf("Resolve(%s) = %v", revision, err)
		}
	}
	r.Sh(`mkdir bin; printf '#!/bin/sh\n' > bin/git; chmod +x bin/git`)
	if _, err := git.Open(repo, r.Env.With("PATH", r.Path("bin")+":"+t.TempDir())); !errors.Is(err, git.ErrNotInstalled) {
		t.Errorf("a git inside the work tree gave %v", err)
	}
}

func TestNoCodeOfTheRepositoryOrItsSubmodulesRuns(t *testing.T) {
	r := gittest.New(t)
	r.Sh(`echo 1 > a; commit; git submodule -q add "$PWD" module; git config -f .gitmodules submodule.module.ignore none; commit`)
	canaries := []string{r.At("module").Trap(), r.Trap()}
	r.Sh("echo 2 > a; echo 2 > module/a")
	g := open(t, r)
	for _, command := range []string{"status", "diff", "diff HEAD", "log -p", "update-index -q --refresh", "update-ref refs/heads/x HEAD", "checkout -f --detach x"} {
		run(t, g, nil, command)
	}
	if _, err := g.WriteTree(t.Context(), nil); err != nil {
		t.Error(err)
	}
	if _, err := g.Output(t.Context(), "add", "-A"); err == nil {
		t.Error("git add, which enters submodules, was run")
	}
	for _, canary := range canaries {
		if ran, err := os.ReadFile(canary); err == nil {
			t.Errorf("this ran: %s", ran)
		}
	}
	r.Sh("git status; test -s " + canaries[0] + "; test -s " + canaries[1]) // plain git does spring the traps
}

func TestARepositoryOfAnotherUserWorks(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give files away")
	}
	r := gittest.New(t)
	r.Sh("echo 1 > a; commit; chown -R 4321 .")
	if got := run(t, open(t, r), nil, "ls-files"); got != "a" {
		t.Errorf("ls-files = %q", got)
	}
}

func TestWriteTreeEqualsAddAndLeavesTheIndexAlone(t *testing.T) {
	r := gittest.New(t)
	r.Sh(`mkdir folder linked; for f in edited gone run file folder/a linked/a forced.log; do echo 1 > $f; done; commit
		echo '*.log' > .gitignore; echo '*.txt text' > .gitattributes; echo local > .git/info/exclude
		echo 2 > edited; rm -r gone file folder linked; chmod +x run; mkdir file; ln -s file linked
		for f in file/a folder forced.log new.log local 'odd *name' skipped; do printf 'x\r\n' > "$f"; done; printf 'a\r\n' > crlf.txt`)
	index := r.Sh("cksum .git/index")
	tree, err := open(t, r).WriteTree(t.Context(), func(path string) bool { return path == "skipped" })
	if err != nil {
		t.Fatal(err)
	}
	r.Want("cksum .git/index", index)
	r.Want("rm skipped; git add -A; git write-tree", tree)
}

func TestTrackedAsksEachRepository(t *testing.T) {
	r := gittest.New(t)
	r.Sh(`touch .env; commit; git submodule -q add "$PWD" module; touch new.key module/new.key`)
	got, err := git.Tracked(t.Context(), r.Env, []string{r.Path(".env"), r.Path("new.key"), r.Path("module/.env"), r.Path("module/new.key"), gittest.Folder(t).Path("x")})
	if want := map[string]bool{r.Path(".env"): true, r.Path("module/.env"): true}; err != nil || !maps.Equal(got, want) {
		t.Errorf("Tracked = %v, %v", got, err)
	}
}

func TestTreeFSShowsTheCommitNotTheWorkTree(t *testing.T) {
	r := gittest.New(t)
	r.Sh("mkdir -p docs/deep; echo old > docs/deep/a.md; ln -s docs/deep/a.md link; commit; ln -s docs dir; ln -s loop loop; ln -s /etc/passwd abs; ln -s ../x up; commit; echo new > docs/deep/a.md")
	g := open(t, r)
	first, err := g.TreeFS(t.Context(), "HEAD~", nil)
	if err != nil {
		t.Fatal(err)
	}
	docs, _ := fs.Sub(first, "docs")
	if err := fstest.TestFS(docs, "deep/a.md"); err != nil {
		t.Error(err)
	}
	second, _ := g.TreeFS(t.Context(), "HEAD", nil)
	for name, want := range map[string]string{"link": "old\n", "dir/deep/a.md": "old\n", "loop": "", "abs": "", "up": "", "none": ""} {
		if data, err := fs.ReadFile(second, name); string(data) != want || errors.Is(err, fs.ErrNotExist) != (want == "") {
			t.Errorf("%s = %q, %v", name, data, err)
		}
	}
}

// serve offers a repository over HTTP to those who send the header.
func serve(t *testing.T, r *gittest.Repo) *git.Remote {
	r.Sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true; git config http.receivepack true")
	backend := &cgi.Handler{Path: r.Sh("git --exec-path") + "/git-http-backend", Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + r.Dir}, Stderr: io.Discard}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer dummy-token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	return &git.Remote{URL: server.URL + "/.git", Header: "Authorization: Bearer dummy-token"}
}

func TestFetchAndPushKeepAClonesKindAndNoToken(t *testing.T) {
	for _, c := range []struct{ clone, fetch, shallow string }{
		{"", "", "false"}, {"--depth 1", "--depth 1", "true"}, {"--depth 1", "--unshallow", "false"}, {"--filter=blob:none", "", "false"},
	} {
		t.Run(c.clone+c.fetch, func(t *testing.T) {
			t.Parallel()
			origin := gittest.New(t)
			r := gittest.Folder(t)
			remote := serve(t, origin)
			origin.Sh("echo 1 > a; commit; echo 2 > a; commit")
			r.Sh("git clone -q " + c.clone + " file://" + origin.Dir + " .; git config url.http://rewritten.invalid/.insteadOf http://")
			origin.Sh("echo 3 > a; commit; echo 4 > a; commit")
			g := open(t, r)
			run(t, g, remote, "fetch "+c.fetch+" origin main")
			run(t, g, remote, "checkout --detach FETCH_HEAD")
			r.Want("cat a; git rev-parse --is-shallow-repository; git fsck --no-dangling", "4\n"+c.shallow)
			head := r.Sh("echo 5 > a; commit; git rev-parse HEAD")
			run(t, g, remote, "push origin HEAD:refs/heads/pushed")
			origin.Want("git rev-parse pushed", head)
			r.Want("grep -rl dummy-token .git || true", "")
			if _, err := g.Output(t.Context(), "ls-remote", origin.Dir); err == nil {
				t.Error("a command without a Remote reached one")
			}
		})
	}
}

func TestGitAndItsTransportEndWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		<-req.Context().Done()
		close(hungUp)
	}))
	defer server.Close()
	_, err := open(t, gittest.New(t)).Run(ctx, git.Command{Args: []string{"fetch", "origin"}, Remote: &git.Remote{URL: server.URL}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("fetch = %v", err)
	}
	<-hungUp
}

func TestSettingsAgreeWithGit(t *testing.T) {
	r := gittest.New(t)
	text := "\ufeff# note\r\n[Core]\r\n\tAutoCRLF = input ; why\r\n\r\n[remote \"Up\"] url = \"https://example.com/a#b\"\r\n[a]\r\nb = c\\\\d"
	if err := os.WriteFile(r.Path(".git/config"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := find(t, r).Settings()
	for _, key := range []string{"core.autocrlf", "remote.Up.url", "a.b"} {
		r.Want("git config -f .git/config "+key, settings[key])
	}
}

func TestIndexAgreesWithGitInEveryVersion(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		r := gittest.New(t, "--object-format="+format)
		r.Sh("long=" + strings.Repeat("d", 200) + "; mkdir $long; for f in a ab abcdefgh $long/x $long/y z; do echo $f > $f; done; commit; touch new")
		for _, script := range []string{"git update-index --index-version 2", "git add -N new", "git update-index --index-version 4"} {
			r.Sh(script)
			var lines []string
			for _, e := range find(t, r).Index() {
				lines = append(lines, hex.EncodeToString([]byte(e.Object))+" 0\t"+e.Path)
			}
			r.Want("git ls-files --stage | cut -c8-", strings.Join(lines, "\n"))
		}
	}
}

func FuzzIndex(f *testing.F) {
	r := gittest.New(f)
	for _, version := range []string{"2", "4"} {
		r.Sh("touch a ab; git add .; git update-index --index-version " + version)
		data, _ := os.ReadFile(r.Path(".git/index"))
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		repo := &git.Repo{GitDir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(repo.GitDir, "index"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(repo.Index(), func(e git.IndexEntry) bool { return e.Path == "" || len(e.Object) != 20 }) {
			t.Error("an entry is incomplete")
		}
	})
}

func BenchmarkFind(b *testing.B) {
	r := gittest.New(b)
	r.Sh("commit")
	for b.Loop() {
		find(b, r)
	}
}
