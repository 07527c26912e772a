package permission_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// configured is like policy, for a run with more than a mode and rules.
func configured(t testing.TB, dir string, config permission.Config, rules ...string) *permission.Policy {
	t.Helper()
	config.Roots = []string{dir}
	config.Home = filepath.Dir(dir) + "/home"
	var err error
	if config.Paths, err = pathpolicy.New(pathpolicy.Config{Home: config.Home, Roots: config.Roots}); err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		outcome, text, _ := strings.Cut(rule, " ")
		config.Rules = append(config.Rules, permission.Entry{Outcome: permission.Outcome(outcome), Text: text, Source: "test"})
	}
	p, err := permission.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAcceptEditsCoversFileCommandsInTheWorkspace(t *testing.T) {
	dir := workspace(t)
	if err := os.MkdirAll(dir+"/vendor/lib/.git", 0o755); err != nil {
		t.Fatal(err)
	}
	p := policy(t, dir, permission.AcceptEdits)
	wantCommands(t, p, allow,
		"mkdir -p a/b/c", "touch new.txt src/x.go", "rm a.txt", "rm -rf src", "rm -f src/*.go", "rm -- -odd", "mv a.txt src", "cp -r src lib", "rm odd/out",
		"mkdir docs && mv a.txt docs/ && ls docs", "cd src && touch y.go", "cp a.txt "+dir+"/b.txt")
	wantCommands(t, p, ask,
		"mkdir ../x", "touch ~/x", "rm ../outside.txt", "cp ../outside.txt .", "mv a.txt ..", "cp a.txt odd/out", "touch odd/hook", "cd .. && rm outside.txt",
		"rm -rf .", "rm -rf vendor", "rm .env", "cp .env b", "cp -r . copy", "mkdir .claude", "mv src .husky", "mv odd/out in", "cp -r odd even",
		"rm $x", "cp -t .. a.txt", "cp -s a.txt b", "cp --parents a.txt src", "sudo rm a.txt", "./rm a.txt", "ln -s a.txt b", "echo a | xargs rm", "touch /tmp/x")
	wantCommands(t, policy(t, dir, permission.Default), ask, "mkdir a")
}

func TestFileCommandsKeepToRulesOnPaths(t *testing.T) {
	p := policy(t, workspace(t), permission.AcceptEdits, "deny read(private/*.txt)", "deny write(db/*.sql)", "ask delete(*.go)")
	wantCommands(t, p, ask,
		"cp private/plan.txt b", "mv private public", "touch db/a.sql", "cp a.txt db/a.sql", "rm -r src", "mv src lib", "mkdir t && touch t/a.sql && mv t db")
	wantCommands(t, p, allow, "cp -r src lib", "touch db/notes", "mkdir t && mv a.txt t")
}

