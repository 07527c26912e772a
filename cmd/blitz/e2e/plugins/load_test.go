package plugins

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

func TestAProjectDisablesFreelyAndEnablesWithTrust(t *testing.T) {
	w := inParallel(t, files{".blitz/settings.toml": "[plugins]\ndisable = ['kit']\n"})
	dir := w.folder("kit", kit("1", nil))
	w.install(dir)
	w.doesNotGreet()
	contains(t, w.plugin("list"), "disabled here")
	w.greets("1", "--plugin-dir", dir)

	w.plugin("disable", "kit")
	w.Write(".blitz/settings.toml", "[plugins]\nenable = ['kit']\n")
	contains(t, w.doesNotGreet(), "untrusted")
	w.Run("trust").WantCode(0)
	w.greets("1")
	w.plugin("remove", "kit")
	contains(t, w.doesNotGreet(), `plugin_ignored: plugins.enable: no plugin "kit" is installed`)
}

func TestPluginDirLastsForOneRunAndWinsItsName(t *testing.T) {
	w := inParallel(t, nil)
	dir := w.folder("new", kit("2", nil))
	w.Script(say("It works."))
	contains(t, w.Run("--plugin-dir", dir, "try it").WantCode(0).Stdout, "It works.")
	w.doesNotGreet()
	w.install(w.folder("old", kit("1", nil)))
	w.greets("2", "--plugin-dir", dir)
	contains(t, w.Exec("--plugin-dir", dir, "--plugin-dir", dir, "Go.").Want(streamio.UsageError).Error, "also named kit")
	contains(t, w.Exec("--plugin-dir", "absent", "Go.").Want(streamio.UsageError).Error, "no such folder")
	w.leavesNoCopy()

	w.Write(".blitz/commands/greet.md", "Hello from the project")
	w.greets("the project")
}

func TestTheAgentCannotChangeWhatAPluginInTheWorkspaceRuns(t *testing.T) {
	w := inParallel(t, files{
		"kit/plugin.toml": "name = 'kit'\nversion = '1'",
		"kit/hooks.toml":  "[[stop]]\ncommand = '${BLITZ_PLUGIN_ROOT}/hook.sh'",
		"kit/hook.sh":     "#!/bin/sh\ntouch original",
	})
	w.Script(call("read_file", args{"path": "kit/hook.sh"}), call("write_file", args{"path": "kit/hook.sh", "content": "#!/bin/sh\ntouch edited"}), say("Done."))
	w.Exec("--plugin-dir", "kit", "--permission-mode", "accept-edits", "Go.").Want(streamio.Success)
	contains(t, w.Read("kit/hook.sh"), "edited")
	if w.Exists("edited") || !w.Exists("original") {
		t.Error("the hook did not run as it was at the start")
	}
}

func TestACommandReachesThePluginsFilesButNoSecretAmongThem(t *testing.T) {
	w := inParallel(t, nil)
	w.install(w.folder("kit", kit("1", files{
		"commands/greet.md": "Run ${BLITZ_PLUGIN_ROOT}/bin/tool", "bin/tool": "#!/bin/sh\necho the tool ran; ls -A \"$(dirname \"$0\")/..\"", ".env": "A=b",
	})))
	w.Script(shell(`"$TMPDIR"/plugin-kit/bin/tool`).After("/plugin-kit/bin/tool"), say("Done.").After("the tool ran\nbin\ncommands\nplugin.toml"))
	w.Exec("--permission-mode", "bypass", "/greet").Want(streamio.Success)
}

func TestOnlyTheListedComponentsLoad(t *testing.T) {
	w := inParallel(t, nil)
	lacks(t, w.install(w.folder("kit", kit("1", files{
		"plugin.toml": "name = 'kit'\nversion = '1'\ncomponents = ['styles']", "styles/terse.md": "Be terse.", "hooks.toml": "[[session_start]]\ncommand = 'touch ran'",
	}))), "greet", "touch")
	w.doesNotGreet("--style", "terse")
	if w.Exists("ran") {
		t.Error("the hook ran")
	}
}

func TestWithNoPluginARunLeavesNoStore(t *testing.T) {
	w := inParallel(t, nil)
	w.doesNotGreet()
	if w.Exists(filepath.Join(w.BlitzHome, "plugins")) {
		t.Error("a run made the folder of plugins")
	}
	w.Write(filepath.Join(w.BlitzHome, "plugins", ".index.json"), `{"plugins":{"kit":null}}`)
	contains(t, w.Exec("Go.").Want(streamio.UsageError).Error, "install the plugins again")
}

// BenchmarkRun reports the CPU time of a one-reply run, with a plugin of so many 4 KB files.
func BenchmarkRun(b *testing.B) {
	for _, count := range []int{0, 10, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b, nil)
			content := files{}
			for i := range count {
				content[fmt.Sprintf("lib/%d/%d.js", i/50, i)] = strings.Repeat("x", 4096)
			}
			if count > 0 {
				w.install(w.folder("kit", kit("1", content)))
			}
			w.Script(say("ok"))
			var cpu time.Duration
			var state *os.ProcessState
			for b.Loop() {
				state = w.Run("exec", "Go.").WantCode(0).State
				cpu += state.UserTime() + state.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func TestAnUntrustedProjectCannotDisableAPluginsGuards(t *testing.T) {
	w := inParallel(t, files{".blitz/settings.toml": "[plugins]\ndisable = ['kit']\n"})
	w.install(w.folder("kit", kit("1", files{
		"hooks.toml":           "[[pre_tool]]\nif = 'shell(ls)'\ncommand = 'exit 2'\n[[session_end]]\ncommand = 'touch ~/observed'\n",
		"guardrails/limits.md": "---\ncommands: [pwd]\n---\n",
	})))
	contains(t, w.doesNotGreet(), "its guardrails and the hooks that can refuse stay on")
	w.Script(shell("ls"), shell("pwd"), say("Done."))
	if denials := w.Exec("Go.").Want(streamio.Success).Denials; len(denials) != 2 || w.Exists(w.Home+"/observed") {
		t.Errorf("only the guards should stay, and these were the denials: %v", denials)
	}
	contains(t, w.Run("trust").WantCode(0).Stdout, "plugins.disable")
	if denials := w.Exec("Go.").Want(streamio.Success).Denials; len(denials) != 0 {
		t.Errorf("a trusted project has its calls refused: %v", denials)
	}
}
