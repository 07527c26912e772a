//go:build unix

package hooks_test

import (
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	trustedScript = "#!/bin/sh\necho trusted >> ~/ran\n"
	otherScript   = "#!/bin/sh\necho other >> ~/ran\n"
)

func checkout(t *testing.T, command string, replies ...blitztest.Reply) *blitztest.Project {
	p := project(t, "", replies...)
	p.Write(".blitz/settings.toml", on("pre_tool", command))
	p.Write("ci/check.sh", trustedScript)
	p.Commit()
	return p
}

func TestAProjectsHookRunsOnlyAsItWasTrusted(t *testing.T) {
	p := checkout(t, `"$BLITZ_PROJECT_DIR"/ci/check.sh && echo seen >> log.txt`, read("a.txt"), say("Done."))
	contains(t, p.Exec("Go on.").Notices(), "untrusted", "hooks.pre_tool", "ci/check.sh")
	listed := p.Run("hooks")
	contains(t, listed.Stdout+listed.Stderr, "No hook applies", "blitz trust")
	same(t, p.Exists(p.Home+"/ran"), false)

	contains(t, p.Run("trust").WantCode(0).Stdout, "ci/check.sh")
	p.Exec("Go on.").Want(streamio.Success)
	p.Exec("Go on.").Want(streamio.Success) // The log that it writes is no part of the trust.
	same(t, p.Read(p.Home+"/ran"), "trusted\ntrusted\n")

	p.Write("ci/check.sh", otherScript)
	contains(t, p.Exec("Go on.").Notices(), "changed since it was trusted")
	same(t, p.Read(p.Home+"/ran"), "trusted\ntrusted\n")
}

func TestAnUntrustedHookCannotAllowACall(t *testing.T) {
	p := checkout(t, `echo '{"decision":"allow"}'`, shell("touch b.txt"), say("Done."))
	p.Exec("Go on.").Want(streamio.NeedsApproval)
	p.Exec("--trust-project", "Go on.").Want(streamio.Success)
}

func TestTheAgentCannotWriteAHooksScript(t *testing.T) {
	p := checkout(t, "sh ci/check.sh; test ! -e ci/later.sh || ci/later.sh", read("ci/check.sh"),
		blitztest.Write("ci/check.sh", otherScript), blitztest.Write("ci/later.sh", otherScript).After("protected"), say("Done.").After("protected"))
	p.Exec("--trust-project", "--permission-mode", "accept-edits", "Go on.").Want(streamio.Success)
	lacks(t, p.Read(p.Home+"/ran"), "other")
}

func TestAScriptThatChangesDuringTheRunNeverRuns(t *testing.T) {
	for i, c := range []struct {
		hook       string
		stillWorks bool
	}{
		{on("pre_tool", "true && ./ci/check.sh"), true},
		{on("pre_tool", "cd ci; timeout 9 bash -eu -o pipefail check.sh"), true},
		{"[[hooks.pre_tool]]\nargs = ['sh', 'ci/check.sh']", true},
		{on("pre_tool", "sh -c ci/check.sh"), false},
		{on("pre_tool", "ci/later.sh"), false},
		{on("pre_tool", "ci/beside.sh"), false},
	} {
		for _, owner := range []string{"user", "project"} {
			t.Run(fmt.Sprint(owner, i), func(t *testing.T) {
				p := checkout(t, "true", read("a.txt"), say("Done."))
				if owner == "user" {
					p.Settings(c.hook)
				} else {
					p.Write(".blitz/settings.toml", c.hook)
				}
				p.Write("ci/beside.sh", "#!/bin/sh\nexec \"$(dirname \"$0\")/check.sh\"\n")
				live := p.Drive("--trust-project")
				blitztest.Next[*streamio.Session](live)
				p.Write("ci/check.sh", otherScript)
				p.Write("ci/later.sh", otherScript)
				p.Write("ci/beside.sh", otherScript)
				p.Write(p.Home+"/ran", "")
				live.Send(&streamio.User{Text: "Go on."})
				out := live.Finish()
				contains(t, out.Notices(), "has changed")
				same(t, p.Read(p.Home+"/ran"), map[bool]string{true: "trusted\n"}[c.stillWorks])
				same(t, blitztest.One[*streamio.ToolResult](out).Denied, !c.stillWorks)
			})
		}
	}
}

func TestAWorktreeRunsTheScriptThatWasTrustedAndNotItsOwn(t *testing.T) {
	p := checkout(t, "ci/check.sh", read("a.txt"), say("Done."))
	p.Git("checkout", "-b", "stranger")
	p.Write("ci/check.sh", otherScript)
	p.Commit()
	p.Git("checkout", "main")
	p.Run("trust").WantCode(0)
	p.Exec("--worktree", "--ref", "stranger", "Go on.").Want(streamio.Success)
	same(t, p.Read(p.Home+"/ran"), "trusted\n")
}
