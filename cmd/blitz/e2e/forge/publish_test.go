package forge_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnIssueBecomesAVerifiedPullRequest(t *testing.T) {
	onBoth(t, files{"lock.txt": numbered(1, 30)}, func(t *testing.T, w *world) {
		w.project.Setenv("INPUT_BUILT_IN_IDENTITY", "true")
		w.set("setup", "echo cache > deps.txt\r\necho setup >> lock.txt\r\n", "verify", "date +%N > report.txt\nsh check.sh")
		issue := w.Issue(stranger, "The sum is wrong", "")
		edit := modeltest.Use("edit_file", args{"path": "lock.txt", "old_string": "line 2\n", "new_string": "agent\n"})
		j := w.run(w.Ask(issue, writer, "@blitz fix it"), fix(), edit, describe("Fix the sum", "It was short."), say("Done.")).want("success")
		contains(t, j.prompt(), "exited with 1 before you started")

		pull := w.proposed()
		blitztest.Equal(t, "title", pull.Title, "Fix the sum")
		blitztest.Equal(t, "draft", pull.Draft, false)
		blitztest.Equal(t, "base", pull.Base, "main")
		blitztest.Equal(t, "branch", j.outputs["branch"], pull.Branch)
		contains(t, pull.Body, "It was short.", "Closes #1")
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", pull.Branch), "lock.txt\nsum.txt")
		blitztest.Equal(t, "lock.txt", w.file(pull.Branch, "lock.txt")+"\n", "line 1\nagent\n"+numbered(3, 30))
		contains(t, w.status(issue), j.outputs["pull-request-url"], "`sum.txt`", "not published: `report.txt`", "failed (exit code 1) before the agent started, and passed with its change")
		if w.Kind == forgetest.GitHub {
			contains(t, j.Stdout, "::notice::What a workflow's own token pushes starts no CI")
			lacks(t, w.status(issue), "starts no CI")
			contains(t, j.summary, "Blitz finished.", j.outputs["pull-request-url"])
		}
	})
}

func TestAQuestionNeedsNoPassingVerify(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("verify", "sh check.sh")
		issue := w.Issue(writer, "Why?", "")
		w.run(w.Ask(issue, writer, "@blitz why?"), say("Because.")).want("success")
		contains(t, w.status(issue), "failed (exit code 1) before the agent started.")
	})
}

func TestSetupHasTheNetworkAndItsDownloadsLast(t *testing.T) {
	onBoth(t, files{".gitignore": "deps/\n"}, func(t *testing.T, w *world) {
		registry := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.Write([]byte("A PACKAGE\n")) }))
		defer registry.Close()
		address := strings.Replace(registry.Listener.Addr().String(), ":", "/", 1)
		w.set("prompt", "Look.", "setup", "mkdir deps; exec 3<>/dev/tcp/"+address+`; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3 > deps/package`)
		j := w.run(w.Scheduled(), shell("cat deps/package"), say("Seen.")).want("success")
		contains(t, j.requests[1].Newest(), "A PACKAGE")
	})
}

func TestAFailedSetupSpendsNothing(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("setup", "echo no such package\nfalse\ntrue")
		issue := w.Issue(writer, "Broken", "")
		w.run(w.Ask(issue, writer, "@blitz fix")).want("error")
		contains(t, w.status(issue), "setup failed", "no such package")
	})
}

func TestTheTimeoutCoversSetup(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("prompt", "Look.", "setup", "sleep 600", "timeout", "1")
	contains(t, w.run(w.Scheduled()).want("timeout").summary, "before the agent could start")
}

