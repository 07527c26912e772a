package policy_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestTheListsOfCommandsAreShownAndExplained(t *testing.T) {
	p := bt.New(t, nil)
	p.Settings("[sandbox.commands]\nallow = ['go *', 'git *']\ndeny = ['git push *']\n")
	bt.Contains(t, p.Run("permissions").WantCode(0).Stdout, "only  shell(go *)", "only  shell(git *)")
	bt.Contains(t, p.Run("permissions", "explain", "go test | tail -5").Stdout, "deny: shell(tail -5) is not in sandbox.commands.allow", "only shell(go *), shell(git *)")
	bt.Contains(t, p.Run("permissions", "explain", "git status").Stdout, "allow: read-only")
	bt.Contains(t, p.Run("permissions", "remove", "shell(git push *)").WantCode(2).Stderr, "sandbox.commands.deny", ".env.toml:3")
}

func TestAWholeRuleInAListOfCommandsIsRefused(t *testing.T) {
	p := bt.New(t, nil)
	for _, list := range []string{"deny = ['shell(git push *)']", "allow = ['Bash(go:*)']", "auto_approve = [' ']"} {
		p.Settings("[sandbox.commands]\n" + list)
		bt.Contains(t, p.Run("permissions").WantCode(2).Stderr, ".env.toml:2", "pattern alone")
	}
}
