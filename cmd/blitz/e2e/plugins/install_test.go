package plugins

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheExampleInstallsAndRuns(t *testing.T) {
	w := inParallel(t, files{"a.txt": "clean\ndirty \n"})
	w.plugin("marketplace", "add", filepath.Join(blitztest.Root(t), "examples", "plugins", "marketplace.toml"))
	review := w.install("lint-kit@acme")
	contains(t, review, "hook pre_tool on run_shell_command: ${BLITZ_PLUGIN_ROOT}/hooks/keep-checks.sh", "MCP server lint:",
		"skill lint: may run scripts/lint.sh", "command /fix-lint", "agent linter", "Installed lint-kit 1.2.0.")
	if strings.Index(review, "MCP server") > strings.Index(review, "command /") {
		t.Errorf("what runs code does not come first:\n%s", review)
	}
	w.Script(
		call("activate_skill", args{"name": "lint"}).After("Use the lint skill on a.txt"),
		call("run_skill_script", args{"skill": "lint", "script": "lint.sh", "args": []string{"a.txt"}}).After("PATH:LINE"),
		call("mcp__lint__rules", nil).After("a.txt:2"),
		shell("git commit --no-verify").After("No line ends in white space."),
		call("read_file", args{"path": "a.txt"}).After("mend the lint instead"),
		call("write_file", args{"path": "a.txt", "content": "clean\ndirty\n"}),
		call("invoke_agent", args{"agent": "linter", "prompt": "Check again."}),
		say("Nothing is left."),
		say("Done.").After("Nothing is left."),
	)
	w.Exec("--permission-mode", "accept-edits", "--allow", "mcp(lint)", "/fix-lint a.txt").Want(streamio.Success)
	contains(t, w.Read(filepath.Join(w.BlitzHome, "plugins/lint-kit/.data/edits.jsonl")), `"tool":"write_file"`)
	contains(t, w.plugin("list"), "lint-kit  1.2.0    enabled  lint-kit@acme")
	contains(t, w.Run("hooks").WantCode(0).Stdout, "plugin lint-kit: hooks.toml:1")
}

func TestWithoutATerminalOnlyYesInstalls(t *testing.T) {
	w := inParallel(t, nil)
	dir := w.folder("kit", kit("1", files{
		"hooks.toml":         "[[session_start]]\ncommand = \"touch ran\\u001b[2K\\nAdds:\"\nallowed_env_vars = ['OPENAI_API_KEY']\n",
		"mcp.toml":           "[[servers]]\nname = 's'\ncommand = 'touch'\nargs = ['ran']\nenv = { NODE_OPTIONS = '--require x' }\n",
		"commands/wild.md":   "---\npermission_mode: [x, {y: z}]\nmode: bypass\n---\nGo.",
		"commands/broken.md": "---\nmode: sideways\n---\nGo.",
	}))
	out := w.Pipe("y\n", "plugin", "install", dir).WantCode(2)
	contains(t, out.Stderr, "give --yes")
	contains(t, out.Stdout, `touch ran\x1b[2K\nAdds:; is given your OPENAI_API_KEY`, "NODE_OPTIONS=--require x",
		"command /wild: runs in the permission mode bypass", "Will not load:\n  commands/broken.md:2")
	w.doesNotGreet()
	if w.Exists("ran") || w.Exists(filepath.Join(w.BlitzHome, "plugins", "kit")) {
		t.Error("a plugin that was refused left a trace")
	}
	w.leavesNoCopy()
}

func TestDisableEnableUpdateAndRemove(t *testing.T) {
	w := inParallel(t, nil)
	dir := w.folder("kit", kit("1", nil))
	w.install(dir)
	w.folder("kit", kit("2", nil))
	w.greets("1")
	w.plugin("disable", "Kit")
	w.doesNotGreet()
	w.refuses("give --yes", "update")
	contains(t, w.plugin("update", "--yes"), "It replaces kit 1", "still disabled")
	w.plugin("enable", "kit")
	w.greets("2")
	contains(t, w.plugin("update", "kit"), "up to date")

	w.folder("kit", kit("3", nil))
	w.plugin("update", "--yes")
	if w.Exists(filepath.Join(w.BlitzHome, "plugins/kit/1")) || !w.Exists(filepath.Join(w.BlitzHome, "plugins/kit/2")) {
		t.Error("the last version, and no earlier one, must be kept for running sessions")
	}
	w.folder("kit", files{"plugin.toml": "name = 'other'\nversion = '4'"})
	w.refuses("holds the plugin other, not kit", "update", "--yes")
	w.refuses(`did you mean "kit"?`, "remove", "kitt")
	w.refuses("no plugin", "remove", "..")
	w.plugin("remove", "kit")
	w.doesNotGreet()
	if w.Exists(filepath.Join(w.BlitzHome, "plugins/kit")) {
		t.Error("its files are still there")
	}
	contains(t, w.plugin("list", "--json"), "[]")
}

