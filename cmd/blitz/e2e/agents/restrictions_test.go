package agents_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// A handWritten file is used by these arguments of exec.
type handWritten struct {
	path, text string
	args       []string
}

func agentFile(text string) handWritten {
	return handWritten{".claude/agents/audit.md", text, []string{"--agent", "audit", "Look."}}
}

func commandFile(text string) handWritten {
	return handWritten{".blitz/commands/audit.md", text, []string{"/audit"}}
}

func (h handWritten) tryToWrite(t *testing.T) *bt.Output {
	t.Helper()
	p := bt.New(t, bt.Files{h.path: h.text})
	p.Script(bt.Write("new.txt", "x"), bt.Say("Done."), bt.Say("Done."))
	out := p.Exec(append([]string{"--permission-mode", "accept-edits"}, h.args...)...)
	bt.Equal(t, "written under "+h.text, p.Exists("new.txt"), false)
	return out
}

func TestARestrictionAppliesUnderAnotherKindsKeyAndBelowATitle(t *testing.T) {
	t.Parallel()
	for _, file := range []handWritten{
		agentFile("---\nmode: plan\n---\nAudit."),
		agentFile("---\nallowed-tools: Read\n---\nAudit."),
		agentFile("# Auditor\n\n---\ntools: Read\nmode: subagent\n---\nAudit."),
		commandFile("—\ntools: Read\n—\nAudit."),
		commandFile("---\ndisallowed-tools: Write\n---\nAudit."),
		commandFile("---\npermissionMode: plan\n---\nAudit."),
	} {
		bt.Equal(t, "denials under "+file.text, len(bt.One[*streamio.Result](file.tryToWrite(t)).Denials), 1)
	}
}

func TestAFileWhoseRestrictionCannotApplyDoesNotRun(t *testing.T) {
	t.Parallel()
	for want, file := range map[string]handWritten{
		`audit.md:2: unknown key "toosl"; did you mean "tools"?`: agentFile("---\ntoosl: Read\n---\nAudit."),
		`audit.md:2: unknown key "mdoe"`:                         agentFile("---\nmdoe: plan\n---\nAudit."),
		"audit.md:2: max_turns cannot be zero":                   agentFile("---\nmaxTurns: 0\n---\nAudit."),
		"audit.md:2: readonly cannot be applied":                 agentFile("---\nreadonly: true\n---\nAudit."),
		"audit.md:2: its hooks cannot run":                       agentFile("---\nhooks:\n  PreToolUse: []\n---\nAudit."),
		"audit.md:2: max_cost_usd cannot be applied":             commandFile("---\nmax_cost_usd: 1\n---\nAudit."),
		`did you mean "explorer"?`:                               commandFile("---\nagent: explorr\n---\nAudit."),
		"SKILL.md:3: allowed-tools would not apply":              {".claude/skills/audit/SKILL.md", "```\n---\nallowed-tools: Read\n---\nAudit.\n```", []string{"/audit"}},
		"mode cannot be applied in a TOML command":               {".gemini/commands/audit.toml", "prompt = 'Audit.'\nmode = 'plan'", []string{"/audit"}},
		"reviewer.md: it is empty":                               {".blitz/agents/reviewer.md", "", []string{"--agent", "reviewer", "Look."}},
		"auditor.md: it is empty":                                {".claude/agents/auditor.md", "---\n---\n", []string{"--agent", "auditor", "Look."}},
		`coder.md:2: unknown key "tols"`:                         {".blitz/agents/coder.md", "---\ntols: Read\n---\nAudit.", []string{"Look."}},
	} {
		result := file.tryToWrite(t).Want(streamio.UsageError)
		bt.Contains(t, result.Error, want)
		bt.Equal(t, "steps", result.Usage.ModelCalls, 0)
	}
}

func TestARuleWithAMisspeltWhenIsNotTakenForPlainText(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".blitz/rules/a.md": "---\nwehn: after_agent\n---\nNo TODOs.",
		".blitz/rules/b.md": "---\non: after_agent\naction: block\n---\nNo TODOs.",
	})
	p.Script(bt.Say("Done."))
	bt.Contains(t, p.Exec("Look.").Want(streamio.UsageError).Error, `b.md:2: unknown key "on"`)
	p.Write(".blitz/rules/b.md", "No TODOs.")
	bt.Contains(t, p.Exec("Look.").Notices(), `a.md:2: unknown key "wehn"`)
}
