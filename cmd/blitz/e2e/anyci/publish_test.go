package anyci_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// A clone is a checkout that knows its forge only by the remote origin, a server's address and a token.
type clone struct {
	*blitztest.Project
	forge *forgetest.Forge
}

func newClone(t *testing.T, kind forgetest.Kind, more files) clone {
	all := files{"sum.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "old.txt": "old\n", ".gitignore": "*.log\n"}
	for name, content := range more {
		all[name] = content
	}
	c := clone{blitztest.New(t, nil), forgetest.New(t, kind, all)}
	c.Git("clone", "--quiet", "--depth=1", "file://"+c.forge.Path(), ".")
	c.Git("remote", "set-url", "origin", c.forge.URL+"/"+forgetest.Repository+".git")
	server := "GITHUB_SERVER_URL"
	token := "GITHUB_TOKEN"
	if kind == forgetest.GitLab {
		server = "CI_SERVER_URL"
		token = "BLITZ_GITLAB_TOKEN"
	}
	c.Setenv(server, c.forge.URL)
	c.Setenv(token, forgetest.Token)
	c.Setenv("TMPDIR", t.TempDir())
	return c
}

func onBoth(t *testing.T, test func(t *testing.T, c clone)) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, kind forgetest.Kind) { test(t, newClone(t, kind, nil)) })
}

func onGitHub(t *testing.T, more files) clone {
	t.Parallel()
	return newClone(t, forgetest.GitHub, more)
}

// work runs a session that makes one call.
func (c clone) work(call blitztest.Reply, flags ...string) *blitztest.Output {
	c.Script(call, say("Tidied, @everyone."))
	return c.Exec(slices.Concat([]string{"--permission-mode", "accept-edits", "--allow", "shell(*)"}, flags, []string{"Tidy up."})...)
}

func (c clone) publish(flags ...string) *blitztest.Output {
	out := c.Run(append([]string{"publish"}, flags...)...)
	c.forge.Do(func() {}) // orders the fake's writes before the test's reads
	return out
}

func (c clone) reset() {
	c.Git("reset", "--quiet", "--hard")
	c.Git("clean", "--quiet", "-fdx")
}

func (c clone) changed(branch string) string {
	return c.forge.Git("diff", "--no-renames", "--name-status", "main", branch)
}

func (c clone) branches() string {
	return c.forge.Git("for-each-ref", "--format=%(refname:short)", "refs/heads")
}

type published struct {
	Status, Branch, Base, Patch string
	URL                         string `json:"pull_request_url"`
	Draft                       bool
}

func TestOnlyTheSessionsChangesArePublished(t *testing.T) {
	onBoth(t, func(t *testing.T, c clone) {
		c.Write("unpushed.txt", "mine\n")
		c.Commit()
		c.Write("sum.txt", "mine\n2\n3\n4\n5\n6\n7\n8\n9\n")
		c.Write("scratch.txt", "mine\n")
		c.work(shell(`echo 10 >> sum.txt; rm old.txt; mkdir old.txt; printf '\0\1' > 'old.txt/é b'; echo : > run; chmod +x run; ln -s run link; echo x >> scratch.txt`)).Want(streamio.Success)
		c.Write("after.txt", "mine\n")
		c.forge.Commit("main", files{"moved.txt": "theirs\n"})
		before := c.Git("status", "--porcelain") + c.Git("for-each-ref")

		out := c.publish().WantCode(0)
		pull := c.forge.Threads[0]
		contains(t, out.Stdout, c.forge.URL)
		contains(t, out.Stderr, "`scratch.txt` was left out")
		blitztest.Equal(t, "the change", c.changed(pull.Branch), "A\tlink\nD\told.txt\nA\t\"old.txt/\\303\\251 b\"\nA\trun\nM\tsum.txt")
		blitztest.Equal(t, "sum.txt", c.forge.Git("show", pull.Branch+":sum.txt"), "1\n2\n3\n4\n5\n6\n7\n8\n9\n10")
		contains(t, c.forge.Git("ls-tree", pull.Branch), "120000 blob", "100755 blob")
		blitztest.Equal(t, "the request", []any{pull.Title, pull.Base, pull.Draft, len(c.forge.Acted)}, []any{"Tidy up.", "main", false, 0})
		contains(t, pull.Body, "Tidied")
		blitztest.Equal(t, "the checkout", c.Git("status", "--porcelain")+c.Git("for-each-ref"), before)
	})
}