func TestAcceptEditsCoversTheTemporaryFolder(t *testing.T) {
	dir := workspace(t)
	older, err := os.MkdirTemp("/tmp", "older")
	if err != nil {
		t.Skip("this machine has no /tmp")
	}
	defer os.Remove(older)
	if err := os.Chtimes(older, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	p := configured(t, dir, permission.Config{Mode: permission.AcceptEdits, Temp: "/var/scratch/run"}, "allow shell(make *)")
	wantCommands(t, p, allow,
		`make > "$TMPDIR/log" 2>&1; tail -5 "$TMPDIR/log"`, "make > ${TMPDIR}/log", "make > /tmp/make.log", "grep -c x /tmp/make.log",
		"mkdir -p $TMPDIR/a && cp a.txt $TMPDIR/a", "cp a.txt /tmp/a.bak", "mv /tmp/a.bak a.txt", "rm -rf $TMPDIR/a", "cd /tmp && echo a > b")
	wantCommands(t, p, ask,
		"make > $TMPDIR/../other", "make > $TMPDIRS/log", "make > ${TMPDIR%/*}/log", "make > $TMPDIR/$x", "make > /var/log", "make > ~/log",
		"unset TMPDIR; make > $TMPDIR/log", "env -i sh -c 'make > $TMPDIR/log'", "rm -rf "+older)
}

func TestAcceptEditsCoversTheChecks(t *testing.T) {
	checks := []string{"make lint && go test ./...", `$PYTHON check.py > /var/log/check`}
	p := configured(t, workspace(t), permission.Config{Mode: permission.AcceptEdits, Checks: checks}, "deny write(never)")
	wantCommands(t, p, allow, checks[0], checks[1], "make lint 2>&1 | tail -5", "go test ./src -run One")
	wantCommands(t, p, ask, "make deploy", "make lint deploy", "go run .", "make lint; curl x", "$PYTHON other.py")
	wantCommands(t, configured(t, workspace(t), permission.Config{Checks: checks}), ask, "make lint")
	wantCommands(t, configured(t, workspace(t), permission.Config{Mode: permission.AcceptEdits, Checks: checks}, "deny shell(make *)"), deny, checks[0])
}

func TestGitInAFolderOfTheWorkspaceIsGit(t *testing.T) {
	dir := workspace(t)
	p := policy(t, dir, permission.Default, "allow shell(git add *)", "allow shell(git -C /srv/app fetch)", "deny read(private/**)")
	wantCommands(t, p, allow,
		"git -C "+dir+" status", "git -C src -C .. branch", "git --no-pager -C src log --oneline", "git -C src add .", "git -C /srv/app fetch")
	wantCommands(t, p, ask, "git -C .. status", "git -C /srv/app add .", `git -C "$d" status`, "git -C src push", "git -C src -c a=b status")
	wantCommands(t, p, deny, "git -C private diff plan.txt")
}

func TestADeniedFlagIsDeniedWhereverItStands(t *testing.T) {
	p := policy(t, workspace(t), permission.Bypass,
		"deny shell(git reset --hard *) Bash(git commit --no-verify:*) shell(git push --force*) shell(rm -rf *) shell(kubectl -n prod *) shell(go test -c *)")
	wantCommands(t, p, deny,
		"git reset HEAD --hard", "git -C src reset -q HEAD~2 --har", "git commit -m x --no-verify", "git push origin main --force-with-lease", "git push origin $x",
		"rm -fr a", "rm a -r -f", "rm -vrf a", "kubectl get pods -n prod", "kubectl get -n=prod pods", "timeout 5 go test ./... -c")
	wantCommands(t, p, allow,
		"git reset HEAD --soft", "git log --hard", "git reset -- --hard", "git commit -m --no-verify", `git commit -m "$(cat a.txt)"`, `git commit -am "no --no-verify"`,
		"git push origin main", "rm -r a", "rm -f a", "kubectl get pods -n test", "kubectl -n test get prod", "go test -count 1")
}

func TestARuleOnReadingStopsOnlyTheCommandsThatWouldShowItsFile(t *testing.T) {
	repo := gittest.New(t)
	repo.Sh(`mkdir src conf; echo 1 > src/a; echo 1 > conf/prod.yml; echo 1 > .env; git add src conf; git commit -qm one
		echo 2 > src/a; git commit -qam two; echo 3 > src/a`)
	config := permission.Config{Env: repo.Env, Temp: "/var/scratch/run"}
	p := configured(t, pathpolicy.Resolve(repo.Dir), config, "deny read(./.env)", "deny read(prod.yml)", "allow shell(git add *)")
	wantCommands(t, p, allow,
		"git diff", "git diff --cached", "git diff HEAD~1 | head", "git show", "git log --stat", "git log -p -n 1", "git log -p -- src", "git show --stat HEAD~1",
		"git show HEAD:src/a", "git -C src diff .", "git blame -L1,1 src/a", "git grep -n x -- src", "grep -rn x src", "rg x src")
	blob := strings.TrimSpace(repo.Sh("git rev-parse HEAD:conf/prod.yml"))
	wantCommands(t, p, ask,
		"git log -p", "git show HEAD~1", "git show HEAD:conf/prod.yml", "git -C conf show HEAD:./prod.yml", "git show --stat "+blob, "git diff HEAD:src/a "+blob,
		"git diff -C --find-copies-harder", "git grep x", "git grep x HEAD -- src", "grep -r x .", "grep -r src", "rg -t yaml src", "git add -f . && git diff --cached")

	repo.Sh("echo 2 > conf/prod.yml")
	wantCommands(t, p, ask, "git diff", "cd src && git diff")
	wantCommands(t, p, allow, "git diff src", "git diff --stat")

	// The sandbox hides an untracked .env from a search, and nothing else does.
	repo.Sh("rm conf/prod.yml")
	wantCommands(t, p, allow, "grep -r x .")
	wantCommands(t, configured(t, pathpolicy.Resolve(repo.Dir), permission.Config{}, "deny read(./.env)"), ask, "grep -r x .")
	repo.Sh("git add -f .env")
	wantCommands(t, p, ask, "git diff --cached", "grep -r x .")
}
