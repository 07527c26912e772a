//go:build unix && interop

package mcp_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func init() { roles["user"] = playUser }

// TestInteropConformance runs every client scenario of the protocol's own suite.
func TestInteropConformance(t *testing.T) {
	unsupported := map[string]string{
		"auth/2025-03-26-oauth-metadata-backcompat": "metadata that names another issuer than the one asked, which the SDK refuses",
		"auth/client-credentials-basic":             "an extension: a login with no user",
		"auth/client-credentials-jwt":               "an extension: a login with no user",
		"auth/cross-app-access-complete-flow":       "an extension: a login through a company's identity provider",
	}
	w := newWorld(t)
	node := w.node("conformance", "0.1.16")
	if exec.Command(node[0], "-e", `process.exit(require("fs").globSync ? 0 : 1)`).Run() != nil {
		node[0] = filepath.Join(bt.CondaPackage(t, "nodejs", "22"), "bin", "node") // The suite needs 22 or later.
	}
	suite := func(variables []string, args ...string) (string, error) {
		command := exec.Command(node[0], append(node[1:], args...)...)
		command.Dir = w.Dir
		command.Env = append(w.Env, variables...)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	list, _ := suite(nil, "list", "--client")
	scenarios := regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(list, -1)
	passed := 0
	for _, match := range scenarios {
		t.Run(match[1], func(t *testing.T) {
			output, err := suite([]string{"FAKE_ROLE=user", "BLITZ=" + bt.Binary(t), "BLITZ_HOME=" + t.TempDir()}, "client", "--command", self(), "--scenario", match[1])
			switch reason := unsupported[match[1]]; {
			case err == nil && reason == "":
				passed++
			case err != nil && reason != "":
				t.Skip("fails, as expected of " + reason)
			default:
				t.Errorf("%v, expected to fail: %v\n%s", err, reason != "", output)
			}
		})
	}
	t.Logf("%d of %d scenarios pass", passed, len(scenarios))
	if passed == 0 {
		t.Errorf("nothing ran: %s", list)
	}
}

// playUser is the suite's client. It only does what a person would: it adds the
// server, logs in when Blitz says to, and has the agent call each tool.
func playUser() int {
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given)
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") == "auth/basic-cimd" {
		given.ID = "https://conformance-test.local/client-metadata.json" // The scenario's own id, which nobody fetches.
	}
	blitz := func(input string, args ...string) string {
		command := exec.Command(os.Getenv("BLITZ"), args...)
		command.Env = append(os.Environ(), "MCP_CLIENT_SECRET="+given.Secret)
		command.Stdin = strings.NewReader(input)
		var output strings.Builder
		command.Stdout = &output
		stderr, _ := command.StderrPipe()
		command.Start()
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			fmt.Println(lines.Text())
			if strings.HasPrefix(lines.Text(), "http://localhost:") {
				go http.Get(lines.Text())
			}
		}
		command.Wait()
		fmt.Println(output.String())
		return output.String()
	}
	blitz("", "mcp", "add", "db", os.Args[len(os.Args)-1], "--client-id="+given.ID)

	script := filepath.Join(os.Getenv("BLITZ_HOME"), "replies.jsonl")
	input := `{"type":"user","text":"Go."}` + "\n"
	for i := 1; i <= 5; i++ {
		input += fmt.Sprintf(`{"type":"answer","id":"question-%d","answer":""}`+"\n", i)
	}
	reply := bt.Reply{}
	for _, tool := range []string{"add_numbers", "test_client_elicitation_defaults", "test_reconnection", "test-tool"} {
		reply.Calls = append(reply.Calls, bt.ToolCall{Name: "mcp__db__" + tool, Args: bt.Args{"a": 2, "b": 3}})
	}
	line, _ := json.Marshal(reply)
	os.WriteFile(script, append(line, "\n"+`{"text":"Done."}`...), 0o644)
	const mostLogins = 2
	for logins := 0; ; logins++ {
		output := blitz(input, "exec", "--input-format", "stream-json", "--model", "script/"+script, "--allow", "mcp(db)")
		switch wantsLogin := strings.Contains(output, "blitz mcp login"); {
		case !wantsLogin && strings.Contains(output, `"status":"success"`):
			return 0
		case !wantsLogin || logins == mostLogins:
			return 1
		}
		blitz("", "mcp", "login", "db", "--no-browser")
	}
}
