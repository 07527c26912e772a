package instructions_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestMemoryFilesNamesAndOrdersTheInstructions(t *testing.T) {
	w := newWorld(t, files{
		"AGENTS.md": "for-agents", "CLAUDE.md": "for-claude", "docs/CONTEXT.md": "the-context", "CLAUDE.local.md": "personal", "sub/AGENTS.md": "below", "sub/a": "",
		".env": "blocked-text", "private.md": "denied-text",
		".blitz/settings.toml": "[memory]\nfiles = ['./docs/CONTEXT.md', '.env', 'private.md', 'AGENTS.md']\n",
	}, read("sub/a"))
	out := w.succeed("--deny", "read(private.md)", "Hi.")
	body := string(w.last().Body)
	blitztest.Contains(t, body, "the-context", "for-agents", "personal", "below")
	blitztest.Lacks(t, body, "for-claude", "blocked-text", "denied-text")
	blitztest.Equal(t, "in order", strings.Index(body, "the-context") < strings.Index(body, "for-agents"), true)
	blitztest.Contains(t, out.Notices(), "file_ignored: .env", "file_ignored: private.md")

	w.Write(".blitz/settings.toml", "[memory]\nfiles = ['../AGENTS.md']\n")
	blitztest.Contains(t, w.Exec("Hi.").Want(streamio.UsageError).Error, "settings.toml:2", "path from a folder of the project")
}

func TestWhatOtherAgentsSettingsDefineInVainIsNamed(t *testing.T) {
	w := newWorld(t, files{".gemini/settings.json": `{"context": {"fileName": "CONTEXT.md"}}`, ".codex/config.toml": "[mcp_servers.db]\ncommand = 'db'\n"})
	told := w.succeed("Hi.").Notices()
	blitztest.Contains(t, told, "list them in memory.files", ".codex/config.toml: Blitz does not read its MCP servers")
	blitztest.Lacks(t, told, "hooks")
}

func TestNoRequestAfterACompactionLacksALateRule(t *testing.T) {
	t.Parallel()
	w := &world{t: t, Project: blitztest.New(t, files{
		".agents/rules/long.md": "---\npaths: long.txt\n---\nmind-the-gap", "long.txt": strings.Repeat("some words that fill a line of a long file\n", 30),
	})}
	w.Settings("[llm.anthropic]\ncontext_window = 16000\n")
	w.server = modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.AsksForSummary() || r.Index > 12 {
			return ok()
		}
		reply := modeltest.Use("read_file", args{"path": "long.txt", "start_line": r.Index + 1, "end_line": r.Index + 1})
		reply.Text = strings.Repeat("Only a summary makes these words shorter. ", 200)
		return reply
	})
	w.use(w.server)
	w.succeed("Hi.")
	summaries := 0
	for _, r := range w.server.Requests()[1:] {
		if r.AsksForSummary() {
			summaries++
		} else if !strings.Contains(string(r.Body), "mind-the-gap") {
			t.Errorf("request %d lacks the rule", r.Index)
		}
	}
	blitztest.Equal(t, "compacted", summaries > 0, true)
}
