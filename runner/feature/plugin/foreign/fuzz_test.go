package foreign

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// What a conversion writes stays in its folder, and is in Blitz's own formats.
func FuzzConvert(f *testing.F) {
	const servers = `"mcpServers":{"s":{"command":"${extensionPath}/s","args":["a"],"env":{"A":"$B"}},"r":{"type":"http","url":"https://host.test"}}`
	f.Add(false, `{"name":"Kit","skills":"./","commands":["notes.md"],"userConfig":{"a":{}},`+servers+`}`,
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"${user_config.a}","if":"Bash(a *)","timeout":5}]}]}}`, "A note.")
	f.Add(true, `{"name":"kit","contextFileName":"notes.md","excludeTools":["run_shell_command(rm)"],"settings":[{"envVar":"K"}],`+servers+`}`,
		`{"AfterTool":[{"hooks":[{"type":"http","url":"https://host.test"}]}]}`, "prompt = '{{args}}'\n#\n")
	f.Fuzz(func(t *testing.T, isGemini bool, manifest, hooks, text string) {
		agent := claude()
		top := t.TempDir()
		if isGemini {
			agent = gemini()
		}
		c := &conversion{dir: filepath.Join(top, "kit")}
		for name, content := range map[string]string{agent.Manifest: manifest, "hooks/hooks.json": hooks, "notes.md": text, "commands/a.toml": text} {
			if err := c.write(name, []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
		_, failed := agent.Convert(c.dir, "kit", nil)
		if beside, _ := os.ReadDir(top); len(beside) != 1 {
			t.Errorf("it wrote outside its folder: %v", beside)
		}
		if failed != nil {
			return
		}
		written, _ := os.ReadFile(c.abs("hooks.toml"))
		if _, err := config.ParseHooks("hooks.toml", written); err != nil {
			t.Errorf("%v\n%s", err, written)
		}
		written, _ = os.ReadFile(c.abs("mcp.toml"))
		if _, err := config.ParseMCPServers("mcp.toml", written); err != nil {
			t.Errorf("%v\n%s", err, written)
		}
	})
}
