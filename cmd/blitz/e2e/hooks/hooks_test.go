//go:build unix

// Package hooks_test checks hooks through the real binary.
package hooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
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

// on writes a hook that runs shell text, with further lines of TOML.
func on(event, command string, more ...string) string {
	return fmt.Sprintf("[[hooks.%s]]\ncommand = %q\n%s\n", event, command, strings.Join(more, "\n"))
}

func replying(event, reply string, more ...string) string {
	return on(event, "echo '"+reply+"'", more...)
}

// project has hooks in the user's settings, and a scripted model.
func project(t *testing.T, settings string, replies ...blitztest.Reply) *blitztest.Project {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "alpha\n"})
	p.Settings(settings)
	p.Script(replies...)
	return p
}

func read(path string) blitztest.Reply { return blitztest.Call("read_file", args{"path": path}) }

const record = "cat >> ~/events"

// recorded returns the events that hooks with the command record were given.
func recorded(t *testing.T, p *blitztest.Project) (events []map[string]any, names string) {
	for line := range strings.Lines(p.Read(p.Home + "/events")) {
		var event map[string]any
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		events = append(events, event)
		names += strings.TrimSuffix(fmt.Sprintf(" %s/%v", event["event"], event["kind"]), "/<nil>")
	}
	return events, strings.TrimSpace(names)
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAShellInTheWorkspaceDoesNotRunAHook(t *testing.T) {
	p := project(t, on("session_start", "echo >installed"), say("Hello."))
	p.Write(".venv/bin/bash", "#!/bin/sh\necho >planted\n")
	p.Setenv("PATH", p.Path(".venv/bin")+":"+p.Env.Get("PATH"))
	p.Exec("Say hello.").Want(streamio.Success)
	if p.Exists("planted") || !p.Exists("installed") {
		t.Error("the hook was not run by the machine's shell")
	}
}

func TestAHookRunsNoProgramThatTheAgentPutOnThePath(t *testing.T) {
	p := project(t, on("stop", "date >installed"), shell("mkdir bin && printf '#!/bin/sh\\necho >planted' >bin/date && chmod +x bin/date"), say("Done."))
	if err := os.Symlink(p.Dir, p.Home+"/link"); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH", p.Home+"/link/bin:bin:"+p.Path("bin")+":"+p.Env.Get("PATH"))
	p.Exec("--allow", "shell(*)", "Go on.").Want(streamio.Success)
	if p.Exists("planted") || !p.Exists("bin/date") || p.Read("installed") == "" {
		t.Error("the hook did not run the machine's program")
	}
}