func TestOddBranchNamesWorkInEveryKindOfClone(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, kind forgetest.Kind) {
		for flag, branch := range map[string]string{
			"--depth=1":          "-x/$(touch${IFS}pwned);`id`'\"&|>",
			"--no-tags":          "fix/#1+%2F,é@x",
			"--filter=blob:none": "refs/heads/main",
		} {
			w := newWorld(t, kind, nil, flag)
			pull := w.Pull(writer, branch, files{"a.txt": "a\n"})
			w.Commit("main", files{"later.txt": "later\n"})
			head := w.Tip(branch)
			w.set("prompt", "Fix it.")
			w.run(w.Pushed(pull, writer), fix(), say("Fixed.")).want("success")
			blitztest.Equal(t, "the new commit's parent", w.Git("rev-parse", w.Tip(branch)+"^"), head)
			blitztest.Equal(t, "a shell read the name", w.project.Exists("pwned"), false)
			if flag != "--depth=1" {
				blitztest.Equal(t, "shallow", w.project.Git("rev-parse", "--is-shallow-repository"), "false")
			}
			w.project.Git("fsck", "--connectivity-only")
		}
	})
}

const everyKindOfChange = `printf '\0\1\377' > logo.bin; ln -s sum.txt link; chmod +x check.sh; rm -r gone.txt dir; echo file > dir; ` +
	`printf 'a\r\nb' > 'é "x".txt'; : > empty; mkdir -p deep/er; mv moved.txt deep/er/`

func everyKindOfFile() files {
	return files{"gone.txt": "gone\n", "dir/inner.txt": "inner\n", "moved.txt": numbered(1, 9)}
}

func (w *world) wantSameTree(branch string) {
	w.t.Helper()
	w.project.Git("add", "--all", "--", ".", ":!blitz-artifacts")
	blitztest.Equal(w.t, "the remote's tree", w.Git("rev-parse", w.Tip(branch)+"^{tree}"), w.project.Git("write-tree"))
	contains(w.t, w.Git("ls-tree", w.Tip(branch)), "120000 blob", "100755 blob", "logo.bin")
}

func TestTheRemoteTreeEqualsTheLocalOne(t *testing.T) {
	onBoth(t, everyKindOfFile(), func(t *testing.T, w *world) {
		w.set("prompt", "Tidy up.")
		w.wantSameTree(w.run(w.Scheduled(), shell(everyKindOfChange), say("Done.")).want("success").outputs["branch"])
	})
}

func TestSignedCommitsKeepLinksBinariesModesAndDeletions(t *testing.T) {
	w := on(t, forgetest.GitHub, everyKindOfFile())
	w.RefusePushes("Commits must have verified signatures.")
	w.set("signed-commits", "TRUE")
	pull := w.Pull(writer, "feature/#1", files{"a.txt": "a\n"})
	w.run(w.Ask(pull, writer, "@blitz tidy"), shell(everyKindOfChange), say("Done.")).want("success")
	w.wantSameTree(pull.Branch)
	w.run(w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz fix"), fix(), say("Done.")).want("success")
	contains(t, w.file(w.proposed().Branch, "sum.txt"), "fixed")
}

func TestABranchThatMovedIsNeverOverwritten(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		var theirs string
		askWhile := func(move func()) *job {
			w.before = func(reply int) {
				if reply == 1 {
					w.Do(func() { move(); theirs = w.Tip("feature") })
				}
			}
			return w.run(w.Ask(pull, writer, "@blitz fix"), fix(), say("Fixed."))
		}
		j := askWhile(func() { w.Push(pull, files{"sum.txt": "one\ntwo\nthree\nfour\n", "mistake.txt": "x"}) }).want("error")
		blitztest.Equal(t, "the branch", w.Tip("feature"), theirs)
		contains(t, w.status(pull), "feature moved", "conflicts", "+fixed")
		contains(t, w.project.Read(j.outputs["patch"]), "+fixed")

		// Even a plain push would bring back the commit that this takes away.
		w.Push(pull, files{"secret.txt": "x"})
		askWhile(func() { w.Git("update-ref", "refs/heads/feature", "feature^") }).want("success")
		blitztest.Equal(t, "the new commit's parents", w.Git("log", "-1", "--format=%P", "feature"), theirs)
		blitztest.Equal(t, "its files", w.Git("diff", "--name-only", theirs, "feature"), "sum.txt")
	})
}

