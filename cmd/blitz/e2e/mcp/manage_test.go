//go:build unix

package mcp_test

import (
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestServersAreAddedSwitchedAndRemovedInPlace(t *testing.T) {
	w := newWorld(t)
	const before = "# Mine.\r\neffort = 'low' # for now\r\n\r\n[limits]\r\nmax_turns = 9\r\n"
	settings := filepath.Join(w.BlitzHome, ".env.toml")
	w.Settings(before)
	w.Run("mcp", "add", "db", "--env", "FAKE_MCP=plain", "-e", "API_TOKEN=literal-secret-value", "--prefix", "sql", "--agents", "coder,qa",
		"--", self(), "--password", "argument-secret-value").WantCode(0)
	w.Run("mcp", "add", "web", "https://mcp.example/v1?key=query-secret-value", "--header", "X-Key: header-secret-value").WantCode(0)
	bt.Contains(t, w.Run("mcp", "add", "db", "other").WantCode(2).Stderr, "already have a server")
	bt.Contains(t, w.Run("mcp", "add", "x", "program", "--header", "A: b").WantCode(2).Stderr, "need a url")
	bt.Lacks(t, w.Run("mcp", "add", "x", "program", "--env", "typed-secret-value").WantCode(2).Stderr, "secret-value")

	w.Run("mcp", "disable", "web").WantCode(0)
	list := w.Run("mcp", "list").WantCode(0).Stdout
	got := w.Run("mcp", "get", "db").WantCode(0).Stdout
	bt.Contains(t, list, "db ", "enabled", "https://mcp.example/v1?hidden", "disabled")
	bt.Contains(t, got, "mcp__sql__echo", "mcp__sql__Triage", "coder qa", "connected")
	bt.Lacks(t, list+got+w.Run("mcp", "list", "--json").WantCode(0).Stdout+w.Run("config").WantCode(0).Stdout, "secret-value")

	w.Run("mcp", "enable", "web").WantCode(0)
	bt.Lacks(t, w.Run("mcp").WantCode(0).Stdout, "disabled")
	for _, verb := range []string{"get", "disable", "enable", "remove", "login"} {
		bt.Contains(t, w.Run("mcp", verb, "bd").WantCode(2).Stderr, "the servers are: db, web")
	}
	w.Run("mcp", "remove", "db").WantCode(0)
	bt.Lacks(t, w.Read(settings), "FAKE_MCP")
	w.Run("mcp", "remove", "web").WantCode(0)
	if after := w.Read(settings); after != before+"\r\n[mcp]\r\ndisabled = []\r\n" {
		t.Errorf("the settings are now %q", after)
	}
}

func TestAProjectsServerIsDisabledWithoutTouchingItsFile(t *testing.T) {
	w := newWorld(t)
	w.Write(".mcp.json", file(object{"db": w.server("plain")}))
	w.Run("trust").WantCode(0)
	bt.Contains(t, w.Run("mcp", "remove", "db").WantCode(2).Stderr, "comes from .mcp.json")
	w.Run("mcp", "disable", "db").WantCode(0)
	bt.Contains(t, w.Run("mcp", "list", "--check").WantCode(0).Stdout, "disabled")
	w.wantLogged("start", 0)
}
