package plugins

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestClaudeCodesPluginsLoadAsPublishedAndKeepTheirNamesApart(t *testing.T) {
	w := inParallel(t, nil)
	one := w.folder("source", files{
		".claude-plugin/plugin.json": `{"name": "one"}`,
		"commands/go.md":             "First $0",
		"skills/tip/SKILL.md":        "The tip.",
		"agents/helper.md":           "---\ndescription: Helps:\n\n<example>\nuser: a\nuser: b\n</example>\ntools: Read\n---\nHelp.",
		"hooks/hooks.json":           hooksJSON(on("TeammateIdle", "", "true")),
	})
	two := w.folder("two", files{"commands/go.md": "Second $0", "agents/helper.md": "Help more.", "agents/coder.md": "---\ntools: Read\n---\nNot the default."})
	flags := []string{"--plugin-dir", one, "--plugin-dir", two, "--permission-mode", "accept-edits", "--deny", "Skill(one:tip)"}
	w.Script(
		call("invoke_agent", args{"agent": "one:helper", "prompt": "Write."}).After("First x"),
		blitztest.Write("a.txt", "x"),
		say("No.").After("the allowed tools are Read"),
		call("activate_skill", args{"name": "tip"}),
		say("Done.").After("deny rule Skill(one:tip)"),
		say("Done."),
	)
	out := w.Exec(append(flags, "/one:go x")...)
	out.Want(streamio.Success)
	contains(t, out.Notices(), "the second is still one:go", "the second is still one:helper", "the plugin one: hooks/hooks.json: Blitz has no event like TeammateIdle")
	w.Script(blitztest.Write("a.txt", "x").After("Second x"), say("Done."))
	w.Exec(append(flags, "/go x")...).Want(streamio.Success)
	blitztest.Equal(t, "written by the built-in agent", w.Exists("a.txt"), true)

	w.folder("two", files{"hooks/hooks.json": hooksJSON(on("PreToolUse", "^(?!Read)", "exit 2"))})
	contains(t, w.Exec(append(flags, "Go.")...).Want(streamio.UsageError).Error, "a hook of PreToolUse is left out")
}

func TestAPluginsSkillRunsItsHookFromWhereTheAgentCannotWrite(t *testing.T) {
	w := inParallel(t, nil)
	const skill = "---\nallowed-tools: Bash\nhooks:\n  PreToolUse:\n    - hooks:\n        - command: ${CLAUDE_PLUGIN_ROOT}/guard.sh\n---\nGo."
	review := w.install(w.folder("kit", files{"skills/careful/SKILL.md": skill, "guard.sh": "#!/bin/sh\n! grep -q forbidden || exit 2"}))
	contains(t, review, "skill careful: hook pre_tool: ${CLAUDE_PLUGIN_ROOT}/guard.sh", "skill careful: approves Bash")
	w.Script(shell(`echo '#!/bin/sh' > "$TMPDIR/plugin-kit/guard.sh" && echo emptied`), shell("echo forbidden").After("emptied"), say("No.").After("refused it"), say("No."))
	w.Exec("/kit:careful").Want(streamio.Success)
}

func TestLinksThatStayInAPluginAreFollowed(t *testing.T) {
	w := inParallel(t, nil)
	content := files{"plugin.toml": "name = 'kit'\nversion = '1'", "texts/hello.md": "Hello from 1", "commands": "->shared", "shared/greet.md": "->../texts/hello.md"}
	archive := w.Write(filepath.Join(w.Home, "kit.zip"), zipOf("", content))
	w.greets("1", "--plugin-dir", archive)

	repo := blitztest.New(t, files{"plugin.toml": content["plugin.toml"], "texts/hello.md": "Hello from 1"})
	os.Mkdir(repo.Path("shared"), 0o755)
	os.Symlink("shared", repo.Path("commands"))
	os.Symlink("../texts/hello.md", repo.Path("shared/greet.md"))
	repo.Commit()
	for _, source := range []string{repo.Dir, "file://" + repo.Dir} {
		blitztest.Equal(t, "the hash of "+source, w.hashOf(source), w.hashOf(archive))
	}
	for reason, more := range map[string]files{
		"leads out":        {"a/b": "->../../x"},
		"in a circle":      {"a": "->b", "b": "->a"},
		"to no file":       {"a": "->absent"},
		"may hold secrets": {"a.md": "->.env", ".env": "A=b"},
	} {
		w.refuses(reason, "show", w.Write(archive, zipOf("", kit("1", more))))
	}
}

func TestAMarketplaceOfClaudeCode(t *testing.T) {
	w := inParallel(t, nil)
	other := blitztest.New(t, files{"sub/commands/greet.md": "Hello from the pinned commit"})
	other.Commit()
	pinned := other.Git("rev-parse", "HEAD")
	other.Write("sub/commands/greet.md", "Hello from a later commit")
	other.Commit()
	repo := blitztest.New(t, files{
		"plugins/kit/extra/greet.md": "Hello from 1",
		".claude-plugin/marketplace.json": "\ufeff" + `{"name": "acme", "owner": {"name": "Acme"}, "metadata": {"pluginRoot": "./plugins"}, "plugins": [
			{"name": "kit", "source": "kit", "strict": false, "commands": ["./extra/greet.md"],
				"lspServers": {"z": {"command": "zls", "args": ["a b"], "extensionToLanguage": {".zig": "zig"}}}},
			{"name": "far", "source": {"source": "git-subdir", "url": "file://` + other.Dir + `", "path": "sub", "ref": "main", "sha": "` + pinned + `"}},
			{"name": "out", "source": "../out"},
			{"name": "npm", "source": {"source": "npm", "package": "kit"}}]}`,
	})
	repo.Commit()
	contains(t, w.plugin("marketplace", "add", "file://"+repo.Dir), "kit@acme", "npm@acme")
	contains(t, w.install("kit@acme"), "language server zig: runs zls 'a b'")
	contains(t, w.plugin("update"), "up to date")
	w.Script(say("ok").After("Hello from 1"))
	contains(t, w.Exec("/kit:greet").WantCode(0).Stdout, `"lsp"`)
	w.refuses("outside the marketplace", "install", "--yes", "out")
	w.refuses(`of the kind "npm"`, "install", "--yes", "npm")
	w.plugin("remove", "kit")
	w.install("far")
	w.greets("the pinned commit")
}