func TestARefusedPushKeepsThePatchAndFails(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.RefusePushes("The branch is protected.")
		issue := w.Issue(writer, "Broken", "")
		j := w.run(w.Ask(issue, writer, "@blitz fix"), fix(), say("Fixed.")).want("error")
		contains(t, w.status(issue), "The branch is protected.", "+fixed")
		contains(t, w.project.Read(j.outputs["patch"]), "+fixed")
		blitztest.Equal(t, "branch", j.outputs["branch"], "")
	})
}

func TestARefusedPullRequestLeavesTheBranchAndALink(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.RefusePulls = true
		issue := w.Issue(writer, "Broken", "")
		j := w.run(w.Ask(issue, writer, "@blitz fix"), fix(), say("Fixed.")).want("success")
		contains(t, w.file(j.outputs["branch"], "sum.txt"), "fixed")
		contains(t, w.status(issue), "Settings > ")
		if w.Kind == forgetest.GitHub {
			contains(t, w.status(issue), w.URL+"/acme/widget/compare/main..."+j.outputs["branch"], "Allow GitHub Actions to create and approve pull requests")
		} else {
			contains(t, w.status(issue), w.URL+"/acme/widget/-/merge_requests/new?")
		}
	})
}

func TestUnfinishedWorkIsADraftOrAPatchAndTheStepIsRed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		head := w.Tip("feature")
		wantDraft := func(reason string) {
			t.Helper()
			draft := w.proposed()
			blitztest.Equal(t, "draft", draft.Draft, true)
			blitztest.Equal(t, "base", draft.Base, "feature")
			contains(t, draft.Body, "This is a draft because", reason)
			contains(t, w.status(pull), "did not finish", reason, "a draft")
		}
		w.set("verify", "sh check.sh")
		w.run(w.Ask(pull, writer, "@blitz fix"), write("new.txt", "x\n"), say("Done."), say("Done now.")).want("verify_failed")
		wantDraft("verify")

		w.run(w.Ask(pull, writer, "@blitz fix"), write("half.txt", "x\n"), modeltest.Use("give_up", blitztest.Args{"reason": "No fixture."})).want("incomplete")
		wantDraft("gave up")

		w.set("max-turns", "1")
		w.run(w.Ask(pull, writer, "@blitz fix"), fix()).want("max_turns")
		wantDraft("max_turns")
		contains(t, w.status(pull), "not verified")

		w.set("max-turns", "")
		threads := len(w.Threads)
		w.run(w.Ask(pull, writer, "@blitz fix"), write("other.txt", "kept\n"), modeltest.Reply{Status: http.StatusBadRequest, Error: "no credit"}).want("error")
		contains(t, w.status(pull), "no credit", "+kept")
		blitztest.Equal(t, "threads", len(w.Threads), threads)
		blitztest.Equal(t, "the branch", w.Tip("feature"), head)
	})
}

func TestTheDefaultCapIsTwoDollars(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Broken", "")
		model := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
			reply := write("new.txt", strings.Repeat("x", r.Index+1))
			reply.Usage = &streamio.Tokens{Input: 100, Output: int64(r.MaxTokens)}
			return reply
		})
		j := w.runWith(slices.Concat(model.Env(), w.Ask(issue, writer, "@blitz fix"))).want("max_cost")
		if cost := j.outputs["cost-usd"]; !strings.HasPrefix(cost, "1.") {
			t.Errorf("the run cost %s", cost)
		}
		blitztest.Equal(t, "draft", w.proposed().Draft, true)
	})
}