func TestAChangedPluginLoadsOnlyOnceItIsUpdated(t *testing.T) {
	for name, change := range map[string]func(w world, dir string){
		"edited":  func(w world, dir string) { w.Write(dir+"/commands/greet.md", "Hello from 9") },
		"added":   func(w world, dir string) { w.Write(dir+"/hooks.toml", "[[session_start]]\ncommand = 'touch ran'") },
		"linked":  func(w world, dir string) { os.Symlink(w.Dir, dir+"/agents") },
		"deleted": func(w world, dir string) { os.RemoveAll(dir) },
	} {
		t.Run(name, func(t *testing.T) {
			w := inParallel(t, nil)
			w.install(w.folder("kit", kit("1", nil)))
			change(w, filepath.Join(w.BlitzHome, "plugins/kit/1"))
			contains(t, w.doesNotGreet(), "plugin_ignored", "blitz plugin update kit")
			contains(t, w.plugin("list"), "changed")
			w.plugin("update", "--yes")
			w.greets("1")
			if w.Exists("ran") {
				t.Error("a hook that was not reviewed ran")
			}
		})
	}
}

func TestABadSourceIsRefusedAndTheOldVersionStays(t *testing.T) {
	w := inParallel(t, nil)
	w.install(w.folder("kit", kit("1", nil)))
	sized := func(declared uint64) string {
		var buffer bytes.Buffer
		archive := zip.NewWriter(&buffer)
		file, _ := archive.CreateRaw(&zip.FileHeader{Name: "big", UncompressedSize64: declared, CompressedSize64: 100})
		file.Write(make([]byte, 100))
		archive.Close()
		return buffer.String()
	}
	many := kit("1", nil)
	for i := range 10_000 {
		many[fmt.Sprint(i)] = ""
	}
	with := func(name, text string) string { return zipOf("", kit("1", files{name: text})) }
	for i, c := range []struct{ archive, reason string }{
		{with("../outside", "x"), "leads out"},
		{with(`..\outside`, "x"), "leads out"},
		{with(w.Path("outside"), "x"), "leads out"},
		{with("link", "->"+w.Dir), "link is a link"},
		{with("./plugin.toml", "name = 'second'"), "plugin.toml twice"},
		{with("a\nb", "x"), "control character"},
		{sized(128<<20 + 1), "128 MiB"},
		{sized(1 << 63), "128 MiB"},
		{sized(10), "not a valid zip"},
		{zipOf("", many), "10000 files"},
		{with("a", "b")[:60], "neither a folder nor a zip"},
		{zipOf("", files{"README.md": "x"}), "no plugin.toml"},
		{zipOf("", files{"gemini-extension.json": "{}"}), "blitz plugin import gemini"},
		{zipOf("", files{"commands/a.md": "x", "hooks.toml": ""}), "no plugin.toml"},
		{with("plugin.toml", "name = '../kit'\nversion = '1'"), "plugin.toml:1: the name"},
		{with("plugin.toml", "name = 'kit'\nversion = '..'"), "plugin.toml:2: the version"},
		{with("plugin.toml", "name = 'kit'\nversion = 1.10"), "plugin.toml:2: write the version in quotes"},
		{with("plugin.toml", "name = 'kit'\nversion = '1'\ncomponent = []"), `did you mean "components"`},
		{with("hooks.toml", "[[pre_tol]]\ncommand = 'true'"), "hooks.toml:1"},
		{with("hooks.toml", "[[pre_tool]]\ncommand = 'true'\nif = 'shell('"), "no run would start"},
		{with("mcp.toml", "[[servers]]\nname = 's'"), "mcp.toml:1"},
		{with("guardrails/g.md", "---\nstage: never\n---\nNo."), "guardrails/g.md:2"},
	} {
		w.refuses(c.reason, "install", "--yes", w.Write(filepath.Join(w.Home, fmt.Sprint(i, ".zip")), c.archive))
	}
	linked := w.folder("linked", kit("1", nil))
	os.Symlink(w.Dir, filepath.Join(linked, "skills"))
	w.refuses("skills is a link", "install", "--yes", linked)
	w.refuses("no such folder", "install", "--yes", "./absent")
	w.refuses("is empty", "install", "--yes", "")
	w.greets("1")
	if w.Exists("outside") {
		t.Error("an archive wrote outside its folder")
	}
}

func TestAnInstallThatCannotBeRecordedIsUndone(t *testing.T) {
	w := inParallel(t, nil)
	w.install(w.folder("kit", kit("1", nil)))
	// No temporary file can be named after one whose name is as long as can be.
	index := filepath.Join(w.BlitzHome, "plugins", ".index.json")
	long := filepath.Join(w.Home, strings.Repeat("x", 255))
	os.Rename(index, long)
	os.Symlink(long, index)
	w.Run("plugin", "install", "--yes", w.folder("kit", kit("1", files{"commands/greet.md": "Changed"}))).WantCode(1)
	w.greets("1")
}

func TestInstallsAtTheSameTimeAreAllKept(t *testing.T) {
	w := inParallel(t, nil)
	var runs []*blitztest.Live
	names := []string{"kit-a", "kit-b", "kit-c", "kit-d", "kit-e"}
	for _, name := range names {
		runs = append(runs, w.Start("plugin", "install", "--yes", w.folder(name, files{"plugin.toml": "version = '1'\nname = '" + name + "'"})))
	}
	for _, run := range runs {
		run.Finish().WantCode(0)
	}
	contains(t, w.plugin("list"), names...)
}

func TestAManifestSavedOnWindowsReadsTheSame(t *testing.T) {
	w := inParallel(t, nil)
	manifest := "\uFEFFName = ' Kit '\r\n\r\nVersion = '1'\r\nlicense = 'MIT'\r\n"
	w.install(w.Write("kit.zip", zipOf(`kit\`, files{"": "", "plugin.toml": manifest, `commands\greet.md`: "Hello from 1"})))
	contains(t, w.plugin("list", "--json"), `"name":"kit","version":"1"`)
	w.greets("1")
}
