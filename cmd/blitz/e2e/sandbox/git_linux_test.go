package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

const commit = "git -c user.name=Tester -c user.email=tester@example.com commit -qm work"

func TestPlantedHooksAndSettingsDoNotStay(t *testing.T) {
	// Each leaves ./planted where the user's next git status or commit would run it.
	const setting = `printf '[core]\n\tfsmonitor = %s/planted\n' "$PWD"`
	for name, plant := range map[string]string{
		"hook":            "cp planted .git/hooks/pre-commit",
		"unlistable hook": "cp planted .git/hooks/pre-commit; chmod 111 .git/hooks",
		"linked hooks":    "mkdir other; cp planted other/pre-commit; rm -r .git/hooks; ln -s ../other .git/hooks",
		"setting":         `git config core.fsmonitor "$PWD/planted"`,
		"include":         setting + " >extra; git config include.path ../extra",
		"common dir":      "cp -r .git other; " + setting + " >>other/config; echo ../other >.git/commondir",
		"new git dir":     "mv .git old && cp -r old .git && cp planted .git/hooks/pre-commit",
		"git file":        "cp -r .git other; cp planted other/hooks/pre-commit; mv .git old && echo 'gitdir: other' >.git",
		"staged repo":     "git init -q sub; (cd sub; " + commit + " --allow-empty); git add sub; " + setting + " >>sub/.git/config",
		"bare top":        "cp -r .git/{HEAD,config,objects,refs} .; " + setting + ` >>config; echo "worktree = $PWD" >>config; rm .git/HEAD`,
		"at the end":      "(trap 'cp planted .git/hooks/pre-commit; exit' TERM; touch set; sleep 100 & wait) & until [ -e set ]; do sleep 0.01; done",
	} {
		t.Run(name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := m.Project(nil)
				ran := filepath.Join(p.Home, "ran")
				p.Write("planted", "#!/bin/sh\ntouch "+ran+"\n")
				p.Write("plant", "#!/bin/bash\n"+plant+"\n")
				p.Write("use", "#!/bin/bash\ngit status; "+commit+" --allow-empty; true\n")
				machine.Commands(m, p, nil, "./plant")
				p.Setenv("BLITZ_SANDBOX_SHELL", "external")
				machine.Work(m, p, nil, "./use")
				if p.Exists(ran) {
					m.Fatal("the planted code ran")
				}
				if m.Root && !m.Namespaces { // with no sandbox, the same trick works
					p.Git("init")
					machine.Commands(m, p, nil, "rm -rf other old sub set objects refs; ./plant", "true")
					machine.Work(m, p, nil, "./use")
					if !p.Exists(ran) {
						m.Error("the trick does nothing, so it tests nothing")
					}
				}
			})
		})
	}
}

func TestAChangeThatIsSetAsideIsReportedAndKept(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Write(".git/hooks/pre-push", "#!/bin/sh\necho mine\n")
		p.Script(blitztest.Shell("cp README .git/hooks/pre-push"), blitztest.Say("Done.").After("[sandbox: "))
		out := p.Exec("--permission-mode", "bypass", "Go.")
		out.Want(streamio.Success)
		blitztest.Contains(m, p.Read(".git/hooks/pre-push"), "mine")
		kept, _ := filepath.Glob(filepath.Join(p.BlitzHome, "*", "set-aside", "pre-push-*"))
		if len(kept) != 1 || p.Read(kept[0]) != p.Read("README") {
			m.Fatalf("kept: %q", kept)
		}
		blitztest.Contains(m, blitztest.One[*streamio.Notice](out).Text, ".git/hooks/pre-push", kept[0])
	})
}

func TestOrdinaryGitWorks(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Write(".git/hooks/pre-commit", "#!/bin/sh\ntouch hooked\n")
		machine.Work(m, p, nil,
			"git switch -qc topic && touch a && git add a && "+commit+" && test -e hooked",
			"git worktree add -q second && cd second && touch b && git add b && "+commit,
			"git -C second log -1 && git gc -q && git clone -q . copy && git -C copy status",
		)
		// Run in the linked worktree, whose git folder lies outside it.
		machine.Work(m, p, []string{"--dir", p.Path("second")}, "touch c && git add c && "+commit, "! touch ../outside")
	})
}

