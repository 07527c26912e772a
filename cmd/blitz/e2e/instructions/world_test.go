// Package instructions_test checks instruction files, rules, styles, notes,
// prompt commands and skills through the real binary.
package instructions_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

type (
	files = blitztest.Files
	args  = blitztest.Args
)

// A world is a project whose model is a fake that keeps each request.
type world struct {
	*blitztest.Project
	t      *testing.T
	server *modeltest.Server
}

// newWorld's model gives the replies, and after them always answers "ok".
func newWorld(t *testing.T, content files, replies ...modeltest.Reply) *world {
	t.Helper()
	t.Parallel()
	w := &world{Project: blitztest.New(t, content), t: t}
	w.server = modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.Index < len(replies) {
			return replies[r.Index]
		}
		return ok()
	})
	w.use(w.server)
	return w
}

func (w *world) use(server *modeltest.Server) {
	for _, entry := range server.Env() {
		name, value, _ := strings.Cut(entry, "=")
		w.Setenv(name, value)
	}
}

func ok() modeltest.Reply { return modeltest.Say("ok") }

func read(path string) modeltest.Reply { return modeltest.Use("read_file", args{"path": path}) }

func write(path string) modeltest.Reply {
	return modeltest.Use("write_file", args{"path": path, "content": "new\n"})
}

func shell(command string) modeltest.Reply {
	return modeltest.Use("run_shell_command", args{"command": command})
}

func (w *world) request(i int) *modeltest.Request {
	w.t.Helper()
	requests := w.server.Requests()
	if i >= len(requests) {
		w.t.Fatalf("there were only %d requests", len(requests))
	}
	return requests[i]
}

func (w *world) last() *modeltest.Request { return w.request(max(len(w.server.Requests())-1, 0)) }

// own writes one of the user's files.
func (w *world) own(name, content string) string {
	return w.Write(filepath.Join(w.BlitzHome, name), content)
}

func (w *world) link(name, target string) {
	w.t.Helper()
	if err := os.MkdirAll(filepath.Dir(w.Path(name)), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.Symlink(target, w.Path(name)); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) succeed(flags ...string) *blitztest.Output {
	w.t.Helper()
	out := w.Exec(flags...)
	out.Want(streamio.Success)
	return out
}

func (w *world) wantNoSpend() {
	w.t.Helper()
	if n := len(w.server.Requests()); n > 0 {
		w.t.Errorf("the model was called %d times", n)
	}
}

func (w *world) wantEachExtendsTheLast() {
	w.t.Helper()
	requests := w.server.Requests()
	for i := 1; i < len(requests); i++ {
		if !requests[i].Extends(requests[i-1]) {
			w.t.Errorf("request %d does not extend the one before it", i)
		}
	}
}

func say(live *blitztest.Live, text string) *streamio.Result {
	live.Send(&streamio.User{Text: text})
	return blitztest.Next[*streamio.Result](live)
}

func command(live *blitztest.Live, name string, words ...string) *streamio.CommandResult {
	live.Send(&streamio.Command{Name: name, Args: words})
	return blitztest.Next[*streamio.CommandResult](live)
}
