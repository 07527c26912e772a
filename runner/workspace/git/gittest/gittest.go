// Package gittest makes repositories for tests with plain git, as a user would.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A Repo is a folder that lasts as long as its test.
type Repo struct {
	Dir string
	// Env has a PATH and an empty home folder.
	Env env.List
	t   testing.TB
}

// Folder makes an empty folder that is no repository.
func Folder(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path := os.Getenv("PATH") //nolint:forbidigo // Only tests use this package.
	return &Repo{Dir: dir, Env: env.List{"PATH=" + path, "HOME=" + t.TempDir()}, t: t}
}

// New makes a repository on the branch main, with no commit. The options go to git init.
func New(t testing.TB, options ...string) *Repo {
	t.Helper()
	r := Folder(t)
	r.Sh("git init -q -b main " + strings.Join(options, " "))
	return r
}

// At is the same user in another folder, given relative to Dir.
func (r *Repo) At(rel string) *Repo { return &Repo{Dir: r.Path(rel), Env: r.Env, t: r.t} }

// Path makes a name absolute.
func (r *Repo) Path(rel string) string { return filepath.Join(r.Dir, rel) }

// Sh runs a script in Dir, which must succeed, and returns its trimmed output.
// In it, "commit" commits every file.
func (r *Repo) Sh(script string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "bash", "-ec", "umask 022; commit() { git add -A; git commit -q --allow-empty -m change; }\n"+script)
	cmd.Dir = r.Dir
	cmd.Env = append(r.Env.With("GIT_CONFIG_NOSYSTEM", "1"),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always", "GIT_CONFIG_KEY_1=gc.auto", "GIT_CONFIG_VALUE_1=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Want requires a script's output.
func (r *Repo) Want(script, want string) {
	r.t.Helper()
	if got := r.Sh(script); got != want {
		r.t.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

// Trap sets hooks and settings that each run a program, and returns the file
// that the program creates.
func (r *Repo) Trap() (canary string) {
	r.t.Helper()
	dir := r.t.TempDir()
	r.Sh(`trap='` + dir + `/trap'; gitdir=$(git rev-parse --git-common-dir)
		printf '#!/bin/sh\necho "$0 $*" >> %s\n' '` + dir + `/canary' > "$trap"; chmod +x "$trap"
		mkdir -p "$gitdir/hooks" "$gitdir/info"
		for hook in post-checkout post-index-change reference-transaction pre-push pre-auto-gc; do cp "$trap" "$gitdir/hooks/$hook"; done
		echo '* filter=trap diff=trap' > "$gitdir/info/attributes"
		echo '* filter=trap diff=trap' > .gitattributes
		git config extensions.worktreeConfig true
		for key in filter.trap.clean filter.trap.smudge diff.trap.textconv diff.external core.fsmonitor core.alternateRefsCommand gpg.program; do
			git config "$key" "$trap"; git config --worktree "$key" "$trap"; git config --global "$key" "$trap"
		done`)
	return filepath.Join(dir, "canary")
}
