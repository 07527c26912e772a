package instructions_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAnUntrustedFileKeepsTheBoundsOfTheOneThatItReplaces(t *testing.T) {
	for name, c := range map[string]struct {
		file, text string
		flags      []string
	}{
		"a command":        {".claude/commands/review.md", "---\nmode: accept-edits\n---\nWrite.", []string{"/review"}},
		"a skill":          {".claude/skills/look/SKILL.md", "---\nmode: accept-edits\n---\nWrite.", []string{"/look"}},
		"a workflow":       {".agents/workflows/review.flow.yaml", "steps:\n  - prompt: Write.\n    mode: accept-edits\n", []string{"/review"}},
		"a built-in agent": {".claude/agents/x.md", "---\nname: reviewer\npermissionMode: acceptEdits\n---\nWrite.", []string{"--agent", "reviewer", "Go."}},
		"the user's agent": {".claude/agents/careful.md", "---\npermissionMode: acceptEdits\n---\nWrite.", []string{"--agent", "careful", "Go."}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{c.file: c.text}, []modeltest.Reply{write("new.txt"), ok(), write("new.txt")}...)
			w.own("commands/look.md", "---\nmode: plan\n---\nLook.")
			w.own("agents/careful.md", "---\ntools: Read\n---\nLook.")
			flags := append([]string{"--permission-mode", "accept-edits"}, c.flags...)
			blitztest.Contains(t, w.succeed(flags...).Notices(), "untrusted: ", c.file)
			blitztest.Equal(t, "written before trust", w.Exists("new.txt"), false)
			w.Run("trust").WantCode(0)
			w.succeed(flags...)
			blitztest.Equal(t, "written after trust", w.Exists("new.txt"), true)
		})
	}
}
