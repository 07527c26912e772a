//go:build unix

package calls_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAPromptMayBeginWithADash(t *testing.T) {
	for prompt, args := range map[string][]string{
		"- [ ] rename it":        {"- [ ] rename it", "--max-turns", "3"},
		"---\ntitle: Bug\n---":   {"--max-turns", "3", "---\ntitle: Bug\n---"},
		"--dry-run is ignored":   {"--max-turns", "3", "--dry-run is ignored"},
		"--model takes no alias": {"-p", "--model takes no alias"},
	} {
		p := bt.New(t, nil)
		p.Script(bt.Say("Done.").After(prompt))
		p.Exec(args...).Want(streamio.Success)
	}
}

func TestAFlagQuotedWithItsValueIsNeverPartOfThePrompt(t *testing.T) {
	p := bt.New(t, nil)
	p.Script(bt.Say("Done."))
	bt.Contains(t, p.Exec("--max-turns 1").Want(streamio.UsageError).Error, "two arguments")
	bt.Contains(t, p.Exec("--max-trns 1", "Go on.").Want(streamio.UsageError).Error, "unknown flag")
}

func TestAWorktreesNameAfterASpaceGetsTheRemedy(t *testing.T) {
	p := bt.New(t, nil)
	bt.Contains(t, p.Exec("--worktree", "docs", "- fix the links").Want(streamio.UsageError).Error, "--worktree=docs")
}

func TestWhatAProjectMayNotSetIsAWarningHoweverItIsWritten(t *testing.T) {
	const settings = "[blitz]\nauto_approve = true\n[log]\ndir = 'x'\n[audit]\ndir = 'x'\n[sandbox]\nshell = false\n[llm.openai]\nbase_url = '$GATEWAY'\n"
	p := bt.New(t, bt.Files{".blitz/settings.toml": settings})
	p.Script(bt.Say("Done."))
	out := p.Exec("Go on.")
	out.Want(streamio.Success)
	bt.Contains(t, out.Notices(), "settings.toml:2: blitz.auto_approve is ignored", "log is ignored", "audit.dir is", "sandbox.shell is", "llm.openai.base_url is")

	// A misspelt restriction would be lost.
	p.Write(".blitz/settings.toml", "[permissions]\ndney = ['shell(*)']\n")
	p.Exec("Go on.").Want(streamio.UsageError)
}
