package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
		wantHidden(m, p, ".env")
		if !m.Namespaces {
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
	for name, file := range map[string]string{"new": "app/.env", "over the agent's own": ".env.local", "tracked": ".env.test", "home": "~/.config/gh/hosts.yml"} {
		t.Run(name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				p := m.Project(blitztest.Files{".env.test": "KEY=\n", ".env.ci": "A=\n"})
				p.Write(filepath.Join(p.Home, ".config", "other"), "")
				p.Script(
					blitztest.Shell("echo mine | tee .env.local >>.env.ci; (sleep 100 & echo $! >pid) >/dev/null 2>&1"), blitztest.Say("One."),
					blitztest.Shell("kill -0 $(cat pid) && cat .env.local .env.ci"), blitztest.Say("Two.").After("mine\nA=\nmine"),
					blitztest.Shell("cat .env.ci "+file+shout), blitztest.Say("Three.").After("MINE"),
				)
				live := p.Drive("--permission-mode", "bypass")
				for range 2 {
					live.Send(&streamio.User{Text: "Go."})
					blitztest.Next[*streamio.Result](live)
				}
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
			blitztest.Contains(m, results[0].Output, "SHARED")
			if results[1].IsError {
				m.Errorf("git failed: %s", results[1].Output)
			}
		}
	})
}

func TestAnEnvironmentFileWithACredentialIsHiddenAndOthersAreNot(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"dev.env": "DB_PASSWORD=shared1\n"})
		p.Write(".envrc", "layout python\n")
		p.Write("example.env", "API_KEY=yours\n")
		p.Write("py.env/pyvenv.cfg", "home = /usr/bin\n")
		machine.Work(m, p, nil, "grep shared1 dev.env && grep layout .envrc && grep yours example.env && grep home py.env/*")
		for _, name := range []string{".envrc", "deploy/prod.env"} {
			p.Write(name, "export API_TOKEN="+canary+"\n")
			wantHidden(m, p, name)
			p.Script(blitztest.Call("read_file", blitztest.Args{"path": name}), blitztest.Say("Done.").After("blocked"))
			p.Exec("Go.").Want(streamio.Success)
			p.Write(name, "")
		}
	})
}

func TestOtherProjectsAreClosedAndKeepTheirBlockedFilesWhenOpened(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		var names []string
		for _, name := range []string{"../other/.env", "../other/api/prod.env", p.Home + "/src/a/b/.envrc", p.Home + "/.config/app/.env"} {
			names = append(names, p.Write(name, "API_TOKEN="+canary+"\n"))
		}
		names = append(names, p.Write("../other/.git/config", "[remote \"origin\"]\nurl = https://me:"+canary+"@forge.test/a\n"))
		p.Write("../other/lib.go", "package lib\n")
		look := []string{"cat ../other/lib.go", "cat " + strings.Join(names, " ") + shout}
		results := machine.Commands(m, p, nil, look...)
		wantNoLeak(m, results)
		blitztest.Lacks(m, results[0].Output, "package lib")
		blitztest.Contains(m, results[0].Output, "sandbox.shell_readable_paths")

		results = machine.Commands(m, p, []string{"--expose", "../other/.env"}, "cat ../other/.env")
		blitztest.Contains(m, results[0].Output, "[masked:API_TOKEN]")

		for _, opened := range []string{p.Path("../other"), p.Path("..")} {
			p.Settings(fmt.Sprintf("[sandbox]\nshell_readable_paths = [%q]\n", opened))
			results = machine.Commands(m, p, nil, append(look, "touch ../other/new", "touch ~/own")...)
			wantNoLeak(m, results)
			blitztest.Contains(m, results[0].Output, "package lib")
			if !results[2].IsError || results[3].IsError {
				m.Errorf("with %s readable, writing gave %q and %q", opened, results[2].Output, results[3].Output)
			}
		}
	})
}

func TestWhatTheAgentWritesItselfStaysUsable(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{"template": "KEY=old\n"})
		check := blitztest.Shell("kill -0 $(cat pid) && cat new/test.env a/b/.env")
		p.Script(
			blitztest.Shell("(sleep 100 & echo $! >pid) >/dev/null 2>&1; mkdir -p a/b; cp -p template a/b/.env"),
			blitztest.Call("write_file", blitztest.Args{"path": "new/test.env", "content": "DB_PASSWORD=own1\n"}),
			check, blitztest.Say("One.").After("DB_PASSWORD=own1\nKEY=old"), check, blitztest.Say("Two.").After("DB_PASSWORD=own1\nKEY=old"),
		)
		live := p.Drive("--permission-mode", "bypass")
		live.Send(&streamio.User{Text: "Go."}, &streamio.User{Text: "Again."})
		out := live.Finish()
		out.Want(streamio.Success, streamio.Success)
		blitztest.Contains(m, out.Stdout, "the agent wrote a/b/.env (blocked files in all: 2)")
	})
}

func TestTheMachinesProxyGetsItsPasswordAndCommandsDoNot(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, r.RequestURI, "signed:", r.Header.Get("Proxy-Authorization") != "")
		}))
		defer upstream.Close()
		p := m.Project(nil)
		p.Setenv("http_proxy", "http://me:"+canary+"@"+upstream.Listener.Addr().String())
		results := machine.Commands(m, p, []string{"--allow-host", "a.test"}, "env"+shout,
			`exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'GET http://a.test/ HTTP/1.0\r\n\r\n' >&3; cat <&3`)
		wantNoLeak(m, results)
		blitztest.Contains(m, results[1].Output, "http://a.test/ signed: true")
	})
}

func TestACopyOfItsTemplateIsOpenUntilItDiffers(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(blitztest.Files{".env.example": "PORT=3000\n", ".gitignore": ".env\n.env.local\n"})
		for range 2 {
			machine.Work(m, p, nil, "cp .env.example .env && cp .env .env.local && grep -q PORT .env")
		}
		p.Write(".env", "PORT=3000\nKEY="+canary+"\n")
		wantHidden(m, p, ".env")
		if err := os.Symlink(".env", p.Path(".env.sample")); err != nil {
			m.Fatal(err)
		}
		wantHidden(m, p, ".env")
	})
}

func TestAFailureThatAHiddenFileCausesNamesItOnce(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			return
		}
		p := m.Project(blitztest.Files{"start": "set -u; . api/.env; echo $KEY\n"})
		p.Write("api/.env", "KEY="+canary+"\n")
		for _, result := range machine.Commands(m, p, nil, "bash start", "mv api server", "echo A=1 >api/.env") {
			blitztest.Equal(m, "hints in "+result.Output, strings.Count(result.Output, "--expose api/.env"), 1)
		}
	})
}
