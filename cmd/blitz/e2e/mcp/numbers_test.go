//go:build unix

package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestLongNumbersReachAServerAndComeBackExact(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "db"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer","enum":[9007199254740993]}}}`)
	server.AddTool(&mcp.Tool{Name: "get", InputSchema: schema}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		rows := `{"asked":` + string(request.Params.Arguments) + `,"near":[-12345678901234567891,"12345678901234567892",1.5]}`
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "1 row"}}, StructuredContent: json.RawMessage(rows)}, nil
	})
	get := func(*http.Request) *mcp.Server { return server }
	for name, handler := range map[string]http.Handler{
		"events": mcp.NewStreamableHTTPHandler(get, nil),
		"json":   mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{JSONResponse: true}),
		"sse":    mcp.NewSSEHandler(get, nil),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Script(bt.Call("db.get", bt.Args{"id": "9007199254740993"}), bt.Say("Done."))
			out := w.Exec(flags(object{"url": listen(t, handler.ServeHTTP)}, "Go on.")...)
			const want = "1 row\n" + `{"asked":{"id":9007199254740993},"near":[-12345678901234567891,"12345678901234567892",1.5]}`
			bt.Equal(t, "the result", out.ToolOutputs(), []string{want})
		})
	}
}
