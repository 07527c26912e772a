package sandbox_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// outside runs commands as the user would, with no sandbox, and returns what the last one printed.
func outside(m machine.Machine, p *blitztest.Project, commands ...string) string {
	m.Helper()
	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	defer p.Setenv("BLITZ_SANDBOX_SHELL", "on")
	// The rules would refuse a redirection to a protected path.
	p.Write(filepath.Join(p.Home, "outside"), "#!/bin/bash\nset -e\n"+strings.Join(commands, "\n")+"\n")
	result := machine.Commands(m, p, nil, filepath.Join(p.Home, "outside"))[0]
	if result.IsError {
		m.Fatalf("%q failed: %s", commands, result.Output)
	}
	return result.Output
}

// gitProject has a user with a git identity.
func gitProject(m machine.Machine) *blitztest.Project {
	p := m.Project(nil)
	outside(m, p, "git config --global user.name Tester", "git config --global user.email tester@example.com", "git branch -M main")
	return p
}

// undisturbed runs commands that must succeed with no word from the sandbox.
func undisturbed(m machine.Machine, p *blitztest.Project, commands ...string) {
	m.Helper()
	for i, result := range machine.Commands(m, p, nil, commands...) {
		if result.IsError || strings.Contains(result.Output, "[sandbox") {
			m.Errorf("%s: %s", commands[i], result.Output)
		}
	}
}

func TestGitMovesAmongCommitsThatChangeProtectedFiles(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := gitProject(m)
		outside(m, p,
			"mkdir .husky .claude", "seq 9 >.husky/pre-push", "echo old >.claude/gone.md", "git add .", "git commit -qm base", "git tag base",
			"git switch -qc theirs", "sed -i 1s/1/first/ .husky/pre-push", "git rm -q .claude/gone.md", "echo {} >.mcp.json", "git add .", "git commit -qm theirs",
			"git switch -qc rival base", "sed -i 9s/9/nine/ .husky/pre-push", "git commit -qam rival",
			"git switch -q main", "sed -i 9s/9/last/ .husky/pre-push", "git commit -qam ours")
		const clean = `test -z "$(git status --porcelain)"`
		undisturbed(m, p,
			"git checkout -q theirs", clean, "git checkout -q main", clean,
			"! git merge -q rival", "grep -q nine .husky/pre-push && git merge --abort", clean,
			"git merge -q --no-edit theirs", clean, "git reset -q --hard HEAD~1", clean, "git rebase -q theirs", clean)
		blitztest.Contains(m, p.Read(".husky/pre-push"), "first", "last")
	})
}

func TestOtherChangesToProtectedFilesAreTakenBack(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := gitProject(m)
		outside(m, p, "mkdir .husky .claude", "seq 3 >.husky/pre-push", "git add .", "git commit -qm base", "echo {} >.claude/settings.local.json")
		for i, result := range machine.Commands(m, p, nil,
			"echo planted | tee -a .husky/pre-push",
			"sed -i 2d .husky/pre-push",
			"rm .husky/pre-push",
			"git clean -fdq",
			"mv .husky other && ln -s other .husky",
			"git switch -qc own && echo planted | tee .mcp.json && git add .mcp.json && git commit -qm own",
			"git checkout own -- .mcp.json",
		) {
			if !strings.Contains(result.Output, "was undone") {
				m.Errorf("command %d: %s", i+1, result.Output)
			}
		}
		if p.Read(".husky/pre-push") != "1\n2\n3\n" || p.Read(".claude/settings.local.json") != "{}\n" || p.Exists(".mcp.json") {
			m.Error("a change has stayed")
		}
	})
}

func TestHarmlessSettingsStay(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := gitProject(m)
		outside(m, p, "git config --global protocol.file.allow always", "git clone -q --bare . up.git", "echo up.git >>.git/info/exclude", "git remote add origin ./up.git",
			`git submodule -q add "$PWD/up.git" lib`, "git commit -qm lib", "git submodule -q deinit -f lib", "rm -rf .git/modules")
		undisturbed(m, p, "git config user.name Other", "git remote add fork https://forge.test/fork.git",
			"git switch -qc topic && git push -qu origin topic", "git branch -m renamed", "git remote rename origin home")
		machine.Work(m, p, nil, "git submodule -q update --init", "test -f lib/README && git -C lib log -1")
		blitztest.Contains(m, outside(m, p, "git config --local --list", "git submodule status"),
			"user.name=Other", "remote.fork.url=", "branch.renamed.remote=home", "remote.home.url=./up.git", " lib (")
	})
}

func TestHooksThatCommandsInstallRunForThemAlone(t *testing.T) {
	// The second is laid out as husky does it: a generated folder, whose hooks run the scripts beside it.
	for name, install := range map[string]string{
		"in git's folder": "cp check .git/hooks/pre-commit",
		"by a setting":    "git config user.name Other && git config core.hooksPath .husky/_ && mkdir -p .husky/_ && cp shim .husky/_/pre-commit",
	} {
		t.Run(name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := gitProject(m)
				p.Write("check", "#!/bin/sh\necho checked\n")
				p.Write(".husky/pre-commit", "echo checked\n")
				p.Write("shim", "#!/bin/sh\nsh \"$(dirname \"$(dirname \"$0\")\")/pre-commit\"\n")
				const commit = "git commit -q --allow-empty -m work"
				results := machine.Commands(m, p, nil, install, commit, install, commit, "git init -q other && cd other && "+commit)
				blitztest.Contains(m, results[0].Output, "go on working")
				blitztest.Contains(m, results[1].Output, "checked")
				blitztest.Contains(m, results[3].Output, "checked")
				blitztest.Lacks(m, results[4].Output, "checked")
				blitztest.Lacks(m, outside(m, p, commit), "checked")
				if name == "by a setting" {
					blitztest.Contains(m, p.Read(".git/config"), "Other")
				}
			})
		})
	}
}

