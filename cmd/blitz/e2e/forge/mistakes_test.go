package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
)

func TestServersInAnotherFormatAreNotQuotedInThePost(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	for _, servers := range []string{"mcpServers:\n  db:\n    env: {DB: hunter2}", `"mcpServers": {"db": {"env": {"DB": "hunter2"}}}`} {
		w.set("prompt", "Count.", "mcp-config", servers)
		j := w.run(w.Scheduled()).want("usage_error")
		contains(t, j.summary, "mcp-config is neither a JSON object nor a path")
		lacks(t, j.summary+j.Stdout, "hunter2")
	}
}

func TestPatternsWithCommasAreRefused(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("prompt", "Count.", "expose", ".env, .env.test", "allow-paths", "*.{yml,yaml}")
	out := w.run(w.Scheduled()).want("usage_error").Stdout
	contains(t, out, "give one pattern a line, such as .env")
	lacks(t, out, "allow-paths")
}
