//go:build unix

package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
)

type object = map[string]any

// A world is a project, and the log of the servers that it starts.
type world struct {
	*bt.Project
	t   testing.TB
	log string
}

func newWorld(t testing.TB) *world {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	p := bt.New(t, nil)
	return &world{p, t, filepath.Join(p.Home, "servers.log")}
}

func self() string {
	path, _ := os.Executable()
	return path
}

// server defines the fake with some traits, as JSON files do.
func (w *world) server(traits string, env ...string) object {
	variables := object{"FAKE_MCP": traits, "FAKE_LOG": w.log, "GORACE": "atexit_sleep_ms=0"}
	for i := 0; i < len(env); i += 2 {
		variables[env[i]] = env[i+1]
	}
	return object{"command": self(), "env": variables}
}

// table defines it as the settings do.
func (w *world) table(name, traits, more string) string {
	return fmt.Sprintf("[[mcp.servers]]\nname = %q\ncommand = %q\nenv = { FAKE_MCP = %q, FAKE_LOG = %q }\n%s\n", name, self(), traits, w.log, more)
}

func file(servers object) string {
	text, _ := json.Marshal(object{"mcpServers": servers})
	return string(text)
}

// flags give a run the server db, and allow all of its tools.
func flags(server object, more ...string) []string {
	return append([]string{"--mcp-config", file(object{"db": server}), "--allow", "mcp(db)"}, more...)
}

func (w *world) model(api fake.API, replies ...fake.Reply) *fake.Server {
	server := fake.New(w.t, api, replies...)
	w.Env = append(w.Env, server.Env()...)
	w.Setenv("BLITZ_MODEL", server.Model())
	return server
}

func (w *world) logged() string {
	text, _ := os.ReadFile(w.log)
	return string(text)
}

func (w *world) wantLogged(line string, times int) {
	w.t.Helper()
	if got := strings.Count(w.logged(), line); got != times {
		w.t.Errorf("the servers logged %q %d times, want %d:\n%s", line, got, times, w.logged())
	}
}

func use(tool string) bt.Reply { return bt.Call("mcp__db__"+tool, nil) }
