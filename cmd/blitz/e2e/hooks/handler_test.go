//go:build unix

package hooks_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAProgramGetsNoKeyUnlessItIsNamed(t *testing.T) {
	p := project(t, on("prompt_submit", "env > ~/plain; cat >> ~/plain")+on("stop", "env > ~/named", "allowed_env_vars = ['GITHUB_TOKEN']"), say("Done."))
	const key, token = "model-key-0123456789", "forge-token-0123456789"
	p.Env = append(p.Env, "ANTHROPIC_API_KEY="+key, "COPY="+key, "GITHUB_TOKEN="+token, "SLACK_TOKEN=slack-0123456789")
	p.Exec("Is " + key + " valid?").Want(streamio.Success)
	plain := p.Read(p.Home + "/plain")
	named := p.Read(p.Home + "/named")
	contains(t, plain, "SLACK_TOKEN=slack-0123456789", "BLITZ_PROJECT_DIR="+p.Dir)
	lacks(t, plain, key, token)
	contains(t, named, token)
	lacks(t, named, key)
}

func TestAServiceIsAskedAndNotFollowedElsewhere(t *testing.T) {
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/elsewhere":
			followed.Store(true)
		case r.Header.Get("Authorization") != "Bearer t0ken":
			http.Error(w, "who are you", http.StatusUnauthorized)
		case strings.Contains(string(body), `"path":"moved"`):
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, `{"decision":"deny","reason":"against policy"}`)
		}
	}))
	t.Cleanup(server.Close)
	p := project(t, fmt.Sprintf(`[[hooks.pre_tool]]
type = "http"
url = "%s/blitz?key=in-the-query"
headers = { Authorization = "Bearer $HOOK_TOKEN", X-Key = "in-a-header" }
allowed_env_vars = ["HOOK_TOKEN"]
`, server.URL), read("a.txt"), read("moved"), say("Done."))
	contains(t, p.Exec("Go on.").Notices(), "HOOK_TOKEN, which is not set")

	p.Setenv("HOOK_TOKEN", "t0ken")
	out := p.Exec("Go on.")
	contains(t, out.Want(streamio.Success).Denials[0].Reason, "against policy")
	contains(t, out.Notices(), "answered 307")
	same(t, followed.Load(), false)
	shown := p.Run("hooks").Stdout + p.Run("config", "show").Stdout
	contains(t, shown, server.URL, "$HOOK_TOKEN")
	lacks(t, shown, "in-the-query", "in-a-header")
}

const policy = `[[hooks.pre_tool]]
match = "run_shell_command"
type = "prompt"
prompt = "Deny anything that deletes outside the workspace or touches production."
`

func TestAModelJudgesACallAndAPassIsNoApproval(t *testing.T) {
	p := project(t, policy, shell("touch production"), say("FAIL: it touches production").After("touch production"),
		shell("touch b.txt").After("it touches production"), say("PASS: harmless"))
	p.Exec("Go on.").Want(streamio.NeedsApproval)
	same(t, p.Exists("production") || p.Exists("b.txt"), false)
}

func TestAJudgeIsMeteredAndCapped(t *testing.T) {
	p := project(t, policy)
	server := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(request.System, "touches production"):
			return modeltest.Say("PASS: harmless")
		case len(request.Texts(modeltest.KindResult)) == 0:
			return modeltest.Use("run_shell_command", args{"command": "echo ran"})
		}
		return modeltest.Say("Done.")
	})
	p.Env = append(p.Env, server.Env()...)
	result := p.Exec("--model", server.Model(), "Go on.").Want(streamio.Success)
	same(t, result.Usage.ModelCalls, 3)
	same(t, result.Usage.Tokens, server.Ledger())

	out := p.Exec("--model", server.Model(), "--max-turns", "1", "Go on.")
	out.Want(streamio.MaxTurns)
	lacks(t, blitztest.One[*streamio.ToolResult](out).Output, "ran")
}
