//go:build unix

// Package sessions_test checks long and interrupted work through the real binary.
package sessions_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

type (
	args  = blitztest.Args
	files = blitztest.Files
)

// use makes a fake provider the project's model.
func use(p *blitztest.Project, server *modeltest.Server) *modeltest.Server {
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", server.Model())
	return server
}

func lastRequest(server *modeltest.Server) *modeltest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

// said joins all that a request's conversation holds.
func said(request *modeltest.Request) string {
	var text strings.Builder
	for _, item := range request.Items {
		text.WriteString(item.Text + "\n")
	}
	return text.String()
}

func transcriptOf(p *blitztest.Project, id string) string {
	return filepath.Join(p.BlitzHome, "sessions", id, "transcript.jsonl")
}

func turn(live *blitztest.Live, text string) *streamio.Result {
	live.Send(&streamio.User{Text: text})
	return blitztest.Next[*streamio.Result](live)
}

func send(live *blitztest.Live, line string) *streamio.CommandResult {
	words := strings.Fields(line)
	live.Send(&streamio.Command{Name: words[0], Args: words[1:]})
	return blitztest.Next[*streamio.CommandResult](live)
}

// command runs a built-in command that must succeed.
func command(t *testing.T, live *blitztest.Live, line string) *streamio.CommandResult {
	t.Helper()
	result := send(live, line)
	if result.IsError {
		t.Fatalf("%s: %s", line, result.Text)
	}
	return result
}

// refused runs a built-in command that must fail with these words.
func refused(t *testing.T, live *blitztest.Live, line string, words ...string) {
	t.Helper()
	result := send(live, line)
	if !result.IsError {
		t.Fatalf("%s succeeded: %s", line, result.Text)
	}
	blitztest.Contains(t, result.Text, words...)
}

func decode[T any, S ~string | ~[]byte](t testing.TB, text S) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}