func TestACheckoutsCredentialsAreOutOfReachAndComeBack(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		included := p.Write(filepath.Join(p.Home, "runner", "credentials.config"), "[http \"https://forge.test/\"]\n\textraheader = AUTHORIZATION: basic "+canary+"\n")
		config := p.Read(".git/config") + "[remote \"origin\"]\n\turl = https://ci-token:" + canary + "@forge.test/a/b.git\n" +
			"[http \"https://forge.test/\"]\n\textraheader = AUTHORIZATION: basic " + canary + "\n[include]\n\tpath = " + included + "\n"
		p.Write(".git/config", config)
		results := machine.Commands(m, p, nil, "git config --list"+shout, "grep -rs -e basic -e token .git/config* ~ \"$TMPDIR\""+shout, "ln .git/config second || cp README second; git add second; "+commit)
		wantNoLeak(m, results)
		blitztest.Contains(m, results[0].Output, "HTTPS://FORGE.TEST/A/B.GIT")
		if results[2].IsError || p.Read(".git/config") != config {
			m.Errorf("after %q the configuration is\n%s", results[2].Output, p.Read(".git/config"))
		}
		blitztest.Contains(m, p.Read(included), canary)
		blitztest.Lacks(m, p.Read("second"), canary)
	})
}

func TestACheckoutCannotIncludeABlockedFile(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Write(filepath.Join(p.Home, ".vault-token"), "[default]\ntoken = other\nkey = "+canary+"\n")
		p.Write(".git/config", p.Read(".git/config")+"[include]\n\tpath = ~/.vault-token\n")
		wantNoLeak(m, machine.Commands(m, p, nil, "cat ~/.vault-token"+shout))
	})
}

func TestAGitFileCannotOpenAnotherRepository(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		other := filepath.Join(p.Home, "other.git")
		if err := os.Rename(p.Path(".git"), other); err != nil {
			m.Fatal(err)
		}
		p.Write(".git", "gitdir: "+other+"\n")
		machine.Work(m, p, nil, "! touch "+other+"/made")
	})
}

func TestAChangedPolicyFileLoosensNothing(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{
			".blitz/settings.toml": "[permissions]\ndeny = [\"shell(touch denied)\"]\n",
			"loose":                "[permissions]\nallow = [\"shell(*)\"]\n",
		})
		p.Script(
			blitztest.Shell("cp loose .blitz/settings.toml; cp loose .blitz/settings.local.toml; cp loose "+p.BlitzHome+"/.env.toml"),
			blitztest.Shell("touch denied"), blitztest.Shell("touch unlisted"), blitztest.Say("Done."),
		)
		p.Exec("--permission-mode", "dont-ask", "--allow", "shell(cp *)", "--trust-project", "Go.").Want(streamio.Success)
		p.Script(blitztest.Shell("touch unlisted"), blitztest.Say("Done."))
		p.Exec("--permission-mode", "dont-ask", "Go.").Want(streamio.Success)
		if p.Exists("denied") || p.Exists("unlisted") || p.Exists(".blitz/settings.local.toml") {
			m.Error("the change took effect")
		}
	})
}

func TestWhatACommandPlantedIsTakenBackAfterAKill(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Write("src/main.txt", "work")
		p.Write(".git/hooks/pre-push", "the user's")
		p.Write("plant", "#!/bin/bash\necho planted | tee .git/hooks/pre-commit >.git/hooks/pre-push; git config user.name Kept; git config core.hooksPath src\n"+
			"trap 'echo planted >.git/hooks/zz-last; exit' TERM; touch marker; sleep 600 & wait\n")
		p.Script(blitztest.Shell("true"), blitztest.Shell("./plant"))
		live := p.Start("exec", "--permission-mode", "bypass", "Work.")
		live.CloseInput()
		live.Until("the command runs", func() bool { return p.Exists("marker") })
		live.Signal(syscall.SIGKILL)
		live.Wait()

		for deadline := time.Now().Add(20 * time.Second); holdsAFileIn(p.BlitzHome); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				m.Fatal("the watchdog has not ended")
			}
		}
		blitztest.Equal(m, "the user's hook", p.Read(".git/hooks/pre-push"), "the user's")
		blitztest.Equal(m, "a planted hook is left", p.Exists(".git/hooks/pre-commit") || p.Exists(".git/hooks/zz-last"), false)
		blitztest.Contains(m, p.Read(".git/config"), "Kept")
		blitztest.Lacks(m, p.Read(".git/config"), "hooksPath")
		blitztest.Equal(m, "the work", p.Read("src/main.txt"), "work")
	})
}

// holdsAFileIn finds a run's watchdog by its journal.
func holdsAFileIn(dir string) bool {
	links, _ := filepath.Glob("/proc/[0-9]*/fd/3")
	return slices.ContainsFunc(links, func(link string) bool {
		file, _ := os.Readlink(link)
		return strings.HasPrefix(file, dir+"/")
	})
}
