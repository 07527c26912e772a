//go:build unix

// Package guards_test checks guardrails and checked rules through the real binary.
package guards_test

import (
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

var (
	say, shell      = blitztest.Say, blitztest.Shell
	contains, lacks = blitztest.Contains, blitztest.Lacks
)

func TestScripts(t *testing.T) { blitztest.RunScripts(t) }

// file writes frontmatter, whose lines are parted by "; ", and a body.
func file(front, body string) string {
	return "---\n" + strings.ReplaceAll(front, "; ", "\n") + "\n---\n" + body + "\n"
}

func guardrail(name, front, body string) files {
	return files{".agents/guardrails/" + name + ".md": file(front, body)}
}

func project(t *testing.T, content files, replies ...blitztest.Reply) *blitztest.Project {
	t.Parallel()
	p := blitztest.New(t, content)
	p.Script(replies...)
	return p
}

func serve(t *testing.T, p *blitztest.Project, replies ...modeltest.Reply) *modeltest.Server {
	server := modeltest.New(t, modeltest.Anthropic, replies...)
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", server.Model())
	return server
}

func write(path string) blitztest.Reply {
	return blitztest.Call("write_file", args{"path": path, "content": "new line\n"})
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// fetch runs a turn in which a tool from outside returns a page.
func fetch(p *blitztest.Project, page string, flags ...string) *blitztest.Output {
	live := p.Drive(append(flags, "--allow", "mcp(driver)")...)
	live.Send(&streamio.Tools{Tools: []streamio.ToolSpec{{Name: "fetch"}}}, &streamio.User{Text: "Go on."})
	live.Send(&streamio.ToolResponse{ID: blitztest.Next[*streamio.ToolRequest](live).ID, Output: page})
	return live.Finish()
}
