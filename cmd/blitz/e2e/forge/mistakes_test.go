package forge_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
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

func TestHintsNameTheJobsOptionsAndNoFlags(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.project.Setenv("DB_PASSWORD", "hunter2hunter2")
	issue := w.Issue(writer, "Fix the sum", "")
	outside := w.project.Write(w.project.Home+"/elsewhere/notes.txt", "")
	j := w.run(w.Ask(issue, writer, "@blitz fix it"), shell("echo $DB_PASSWORD"), read(outside), shell("touch /usr/new.txt"), modeltest.Reply{Status: 404})
	contains(t, j.want("error").summary, "check the name in the job's option model")
	results := strings.Join(j.requests[3].Texts(modeltest.KindResult), "\n")
	contains(t, results, "the job's option pass-env: DB_PASSWORD", "outside the workspace", "sandbox.shell_writable_paths")
	lacks(t, results+j.summary, " --")

	w.set("protect", "tests/**")
	summary := w.run(w.Ask(issue, writer, "@blitz again")).want("usage_error").summary
	contains(t, summary, "add the job's option verify")
	lacks(t, summary, " --")
}
