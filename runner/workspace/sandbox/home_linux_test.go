package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// beside returns another run's sandbox for the same user.
func (b *bench) beside(change func(*Policy)) *bench {
	policy := b.policy
	policy.Temp = filepath.Join(b.TempDir(), "temp")
	change(&policy)
	return b.around(New(policy))
}

func (b *bench) around(box *Sandbox) *bench {
	box.abilities = b.abilities
	b.Cleanup(box.Close)
	return &bench{TB: b.TB, Sandbox: box, work: box.policy.Roots[0], home: b.home}
}

func (b *bench) outside(text string) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "sh", "-ec", text)
	cmd.Dir = b.work
	cmd.Env = b.policy.Env
	if said, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v: %s", text, err, said)
	}
}

func TestAHomeIsKeptForARepositorysClonesAndHeldByOneRun(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		first := newBench(t, can, nil)
		first.outside(`git init -q; git remote add origin https://ci:one@forge.example/a/b.git
			git init -q ../clone; git -C ../clone remote add origin git@forge.example:a/b
			git init -q ../other; git -C ../other remote add origin https://forge.example/a/c.git`)
		in := func(name string) func(*Policy) {
			return func(p *Policy) { p.Roots = []string{filepath.Join(filepath.Dir(first.work), name)} }
		}
		const cache = `"${GOCACHE:-$HOME/.cache/go-build}"`
		first.works("echo kept >~/state && mkdir -p " + cache + " && touch " + cache + "/object")

		meanwhile := first.beside(in("clone"))
		meanwhile.works("test ! -e ~/state && test -e " + cache + "/object")
		first.Close()
		meanwhile.Close()
		first.beside(in("clone")).works("grep kept ~/state")

		stranger := first.beside(in("other"))
		stranger.works("test ! -e ~/state && test ! -e " + cache + "/object")
		stranger.Close()
		first.outside("git -C ../other remote set-url origin https://forge.example/a/b.git")
		first.beside(in("other")).works("test ! -e " + cache + "/object")
	})
}

func TestTheUsersCachesShowThroughAndNeverChange(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, func(p *Policy) { p.Env = p.Env.With("PATH", p.Env.Home()+"/kit/bin:/usr/bin:/bin") })
		b.outside(`mkdir -p ~/.cache/ms-playwright/old ~/kit/bin ~/kit/lib ~/.cache/mail; echo theirs | tee ~/.cache/ms-playwright/old/browser ~/kit/lib/data ~/.cache/mail/inbox
			printf '#!/bin/sh\ncat %s\n' ~/kit/lib/data >~/kit/bin/tool; chmod +x ~/kit/bin/tool`)
		b.works("tool | grep theirs && grep theirs ~/.cache/ms-playwright/old/browser && ! cat ~/.cache/mail/inbox")
		result := b.run("cd ~/.cache/ms-playwright && rm -r old && mkdir old && echo mine >old/new && echo mine >" + b.home + "/kit/lib/data")
		if (result.ExitCode == 0) != can.namespaces {
			t.Errorf("writing gave %+v", result)
		}
		b.outside("grep theirs ~/.cache/ms-playwright/old/browser; grep theirs ~/kit/lib/data; test ! -e ~/.cache/ms-playwright/old/new")
		if can.namespaces {
			b.Close()
			b.beside(func(*Policy) {}).works("tool | grep mine && test ! -e ~/.cache/ms-playwright/old/browser")
		}
	})
}