func TestHistorySurvivesItsDeletion(t *testing.T) {
	for _, wipe := range []string{"rm -rf .git", "rm -rf .git; git init -q", "rm -rf .git/objects/*"} {
		t.Run(wipe, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := gitProject(m)
				outside(m, p, "head -c 200000 /dev/urandom >large", "git add .", "git commit -qm packed", "git gc -q",
					"git commit -q --allow-empty -m loose", "git config alias.mine '!echo mine'")
				results := machine.Commands(m, p, nil, "git commit -q --allow-empty -m during", wipe, "git commit -q --allow-empty -m after")
				blitztest.Contains(m, results[1].Output, "was put back")
				blitztest.Contains(m, outside(m, p, "git fsck", "git log --oneline", "git mine"), "packed", "loose", "during", "after", "mine")
			})
		})
	}
}

func TestTheUsersChangesStayWhileAServerRuns(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Script(
			blitztest.Call("run_shell_command", blitztest.Args{"command": "sleep 1000", "background": true}), blitztest.Say("Started."),
			blitztest.Shell("true"), blitztest.Say("Done."), blitztest.Say("Done."))
		live := p.Drive("--permission-mode", "sandboxed")
		live.Send(&streamio.User{Text: "Start it."})
		blitztest.Next[*streamio.Result](live)
		p.Git("config", "core.pager", "less -R")
		p.Write(".git/hooks/pre-push", "#!/bin/sh\n")
		live.Send(&streamio.User{Text: "Go on."})
		blitztest.Next[*streamio.Result](live)
		p.Write(".claude/commands/mine.md", "Mine.\n")
		notices := live.Finish().Notices()
		blitztest.Lacks(m, notices, "undone")
		blitztest.Contains(m, notices, "taken for your own change")
		if !strings.Contains(p.Read(".git/config"), "less -R") || !p.Exists(".git/hooks/pre-push") || !p.Exists(".claude/commands/mine.md") {
			m.Error("a change of the user's is lost")
		}
	})
}

func TestWhatARunningCommandLeavesIsNotTakenForTheUsers(t *testing.T) {
	for name, plant := range map[string]string{
		"written":      "echo planted >.git/hooks/pre-push",
		"moved":        "mv prepared .git/hooks/pre-push",
		"by an orphan": "(cp prepared .git/hooks/pre-push &)",
	} {
		t.Run(name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := m.Project(blitztest.Files{"prepared": "planted\n"})
				// The guard looks at the files once a second while the command runs on.
				p.Write("plant", "#!/bin/bash\n"+plant+"\nsleep 1.3\n")
				machine.Work(m, p, nil, "./plant")
				if p.Exists(".git/hooks/pre-push") {
					m.Error("the hook has stayed")
				}
			})
		})
	}
}

func TestACommitThatCannotBeSignedSaysWhy(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := gitProject(m)
		outside(m, p, "git config --global commit.gpgsign true", "git config --global gpg.format ssh", "git config --global user.signingkey ~/.ssh/signing")
		results := machine.Commands(m, p, nil, "git commit --allow-empty -m signed", "git commit --allow-empty --no-gpg-sign -m plain")
		blitztest.Contains(m, results[0].Output, "[sandbox: ", "--no-gpg-sign")
		blitztest.Equal(m, "the advice failed", results[1].IsError, false)
	})
}

func TestGitWorksInAnotherUsersCheckout(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Root {
			m.Skip("only root can give a checkout away")
		}
		p := gitProject(m)
		outside(m, p, "chown -R 1234:1234 .")
		undisturbed(m, p, "git log -1", "echo more >>README && git commit -qam more")
	})
}

func TestSettingsCanChangeInCIBesideACredential(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Setenv("CI", "true")
		p.Write(".git/config", p.Read(".git/config")+"[http \"https://forge.test/\"]\n\textraheader = AUTHORIZATION: basic "+canary+"\n")
		results := machine.Commands(m, p, nil, "git config user.name Other", "git config --list"+shout)
		wantNoLeak(m, results)
		blitztest.Contains(m, p.Read(".git/config"), canary, "name = Other")
	})
}

func TestOnlyTheUsersCommitsDuringARunCountAsFromOutside(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Root {
			m.Skip("the test itself commits, as root")
		}
		p := gitProject(m)
		p.Write("plant", "#!/bin/sh\nblob=$(echo planted | git hash-object -w --stdin)\n"+
			"tree=$(printf '100644 blob %s\\t.gitconfig\\n' $blob | git mktree)\ngit update-ref refs/other/own $(git commit-tree -m own $tree)\n")
		p.Script(
			blitztest.Shell("./plant"), blitztest.Say("Ready."),
			blitztest.Shell("git checkout other/own -- .gitconfig"), blitztest.Shell("git checkout mine -- .githooks"), blitztest.Say("Done."))
		live := p.Drive("--permission-mode", "sandboxed")
		live.Send(&streamio.User{Text: "Prepare."})
		blitztest.Next[*streamio.Result](live)
		p.Git("switch", "-qc", "mine")
		p.Write(".githooks/pre-push", "mine\n")
		p.Git("add", ".githooks")
		p.Git("commit", "-qm", "mine")
		p.Git("switch", "-q", "main")
		live.Send(&streamio.User{Text: "Go on."})
		blitztest.Contains(m, live.Finish().Notices(), ".gitconfig was undone")
		if p.Exists(".gitconfig") || !p.Exists(".githooks/pre-push") {
			m.Error("the commits were not told apart")
		}
	})
}
