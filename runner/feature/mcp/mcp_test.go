package mcp

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

func TestOtherAgentsFilesAreRead(t *testing.T) {
	program := config.MCPServer{Name: "db", Command: "serve", Args: []string{"--port", "80"}, Env: map[string]string{"DEBUG": "true"}}
	const body = `{"db": {"command": "serve", "args": ["--port", 80], "env": {"DEBUG": true}, "autoApprove": []}}`
	for text, want := range map[string]config.MCPServer{
		`{"mcpServers": ` + body + `}`:                        program,
		"\ufeff\r\n{\"McpServers\":\r\n" + body + "}\r\n\r\n": program,
		`{"inputs": [], "servers": ` + body + `}`:             program,
		body: program,
		`{"mcpServers": {"db": {"httpUrl": "https://a.example", "timeout": 30000.0, "excludeTools": ["drop"]}}}`: {
			Name: "db", URL: "https://a.example", Timeout: streamio.Duration(30 * time.Second), ExcludeTools: []string{"drop"}},
		`{"mcpServers": {"db": {"type": "SSE", "serverUrl": "${BASE}/sse", "timeout": "60", "oauth": {"clientId": "c"}}}}`: {
			Name: "db", Type: "sse", URL: "${BASE}/sse", Timeout: streamio.Duration(time.Minute), ClientID: "c"},
	} {
		servers, err := ParseJSON("f", []byte(text))
		want.Source = "f"
		if err != nil || len(servers) != 1 || !reflect.DeepEqual(servers[0].MCPServer, want) {
			t.Errorf("%s: got %+v, %v", text, servers, err)
		}
	}
}

func TestAMistakeInAFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\n// mine\n}":                "f:2: this is not JSON",
		`[]`:                           `the form is {"mcpServers"`,
		`{"mcpServers": []}`:           `the form is {"mcpServers"`,
		`{"mcpServer": {"db": {}}}`:    `"mcpServer": give either a command or a url`,
		`{"db": {"args": "-y x"}}`:     "args cannot be this string",
		`{"db": {"url": "a.example"}}`: "write a whole URL",
		`{"db": {"type": "ws", "url": "https://a.example"}}`: "not stdio, http or sse",
		`{"a:b": {"command": "x"}}`:                          "no colon",
		strings.Repeat(" ", MaxFileBytes+1):                  "larger than 1 MiB",
	} {
		if _, err := ParseJSON("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

func TestEveryToolGetsItsOwnNameThatModelsAccept(t *testing.T) {
	names := rapid.StringMatching(`(x{60})?[ab._ é-]{1,4}`)
	rapid.Check(t, func(t *rapid.T) {
		c := &client{hub: &Hub{}}
		c.Name = names.Draw(t, "server")
		var listed []*sdk.Tool
		for _, name := range rapid.SliceOfDistinct(names, rapid.ID).Draw(t, "tools") {
			listed = append(listed, &sdk.Tool{Name: name})
		}
		seen := map[string]bool{}
		for _, tool := range c.describe(listed) {
			server, _, _ := strings.Cut(strings.TrimPrefix(tool.Name, "mcp__"), "__")
			if seen[tool.Name] || !wire.IsName(tool.Name, "") || server != c.label() {
				t.Fatalf("%q is named %q", tool.own, tool.Name)
			}
			seen[tool.Name] = true
		}
		if len(seen) != len(listed) {
			t.Fatalf("%d of %d tools are left", len(seen), len(listed))
		}
	})
}

func TestNoPartOfASecretIsShownWhereverOutputIsCut(t *testing.T) {
	const value = "SECRET0SECRET1SECRET2SECRET3"
	masker := secret.NewMasker(nil, []string{value})
	rapid.Check(t, func(t *rapid.T) {
		var printed tail
		text := strings.Repeat(".", rapid.IntRange(0, 3*keptBytes).Draw(t, "before")) + value +
			strings.Repeat(".", rapid.SampledFrom([]int{shownBytes, keptBytes}).Draw(t, "edge")-rapid.IntRange(0, 40).Draw(t, "short of it"))
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		fmt.Fprint(&printed, text[:cut])
		fmt.Fprint(&printed, text[cut:])
		if shown := printed.masked(masker); strings.Contains(shown, "3") {
			t.Fatalf("%.80q", shown)
		}
	})
}

func TestAStructuredResultIsShownUnlessTheTextRepeatsIt(t *testing.T) {
	for _, c := range []struct {
		text       string
		structured any
		want       string
	}{
		{`{ "a": 1 }`, map[string]any{"a": 1.0}, `{ "a": 1 }`},
		{"apple", map[string]any{"content": "apple"}, "apple"},
		{"[1]", map[string]any{"result": []any{1.0}}, "[1]"},
		{"1 row", map[string]any{"rows": []any{"<a>"}}, "1 row|{\"rows\":[\"<a>\"]}"},
		{"", map[string]any{"id": 9007199254740993.0}, `{"id":9007199254740992}|[Numbers of 16 digits or more in this JSON may be rounded.]`},
	} {
		var r rendering
		r.addResult(&sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: c.text}}, StructuredContent: c.structured})
		if got := strings.Join(r.texts, "|"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// inProcess serves each connection from the same server.
type inProcess struct{ *sdk.Server }

func (s inProcess) Connect(ctx context.Context) (sdk.Connection, error) {
	ours, theirs := sdk.NewInMemoryTransports()
	if _, err := s.Server.Connect(ctx, theirs, nil); err != nil {
		return nil, err
	}
	return ours.Connect(ctx)
}

func hubOf(t testing.TB, tools map[string]string) *Hub {
	server := sdk.NewServer(&sdk.Implementation{Name: "own"}, nil)
	for name, description := range tools {
		sdk.AddTool(server, &sdk.Tool{Name: name, Description: description}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " ran"}}}, nil, nil
		})
	}
	hub, err := New(Config{Masker: secret.NewMasker(nil, nil), Servers: []Server{{MCPServer: config.MCPServer{Name: "own"}, Transport: inProcess{server}}}})
	if err == nil {
		err = hub.Start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub
}

func TestAServerMayLiveBehindTheCallersTransport(t *testing.T) {
	action, _ := hubOf(t, map[string]string{"ping": ""}).Tools("")[0].Plan([]byte("{}"))
	if result, err := action.Run(t.Context()); result.Output != "ping ran" || action.Effect.MCP != "own:ping" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestSearchPutsTheToolThatIsMeantFirst(t *testing.T) {
	tools := hubOf(t, map[string]string{
		"create_issue": "Open a new issue in a repository.", "create_issue_comment": "Comment on an issue in a repository.",
		"listIssues": "List the issues of a repository.", "list_repositories": "List a user's repositories.", "merge": "Merge a pull request.",
	}).selection("").tools
	for query, want := range map[string]string{
		"create issue": "create_issue", "commenting on issues": "create_issue_comment", "list issue": "listIssues",
		"repository": "list_repositories", "pull request": "merge", "issue, mcp__own__merge": "merge",
	} {
		if got := rank(tools, query)[0].own; got != want {
			t.Errorf("%q finds %s, want %s", query, got, want)
		}
	}
}

func BenchmarkSearchAmongFiveHundred(b *testing.B) {
	tools := map[string]string{}
	for i := range 500 {
		tools[fmt.Sprint("report_", i)] = strings.Repeat("Builds a report on the sales of one region. ", 5)
	}
	found := hubOf(b, tools).selection("")
	for b.Loop() {
		found.report("sales report 250")
	}
}