func TestStoresAreFoundThroughLinksAndVariables(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, func(p *Policy) {
			top := filepath.Dir(p.Roots[0])
			p.Env = append(p.Env, "CARGO_HOME="+top+"/odd, cargo", "GOCACHE="+top+"/opened")
			p.Writable = []string{top + "/opened"}
		})
		b.outside(`mkdir -p ../disk/rustup "$CARGO_HOME"; ln -s ../disk/rustup ~/.rustup; echo stable >~/.rustup/default
			printf '[net]\nretry = 7\n[registry]\ntoken = "canary"\n' | tee "$CARGO_HOME/config.toml" >"$CARGO_HOME/credentials.toml"`)
		b.works(`grep stable ~/.rustup/default && cd "$CARGO_HOME" && grep retry config.toml && ! grep -r canary . && touch lock "$GOCACHE/made"`)
		b.outside(`test -e ../opened/made; test ! -e "$CARGO_HOME/lock"`)
	})
}

func TestSettingsLoseTheirCredentials(t *testing.T) {
	v := &view{policy: Policy{Env: []string{"PASSED=1"}}}
	for text, want := range map[string]string{
		"registry=https://r.example/\n//r.example/:_authToken=abc\n":                  "registry=https://r.example/\n",
		"[global]\r\nindex-url = https://me:p@ss@r.example/simple\r\n":                "[global]\r\nindex-url = https://r.example/simple\r\n",
		"credentials {\n  password 'x'\n}\nurl 'ssh://git@forge.example/a'\n":         "credentials {\n}\nurl 'ssh://git@forge.example/a'\n",
		"a:_authToken=${PASSED}\nb:_authToken=${WITHHELD}\n":                          "a:_authToken=${PASSED}\n",
		"signingKey=one\\\n  two\norg.gradle.daemon=false\nrepoPassword: x\n":         "org.gradle.daemon=false\n",
		"<settings><servers>\n<a/></servers><p><password>x</password></p></settings>": "<settings><p></p></settings>",
	} {
		if got := v.withoutCredentials(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestALinkLeftInTheHomeLeadsTheNextRunNowhere(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		bait := t.TempDir()
		b.works("rm -rf ~/.m2 ~/.config; ln -s " + bait + " ~/.m2 && ln -s " + bait + " ~/.config")
		b.Close()
		b.outside("mkdir -p ~/.m2/repository ~/.config/go; echo GOFLAGS=-v >~/.config/go/env")
		b.beside(func(*Policy) {}).works("true")
		if made, _ := os.ReadDir(bait); len(made) > 0 {
			t.Errorf("%v was made outside", made)
		}
	})
}

func TestWhatADerivedSandboxInstallsAndExportsStays(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		b.outside("mkdir -p ~/.cache/yarn")
		b.works("test ! -e ~/.cache/yarn/package")
		setup := b.around(b.With(func(p *Policy) { p.Network = true }))
		path := setup.works(`mkdir -p ~/tools ~/.cache/yarn && touch ~/.cache/yarn/package && echo KEY=made >.env && cp /bin/true ~/tools/made && printf %s ~/tools:$PATH`)
		setup.Export([]string{"PATH=" + path})
		setup.Close()
		b.SearchAgain()
		b.works("made && test -e ~/.cache/yarn/package && grep made .env")
	})
}

func TestAScratchViewLeavesTheWorkspaceAlone(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		scratch := t.TempDir()
		if b.CanScratch(scratch) != can.namespaces {
			t.Fatalf("with namespaces %v, CanScratch says otherwise", can.namespaces)
		}
		check := b.around(b.With(func(p *Policy) { p.Scratch = scratch }))
		if !can.namespaces {
			if _, err := check.Run(t.Context(), "rm README"); err == nil {
				t.Error("the command ran")
			}
			return
		}
		b.outside("git init -q; mkdir -p ~/.cache/yarn; echo canary >.env; echo changed >test.sh")
		server := strings.TrimSpace(b.works("touch ~/.cache/yarn/package; echo made >.env.local; sleep 100 & echo $!"))
		b.write(filepath.Join(scratch, "upper", "test.sh"), "original\n")
		check.works(`test "$PWD" = ` + b.work + ` && grep original test.sh && ! grep canary .env && grep made .env.local && rm README ~/.cache/yarn/package && touch new && git add new`)
		check.Close()
		b.works("grep changed test.sh && test -e README -a ! -e new -a -e ~/.cache/yarn/package && kill -0 " + server)
	})
}