func TestLaterRunsUpdateTheBranchButKeepPeoplesWork(t *testing.T) {
	onBoth(t, func(t *testing.T, c clone) {
		run := func(file string) *blitztest.Output {
			c.reset()
			c.work(blitztest.Write(file, "new\n")).Want(streamio.Success)
			return c.publish("--json")
		}
		branch := decode[published](t, run("first.txt").WantCode(0).Stdout).Branch
		first := c.forge.Tip(branch)
		run("first.txt").WantCode(0)
		blitztest.Equal(t, "the tip after the same change", c.forge.Tip(branch), first)
		run("second.txt").WantCode(0)
		blitztest.Equal(t, "the change", c.changed(branch), "A\tsecond.txt")
		blitztest.Equal(t, "the parent", c.forge.Git("rev-parse", branch+"^"), first)
		blitztest.Equal(t, "requests", len(c.forge.Threads), 1)

		theirs := c.forge.Commit(branch, files{"theirs.txt": "theirs\n"})
		refused := decode[published](t, run("third.txt").WantCode(1).Stdout)
		blitztest.Equal(t, "the tip", c.forge.Tip(branch), theirs)
		contains(t, c.Read(refused.Patch), "third.txt")
	})
}

func TestAFailedSessionIsOnlyADraftOnItsOwnBranch(t *testing.T) {
	onBoth(t, func(t *testing.T, c clone) {
		c.work(blitztest.Write("good.txt", "good\n"), "--name", "tidy").Want(streamio.Success)
		c.publish("tidy").WantCode(0)
		good := c.forge.Tip("blitz/tidy")
		c.reset()
		c.work(blitztest.Write("half.txt", "half\n"), "--name", "tidy", "--max-turns", "1").Want(streamio.MaxTurns)
		// An answer does not finish the work.
		c.Script(say("I was stopped."))
		c.Exec("--continue", "What happened?").Want(streamio.Success)
		for range 2 {
			got := decode[published](t, c.publish("--json").WantCode(0).Stdout)
			blitztest.Equal(t, "draft", got.Draft && strings.HasPrefix(got.Branch, "blitz/tidy-draft-"), true)
		}
		blitztest.Equal(t, "requests", len(c.forge.Threads), 2)
		blitztest.Equal(t, "drafts", []bool{c.forge.Threads[0].Draft, c.forge.Threads[1].Draft}, []bool{false, true})
		contains(t, c.forge.Threads[1].Body, "draft because", "max_turns")
		blitztest.Equal(t, "the finished work", c.forge.Tip("blitz/tidy"), good)
	})
}

func TestPublishRefusesWhatTheForgeJobRefuses(t *testing.T) {
	c := onGitHub(t, nil)
	c.Setenv("DEPLOY_TOKEN", secretValue)
	for _, test := range []struct {
		command, says string
		flags         []string
	}{
		{`echo "$DEPLOY_TOKEN" > copy.txt`, "holds a secret", nil},
		{"cp .env copy.txt", "holds a secret", nil},
		{"seq 1000 > big.txt", "max-patch-bytes is 1000", []string{"--max-patch-bytes", "1000"}},
		{"mkdir -p ci; echo x > ci/Jenkinsfile", "controls pipelines", nil},
	} {
		c.reset()
		c.Write(".env", "PASSWORD=exposed-0123456789\n")
		c.work(shell(test.command), "--pass-env", "DEPLOY_TOKEN", "--expose", ".env").Want(streamio.Success)
		out := c.publish(append(test.flags, "--json")...).WantCode(4)
		contains(t, out.Stderr, test.says)
		lacks(t, out.Stdout+c.Read(decode[published](t, out.Stdout).Patch), secretValue, "exposed-0123456789")
	}
	contains(t, c.publish("--allow-paths", "ci/*", "--dry-run").WantCode(0).Stderr, "Nothing was pushed")
	contains(t, c.publish("--allow-paths", "ci/*", "--branch", "main").WantCode(2).Stderr, "only proposes")
	contains(t, c.publish("--base", "missing").WantCode(2).Stderr, `no branch "missing"`)
	blitztest.Equal(t, "branches", c.branches(), "main")
	c.forge.RefusePulls = true
	contains(t, c.publish("--allow-paths", "ci/*", "--branch", "bot/ci").WantCode(0).Stderr, "/compare/main...bot/ci", "Allow GitHub Actions")
}

func TestAChangeIsNotPublishedUncheckedWhenTheSessionsSecretsAreGone(t *testing.T) {
	c := onGitHub(t, nil)
	c.Write(".env", "PASSWORD=exposed-0123456789\n")
	c.Setenv("PLAIN", "passed-0123456789")
	c.work(shell("cp .env copy.txt"), "--pass-env", "PLAIN", "--expose", ".env").Want(streamio.Success)
	c.Git("clean", "-fxq", ".env")
	contains(t, c.publish().WantCode(2).Stderr, ".env, which is gone", "--expose")
	moved := c.Write(c.Home+"/moved", "PASSWORD=exposed-0123456789\n")
	contains(t, c.publish("--expose", moved).WantCode(4).Stderr, "holds a secret")
	c.Env = c.Env.Without("PLAIN")
	contains(t, c.publish().WantCode(2).Stderr, "PLAIN, which is not set")
	blitztest.Equal(t, "branches", c.branches(), "main")
}

