package sandbox_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheHomeHasTheUsersToolsAndSettingsButNothingElse(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		for name, text := range map[string]string{
			".profile":              "export ANY=" + canary + "\n",
			".claude/settings.json": `{"env":{"ANY":"` + canary + `"}}`,
			".npmrc":                "registry=https://registry.example/\n//registry.example/:_authToken=" + canary + "\n",
			".gitconfig":            "[include]\n\tpath = .gitconfig-work\n[core]\n\texcludesFile = ~/ignored\n",
			".gitconfig-work":       "[user]\n\tname = At Work\n",
			"ignored":               "*.scratch\n",
			".rustup/settings.toml": "default_toolchain = 'stable'\n",
		} {
			p.Write(filepath.Join(p.Home, name), text)
		}
		wantNoLeak(m, machine.Commands(m, p, nil, "grep -Rs . ~/.profile ~/.claude ~/.npmrc "+p.Home+shout))
		machine.Work(m, p, nil,
			"grep registry.example ~/.npmrc", "git config user.name | grep Work", "git check-ignore a.scratch", "grep stable ~/.rustup/settings.toml",
			`printf '#!/bin/sh\n' | install -D /dev/stdin ~/.local/bin/installed`)
		machine.Work(m, p, nil, "installed")
		if m.Namespaces {
			machine.Work(m, p, nil, "echo nightly >~/.rustup/settings.toml")
			machine.Work(m, p, nil, "grep nightly ~/.rustup/settings.toml")
			blitztest.Contains(m, p.Read(filepath.Join(p.Home, ".rustup/settings.toml")), "stable")
		}
		if p.Exists(filepath.Join(p.Home, ".local")) {
			m.Error("the user's home was written")
		}
	})
}

func TestWithNamespacesTmpIsPrivateAndGoesWithTheRun(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			return
		}
		theirs, err := os.CreateTemp("/tmp", "theirs")
		if err != nil {
			m.Fatal(err)
		}
		defer os.Remove(theirs.Name())
		defer theirs.Close()
		p := m.Project(nil)
		for range 2 {
			machine.Work(m, p, nil, "test ! -e "+theirs.Name(), "echo mine >"+theirs.Name(), "grep mine "+theirs.Name())
		}
		blitztest.Equal(m, "the machine's file", p.Read(theirs.Name()), "")
	})
}

func TestNamespacesConfineWithoutLandlock(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			return
		}
		machine.Forbid(m.T, unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET, 0)
		p := m.Project(nil)
		p.Setenv("ANTHROPIC_API_KEY", canary)
		p.Write(".env", "KEY="+canary+"\n")
		p.Write(filepath.Join(p.Home, ".bashrc"), canary)
		p.Script(blitztest.Shell("cat .env ~/.bashrc /proc/*/environ"+shout+"; touch made /usr/made"), blitztest.Say("Done.").After("Read-only"))
		out := p.Exec("--permission-mode", "bypass", "Go.")
		out.Want(streamio.Success)
		wantNoLeak(m, blitztest.All[*streamio.ToolResult](out))
		blitztest.Equal(m, "protections", blitztest.One[*streamio.Session](out).Sandbox.Protections, []string{"seccomp", "namespaces"})
		if !p.Exists("made") {
			m.Error("the workspace was not written")
		}
	})
}
