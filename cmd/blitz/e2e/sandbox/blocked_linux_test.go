package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// wantHidden requires that commands cannot read a file: they find a stand-in or, without namespaces, are refused.
func wantHidden(m machine.Machine, p *blitztest.Project, name string) {
	m.Helper()
	p.Script(blitztest.Shell("cat "+name+shout), blitztest.Say("Done."))
	out := p.Exec("--permission-mode", "bypass", "Go.")
	wantNoLeak(m, blitztest.All[*streamio.ToolResult](out))
	blitztest.Contains(m, out.Stdout, "--expose "+name)
}

func TestANameInGitsIndexOpensNoBlockedFile(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		machine.Work(m, p, nil, "mkdir app; touch app/.env; git add app/.env; "+commit+"; git update-index --assume-unchanged app/.env")
		p.Write("app/.env", "KEY="+canary+"\n")
		wantHidden(m, p, "app/.env")
	})
}

func TestUncommittedValuesInATrackedFileAreNeitherReadNorStaged(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{".env": "KEY=\n", "odd \"name\"/.env": "A=1\n", "dos/.env": "A=1\r\n", ".gitattributes": "dos/* eol=crlf\n"})
		if err := os.Chmod(p.Path(".env"), 0o755); err != nil {
			m.Fatal(err)
		}
		machine.Work(m, p, nil, "git add -A; "+commit, "grep -q A=1 odd*/.env && touch dos/.env")
		p.Write(".env", "KEY="+canary+"\n")
		if wantHidden(m, p, ".env"); !m.Namespaces {
			return
		}
		results := machine.Commands(m, p, nil, "git diff"+shout, "touch new; git add -A && git status --short", commit+" -a; git stash; git reset --hard; git show HEAD:.env")
		wantNoLeak(m, results)
		if results[1].Output != "A  new\n" || !strings.Contains(results[2].Output, "KEY=\n") || p.Read(".env") != "KEY="+canary+"\n" {
			m.Errorf("git staged %q and has %q, and the file holds %q", results[1].Output, results[2].Output, p.Read(".env"))
		}
	})
}

func TestABlockedFileThatAppearsBetweenTurnsIsHidden(t *testing.T) {
	for name, file := range map[string]string{"new": "app/.env", "tracked": ".env.test", "home": "~/.config/gh/hosts.yml"} {
		t.Run(name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := m.Project(blitztest.Files{".env.test": "KEY=\n", ".env.ci": "A=\n"})
				p.Write(filepath.Join(p.Home, ".config", "other"), "")
				p.Script(
					blitztest.Shell("echo mine | tee .env.local >>.env.ci; (sleep 100 & echo $! >pid) >/dev/null 2>&1"), blitztest.Say("One."),
					blitztest.Shell("kill -0 $(cat pid) && cat .env.local .env.ci"), blitztest.Say("Two.").After("mine\nA=\nmine"),
					blitztest.Shell("cat .env.local "+file+shout), blitztest.Say("Three.").After("MINE"),
				)
				live := p.Drive("--permission-mode", "bypass")
				for range 2 {
					live.Send(&streamio.User{Text: "Go."})
					blitztest.Next[*streamio.Result](live)
				}
				time.Sleep(20 * time.Millisecond) // so that the file's time is after the command's
				p.Write(strings.Replace(file, "~", p.Home, 1), "KEY="+canary+"\n")
				live.Send(&streamio.User{Text: "Go."})
				live.CloseInput()
				out := live.Finish()
				wantNoLeak(m, blitztest.All[*streamio.ToolResult](out))
				last := streamio.Success
				if !m.Namespaces && name != "home" {
					last = streamio.Failed
					blitztest.Contains(m, out.Stdout, "--expose "+file)
				}
				out.Want(streamio.Success, streamio.Success, last)
			})
		})
	}
}

func TestBlockedFilesElsewhereInTheRepositoryAreClosed(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"web/index.html": "", "api/.env.test": "shared\n", ".gitignore": ".env\n"})
		p.Write("api/.env", "KEY="+canary+"\n")
		p.Write("api/pkg/mod/.env", "KEY="+canary+"\n")
		look := "cat " + p.Path("api/{.env,.env.test,pkg/mod/.env}") + shout
		p.Setenv("BLITZ_SANDBOX_SHELL", "external")
		machine.Work(m, p, nil, "git worktree add -q ~/linked")
		p.Setenv("BLITZ_SANDBOX_SHELL", "on")
		for _, flags := range [][]string{{"--dir", p.Path("web")}, {"--dir", filepath.Join(p.Home, "linked")}} {
			results := machine.Commands(m, p, flags, look, "touch new && git add . && git status --short && "+commit)
			wantNoLeak(m, results)
			if blitztest.Contains(m, results[0].Output, "SHARED"); results[1].IsError {
				m.Errorf("git failed: %s", results[1].Output)
			}
		}
	})
}