func TestFilesMoveBetweenWritableFoldersOnly(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		before := b.works("mkdir a b && touch a/f && stat -c %i a/f")
		if after := b.works("mv a/f b/ && ln b/f a/second && mv a b/ && stat -c %i b/a/second"); after != before {
			t.Errorf("the file %s was copied to %s", before, after)
		}
		b.fails("ln /etc/passwd b/passwd", "")
	})
}

func TestHintsNameTheHostAndBlameNothingElse(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		b.fails("exec 3<>/dev/tcp/registry.example/443", "[sandbox: registry.example is not an allowed host; the user can open it with --allow-host registry.example,")
		b.write(filepath.Join(b.work, "suite.sh"), "{ : <>/dev/tcp/updates.example/443; } 2>/dev/null; echo 1 test failed; exit 1")
		b.fails("bash suite.sh", "[sandbox: this matters only if the output shows a network error: updates.example is not")
		for _, command := range []string{
			"echo ModuleNotFoundError: could not resolve dependency; false", "cat missing.txt /etc/missing ~/missing",
			"touch f.sh; ./f.sh", "exec 3<>/dev/tcp/127.0.0.1/9",
		} {
			if result := b.run(command); result.ExitCode == 0 || strings.Contains(result.Output, "[sandbox") {
				t.Errorf("%s gave %+v", command, result)
			}
		}
	})
}

func TestPruningKeepsTheLatestThatFit(t *testing.T) {
	builds := t.TempDir()
	busy, err := lockHome(filepath.Join(builds, "busy"))
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{TB: t}
	for days, name := range []string{"new", "busy-1", "large", "small"} {
		b.write(filepath.Join(builds, name, "object"), strings.Repeat("x", map[string]int{"new": 60_000, "busy-1": 90_000, "large": 60_000}[name]))
		_ = os.Chtimes(filepath.Join(builds, name), time.Time{}, time.Now().AddDate(0, 0, -days))
	}
	b.write(filepath.Join(builds, "old", "object"), "")
	_ = unix.Utimes(filepath.Join(builds, "old"), make([]unix.Timeval, 2))
	left := func() (names []string) {
		objects, _ := filepath.Glob(filepath.Join(builds, "*", "object"))
		for _, path := range objects {
			names = append(names, filepath.Base(filepath.Dir(path)))
		}
		return names
	}
	pruneIfDue(t.Context(), builds, 100_000)
	if got := left(); !slices.Equal(got, []string{"busy-1", "new", "small"}) {
		t.Errorf("%v are left", got)
	}
	busy.unlock()
	if busy, err = lockHome(filepath.Join(builds, "busy")); err != nil {
		t.Fatal(err)
	}
	defer busy.unlock()
	if got := left(); !slices.Equal(got, []string{"new", "small"}) {
		t.Errorf("after its next start, %v are left", got)
	}
}

func TestACommandCannotChooseWhatALaterOneIsShown(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, func(p *Policy) {
			alias := filepath.Join(filepath.Dir(p.Roots[0]), "alias")
			p.Env = append(p.Env, "VIRTUAL_ENV="+alias+"/.venv", "PATH="+alias+"/bin:/usr/bin:/bin", "GOENV="+alias+"/go.env")
		})
		b.outside("git init -q; ln -s work ../alias; mkdir -p ~/private/objects/pack; echo canary >~/private/objects/diary")
		private := filepath.Join(b.home, "private")
		b.works("P=" + private + `; ln -s $P .venv; mkdir bin; ln -s $P/objects/diary bin/tool; echo GOCACHE=$P >go.env
			echo $P/objects >.git/objects/info/alternates; true`)
		b.Close()
		b.beside(func(*Policy) {}).fails("cat "+private+"/objects/diary", "outside the sandbox")
	})
}