func TestNothingToPublishIsASuccessThatNeedsNoToken(t *testing.T) {
	c := onGitHub(t, nil)
	contains(t, c.publish().WantCode(2).Stderr, "session")
	c.work(blitztest.Write("debug.log", "ignored\n")).Want(streamio.Success)
	contains(t, c.publish().WantCode(0).Stderr, "git ignores it", "changed nothing")
	c.Env = c.Env.Without("GITHUB_TOKEN")
	c.work(shell("true")).Want(streamio.Success)
	contains(t, c.publish().WantCode(0).Stderr, "changed nothing")
	c.work(blitztest.Write("a.txt", "a\n")).Want(streamio.Success)
	contains(t, c.publish().WantCode(2).Stderr, "GITHUB_TOKEN")
	blitztest.Equal(t, "branches", c.branches(), "main")
}

func TestAChangeThatNoLongerAppliesIsNotPublishedInPart(t *testing.T) {
	c := onGitHub(t, nil)
	c.work(shell("echo mine > old.txt; echo new > new.txt")).Want(streamio.Success)
	c.forge.Commit("main", files{"old.txt": "theirs\n"})
	contains(t, c.publish().WantCode(1).Stderr, "do not apply to main", "old.txt")
	blitztest.Equal(t, "branches", c.branches(), "main")
}

func TestLineEndingsAreStoredAsGitWouldStoreThem(t *testing.T) {
	c := onGitHub(t, files{".gitattributes": "*.bat text eol=crlf\n", "sub/a.bat": "one\ntwo\n", "sub/dos.txt": "one\r\n"})
	c.work(shell(`printf 'three\r\n' | tee -a a.bat dos.txt new.bat`), "--dir", "sub").Want(streamio.Success)
	c.publish("--dir", "sub", "--branch", "dos").WantCode(0)
	c.Git("add", "--all")
	blitztest.Equal(t, "the tree", c.forge.Git("rev-parse", "dos^{tree}"), c.Git("write-tree"))
}

func TestAWorktreesSessionAndAnSSHRemoteWork(t *testing.T) {
	c := onGitHub(t, nil)
	c.Git("remote", "set-url", "origin", "git@127.0.0.1:"+forgetest.Repository+".git")
	c.work(shell("echo a > a.txt"), "--name", "aside", "--worktree=aside").Want(streamio.Success)
	c.publish("aside", "--title", "Add a").WantCode(0)
	blitztest.Equal(t, "the change", c.changed("blitz/aside"), "A\ta.txt")
	blitztest.Equal(t, "the title", c.forge.Threads[0].Title, "Add a")
}

func TestADetachedCheckoutProposesForThePipelinesBranch(t *testing.T) {
	c := onGitHub(t, nil)
	c.forge.Commit("release", files{"version.txt": "1\n"})
	c.Git("checkout", "--quiet", "--detach")
	c.Setenv("BRANCH_NAME", "release")
	c.work(blitztest.Write("a.txt", "a\n")).Want(streamio.Success)
	c.publish().WantCode(0)
	blitztest.Equal(t, "the base", c.forge.Threads[0].Base, "release")
}

func TestARemoteAloneGetsNoToken(t *testing.T) {
	c := onGitHub(t, nil)
	c.Env = c.Env.Without("GITHUB_SERVER_URL")
	c.work(blitztest.Write("a.txt", "a\n")).Want(streamio.Success)
	contains(t, c.publish().WantCode(2).Stderr, "GITHUB_SERVER_URL")
	blitztest.Equal(t, "calls", len(c.forge.Calls), 0)
}

func TestARunningSessionIsRefusedAndAKilledOneIsADraft(t *testing.T) {
	c := onGitHub(t, nil)
	c.Script(blitztest.Write("a.txt", "a\n"), shell("touch b.txt"))
	live := c.Drive("--allow", "write(a.txt)", "--name", "live")
	live.Send(&streamio.User{Text: "Work."})
	blitztest.Next[*streamio.ApprovalRequest](live)
	contains(t, c.publish("live").WantCode(2).Stderr, "still running")
	live.Signal(syscall.SIGKILL)
	live.Wait()
	for range 2 {
		contains(t, c.publish("live").WantCode(0).Stderr, "as a draft", "killed")
	}
	blitztest.Equal(t, "requests", len(c.forge.Threads), 1)
	draft := c.forge.Threads[0]
	blitztest.Equal(t, "draft", draft.Draft, true)
	blitztest.Equal(t, "files", c.forge.Git("diff", "--name-only", "main", draft.Branch), "a.txt")
}
