package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// maxStarts bounds how often a server that keeps ending is started.
const maxStarts = 3

// A server is one language's. Whoever holds its turn may use it.
type server struct {
	Language
	config *Config
	turn   chan struct{}

	running *instance
	starts  int
	failure error
}

// An instance is one process of a server.
type instance struct {
	*server
	*conn
	process *sandbox.Process
	// said yields the start of its stderr.
	said <-chan string
	// ready is closed once it has answered initialize, or has failed to.
	ready   chan struct{}
	refusal error
	// pulls says that it gives diagnostics on request, and not only when it likes.
	pulls bool

	// disk is what it last heard of the files, and documents are those that it has open.
	disk      map[string]stamp
	documents map[string]*document
	// changes counts what it was told that could change a diagnostic.
	changes int

	mu        sync.Mutex
	published map[string]publication
}

func (s *server) handles(path string) bool {
	return slices.ContainsFunc(s.Extensions, func(extension string) bool { return strings.EqualFold(extension, filepath.Ext(path)) })
}

// use runs work on the server, once it has started and knows the files as they are now.
func (s *server) use(ctx context.Context, wait time.Duration, work func(context.Context, *instance) error) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("it gave no answer in %v; it may still be loading the project", wait))
	defer cancel()
	defer func() {
		if err != nil {
			err = fmt.Errorf("lsp.%s: %w", s.Name, err)
		}
	}()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.running != nil && s.config.Sandbox.Outdated(ctx, s.running.process) {
		s.stop()
		s.starts-- // That was no fault of the server's.
	} else if s.running != nil && s.running.ended() {
		s.stop()
	}
	if s.running == nil {
		s.starts++
		if s.starts > maxStarts {
			return s.failure
		}
		s.running, s.failure = s.start(ctx)
		if s.failure != nil {
			return s.failure
		}
	}
	in := s.running
	select {
	case <-in.ready:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if in.refusal == nil {
		if err = in.catchUp(ctx); err == nil {
			err = work(ctx, in)
		}
	}
	if in.refusal != nil || errors.Is(err, errGone) {
		s.stop()
		return s.failure
	}
	return err
}

func (in *instance) ended() bool {
	select {
	case <-in.done:
		return true
	default:
		return false
	}
}

// stop ends the running instance, and keeps why as the server's failure.
func (s *server) stop() {
	in := s.running
	in.process.Kill()
	_ = in.process.Stdout.Close()
	<-in.ready
	<-in.done
	cause := in.refusal
	if cause == nil || errors.Is(cause, errGone) {
		cause = in.stream.err
		if errors.Is(cause, io.EOF) || errors.Is(cause, os.ErrClosed) {
			cause = errGone
		}
	}
	s.running = nil
	s.failure = fmt.Errorf("%s: %w", s.Command, cause)
	// What a server says after it has read the workspace could quote any file.
	if in.refusal != nil {
		s.failure = fmt.Errorf("%w\n%s", s.failure, in.process.Explain(<-in.said))
	}
}

func (s *server) start(ctx context.Context) (*instance, error) {
	if err := s.config.Sandbox.Await(ctx); err != nil {
		return nil, context.Cause(ctx)
	}
	process, err := s.config.Sandbox.Start(sandbox.Command{Args: []string{"sh", "-c", s.Command}})
	if err != nil {
		// A sandbox that refuses the server ends no turn: the agent can do without it.
		return nil, errors.New(err.Error())
	}
	in := &instance{
		server: s, process: process, said: process.Complaint(2000), ready: make(chan struct{}),
		documents: map[string]*document{}, published: map[string]publication{},
	}
	in.conn = connect(process.Stdout, process.Stdin, in.answer)
	go func() {
		in.refusal = in.initialize(context.WithoutCancel(ctx)) // a later call may find it ready
		close(in.ready)
		<-in.done
		_ = process.Stdin.Close()
		_ = process.Stdout.Close()
	}()
	return in, nil
}

func (in *instance) folders() (folders []object) {
	for _, root := range in.config.Workspace.Roots() {
		folders = append(folders, object{"uri": uriOf(root), "name": filepath.Base(root)})
	}
	return folders
}

func (in *instance) initialize(ctx context.Context) error {
	var result struct {
		Capabilities struct {
			Diagnostics json.RawMessage `json:"diagnosticProvider"`
		} `json:"capabilities"`
	}
	err := in.call(ctx, "initialize", object{
		"processId": nil, "clientInfo": object{"name": "Blitz"}, "rootUri": uriOf(in.config.Workspace.Dir()), "workspaceFolders": in.folders(),
		"capabilities": object{
			"workspace":    object{"workspaceFolders": true, "symbol": object{}, "didChangeWatchedFiles": object{"dynamicRegistration": true}},
			"textDocument": object{"hover": object{"contentFormat": []string{"plaintext"}}, "publishDiagnostics": object{"versionSupport": true}, "diagnostic": object{}},
		},
	}, &result)
	if err == nil {
		in.pulls = strings.HasPrefix(string(result.Capabilities.Diagnostics), "{")
		in.notify("initialized", object{})
		// Pyright answers nothing until it has had settings.
		in.notify("workspace/didChangeConfiguration", object{"settings": object{}})
	}
	return err
}

// answer hears the server. It may not edit files or open anything.
func (in *instance) answer(method string, params []byte) (result any, known bool) {
	switch method {
	case "textDocument/publishDiagnostics":
		in.hear(params)
	case "workspace/workspaceFolders":
		return in.folders(), true
	case "workspace/configuration":
		var asked struct {
			Items []struct{} `json:"items"`
		}
		_ = json.Unmarshal(params, &asked) // then nothing was asked
		return make([]any, len(asked.Items)), true
	case "client/registerCapability", "client/unregisterCapability", "window/workDoneProgress/create", "window/showMessageRequest":
		return nil, true
	}
	return nil, false
}