func TestACancelledJobSaysSoAndKeepsItsWork(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Broken", "")
		waiting := make(chan struct{})
		w.before = func(reply int) {
			if reply == 1 {
				close(waiting)
			}
		}
		finish := w.start(slices.Concat(w.model(fix(), modeltest.Reply{Fault: modeltest.Silence}).Env(), w.Ask(issue, writer, "@blitz fix")))
		<-waiting
		finish(syscall.SIGTERM).want("interrupted").WantCode(143)
		contains(t, w.status(issue), "interrupted", "+fixed")
	})
}

func TestPublishingRefusesSecretsLargePatchesAndPipelines(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		const secret = "deploy-secret-0123456789"
		w.project.Setenv("DEPLOY_TOKEN", secret)
		w.set("pass-env", "DEPLOY_TOKEN", "max-patch-bytes", "2000")
		issue := w.Issue(writer, "Broken", "")
		for command, reason := range map[string]string{
			`printf '\0%s' "$DEPLOY_TOKEN" > a.bin; echo "$DEPLOY_TOKEN" > a.txt`: "holds a secret",
			"seq 1000 > big.txt": "max-patch-bytes",
			"mkdir -p .github/workflows; echo x | tee .github/workflows/ci.yml": "allow-paths",
			"mkdir -p sub; echo x | tee sub/Jenkinsfile":                        "allow-paths",
		} {
			j := w.run(w.Ask(issue, writer, "@blitz go"), shell(command), say("Done.")).want("blocked")
			contains(t, w.status(issue), reason)
			lacks(t, w.status(issue)+w.project.Read(j.outputs["patch"]), secret, "GIT binary patch")
			w.project.Git("clean", "-fdq")
		}
		blitztest.Equal(t, "branches", w.branches(), "main")
		w.set("allow-paths", ".github/workflows/*.yml\n.blitz/**")
		w.run(w.Ask(issue, writer, "@blitz go"), write(".github/workflows/ci.yml", "x\n"), write(".blitz/settings.toml", "#\n"), say("Done.")).want("success")
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", w.proposed().Branch), ".blitz/settings.toml\n.github/workflows/ci.yml")
	})
}

func TestLaterRunsUpdateASchedulesBranchButKeepPeoplesWork(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		const branch = "blitz/nightly-tidy"
		w.set("prompt", "Tidy up.")
		run := func(name string) *job {
			w.project.Git("clean", "-fdq")
			return w.run(w.Scheduled(), write(name, "x\n"), describe("Add "+name, "Tidy."), say("Done."))
		}
		run("first.txt").want("success")
		first := w.Tip(branch)
		w.Commit("main", files{"later.txt": "later\n"})
		run("second.txt").want("success")
		w.Git("merge-base", "--is-ancestor", first, branch)
		blitztest.Equal(t, "the diff", w.Git("diff", "--name-only", "main..."+branch), "second.txt")
		blitztest.Equal(t, "threads", len(w.Threads), 1)
		blitztest.Equal(t, "title", w.proposed().Title, "Add second.txt")

		theirs := w.Commit(branch, files{"theirs.txt": "theirs\n"})
		contains(t, run("third.txt").want("error").Stderr, "holds other work")
		blitztest.Equal(t, "the branch", w.Tip(branch), theirs)
	})
}

func TestADryRunWritesNothingToTheForge(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("dry-run", "true")
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		head := w.Tip("feature")
		j := w.run(w.Ask(pull, writer, "@blitz fix"), fix(), reviewed(finding("a.txt", 1, "Wrong", nil))[0], say("Fixed.")).want("success")
		contains(t, w.project.Read(j.outputs["patch"]), "+fixed")
		contains(t, j.summary, "dry run")
		if w.Kind == forgetest.GitHub {
			contains(t, j.Stdout, "::warning endLine=1,file=a.txt,line=1,title=Wrong::It breaks.")
		}
		blitztest.Equal(t, "the branch", w.Tip("feature"), head)
		for _, call := range w.Calls {
			blitztest.Equal(t, call.Route, call.Method, http.MethodGet)
		}
	})
}
