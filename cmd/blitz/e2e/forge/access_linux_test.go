package forge_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

const inDotEnv = "value-of-the-dot-env-0123456789"

func TestCommandsReadAnExposedFileWhoseValuesStayOutOfTheChange(t *testing.T) {
	onEachMachine(t, func(t *testing.T, w *world) {
		w.set("prompt", "Fix it.", "expose", "certs/*.pem\r\n.env", "setup", "echo API_KEY=value-of-the-dot-env-$(seq -s '' 0 9) > .env")
		j := w.run(w.Scheduled(), shell("cat .env | tee copy.txt"), say("Done.")).want("blocked")
		contains(t, j.heard(), "API_KEY=[masked")
		contains(t, j.summary, "the change holds a secret")
		lacks(t, j.heard()+w.project.Read(j.outputs["patch"]), inDotEnv)
	})
}

func TestAFileThatCannotBeHiddenNamesTheOption(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if m.Namespaces {
			return
		}
		w := newWorld(m.T, forgetest.GitLab, nil)
		w.project.Write(".env", "API_KEY="+inDotEnv+"\n")
		w.set("prompt", "Fix it.")
		contains(m.T, w.run(w.Scheduled(), fix()).want("error").summary, "with the job's option expose: .env")
	})
}

func TestTheBaseBranchsServersAndExposedFilesAreOnlyForWork(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "bugs"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Three are open."}}}, nil, nil
	})
	tracker := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(tracker.Close)
	definition := `{"mcpServers": {"tracker": {"url": "` + tracker.URL + `"}}}`
	ask := modeltest.Use("mcp__tracker__bugs", args{})
	onBoth(t, files{"ci/servers.json": definition}, func(t *testing.T, w *world) {
		w.project.Write(".env", "MODE=plain\n")
		pull := w.Pull(writer, "feature", files{"ci/servers.json": "not JSON"})
		w.set("prompt", "Count the bugs.", "allow", "mcp(tracker)", "expose", ".env", "allowed-users", stranger, "mcp-config", "./ci/servers.json")
		heard := w.run(w.Pushed(pull, writer), ask, read(".env"), say("Three.")).want("success").heard()
		contains(t, heard, "Three are open.", "MODE=plain")

		w.set("prompt", "Count again.", "mcp-config", definition)
		heard = w.run(w.Pushed(pull, stranger), ask, read(".env"), say("Unknown.")).want("success").heard()
		lacks(t, heard, "Three are open.", "MODE=plain")
		heard = w.run(w.Scheduled(), ask, shell("env"), say("Three.")).want("success").heard()
		contains(t, heard, "Three are open.")
		lacks(t, heard, tracker.URL)

		w.set("mcp-config", "missing.json")
		contains(t, w.run(w.Scheduled()).want("usage_error").summary, "a file on the base branch")
	})
}

func TestThePrivateAuthorityOfTheSettingsReachesTheAPIAndGit(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.project.Write(filepath.Join(w.project.Home, "ca.pem"), "\ufeff"+w.Secure())
		w.set("prompt", "Fix it.")
		contains(t, w.run(w.Scheduled()).want("error").Stderr, "certificate")
		w.project.Settings("network.ca_file = '~/ca.pem'")
		w.run(w.Scheduled(), fix(), say("Fixed.")).want("success")
		contains(t, w.file(w.proposed().Branch, "sum.txt"), "fixed")
	})
}
