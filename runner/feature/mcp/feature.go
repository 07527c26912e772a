package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// Options say which servers a run has, beside those of the settings and the project.
type Options struct {
	// OfPlugins returns those of the workspace that is being opened.
	OfPlugins func() []Server
	// Given win a name. With Strict they are the only ones.
	Given  []Server
	Strict bool
	Choice Choice
	// Optional makes every server an optional one.
	Optional bool
	Elicit   Elicitor
	// Relay, if set, reaches the servers of the type "sdk" that the mcp command adds.
	Relay func(ctx context.Context, server string, message []byte) ([]byte, error)
}

// Feature adds the tools, resources and prompts of MCP servers.
func Feature(options Options) ext.Feature {
	off := map[string]bool{}
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		hub, err := options.open(w, s)
		if err != nil {
			return ext.Parts{}, err
		}
		for _, c := range hub.all() {
			c.off.Store(off[c.Name])
		}
		o := &opened{hub: hub, workspace: w, options: &options, off: off}
		return ext.Parts{
			Tools:   func(agent ext.Agent) []tool.Tool { return hub.Tools(agent.Profile().Name) },
			System:  func(agent ext.Agent) string { return hub.Instructions(agent.Profile().Name) },
			Prompts: o,
			Status:  o.status,
			Observe: o.observe,
			Commands: []ext.Command{{
				Name: "mcp", Usage: "[enable|disable|reconnect NAME|set JSON]", Help: "List the MCP servers, or change them for this run.", Light: true, Run: o.command,
			}},
		}, nil
	}
	return ext.Feature{
		Tools: []string{"list_mcp_resources", "read_mcp_resource", searchName, "call_mcp_tool"},
		NeedTrust: func(project ext.Project, asked config.Settings) []string {
			return Runnable(asked, project.Dir, project.Files)
		},
		AskedFor: func(project fs.FS) (values []config.Value) {
			servers, _ := projectServers(project) // A run says what is wrong with the file.
			for _, server := range servers {
				values = append(values, config.Value{Key: "mcp.servers", Value: server.Shown(true), Source: server.Source})
			}
			return values
		},
		Open: open,
	}
}

// Of returns the servers of a workspace in which the feature is open.
func Of(w *workspace.Workspace) *Hub { return scope.Get(&w.Scope, func() *Hub { return nil }) }

// open starts no server.
func (options Options) open(w *workspace.Workspace, s *ext.Session) (hub *Hub, err error) {
	servers := options.Given
	if !options.Strict {
		if servers, err = options.declared(w.Settings, w.ProjectFiles()); err != nil {
			return nil, err
		}
	}
	if err := restrict(w.Policy, servers); err != nil {
		return nil, err
	}
	hub, err = New(Config{
		Servers:    servers,
		Optional:   options.Optional,
		Dir:        w.Dir,
		Project:    w.Options.Project,
		ProjectDir: w.Options.ProjectDir,
		Trusted:    w.Settings.Trust.Trusted,
		Temp:       w.Temp,
		Env:        w.Options.Env,
		Writable:   w.Writable(),
		Keys:       slices.Concat(w.Options.Secrets, w.Settings.Secrets()),
		ToolSearch: w.Settings.MCP.ToolSearch,
		Version:    s.Version,
		Elicit:     options.Elicit,
		Sandbox:    w.Sandbox,
		Bounds:     w.Settings.Bounds,
		Masker:     w.Masker,
		Notice:     func(text string) { w.Notice("mcp", text) },
		// A server's question is never left for a resumed run: the call that waits
		// for the answer has begun, and must not begin again.
		Ask: func(ctx context.Context, questions ...*streamio.Question) ([][]string, error) {
			call := tool.ScopeOf(ctx)
			call.Transient = true
			return s.Requests.Ask(tool.WithScope(ctx, call), questions...)
		},
	})
	if err != nil {
		return nil, err
	}
	w.Scope.Defer(hub.Close)
	return scope.Get(&w.Scope, func() *Hub { return hub }), nil
}

// opened are the servers of one workspace.
type opened struct {
	hub       *Hub
	workspace *workspace.Workspace
	// options and off, the names of those that are turned off, outlast a move.
	options *Options
	off     map[string]bool
}

func (o *opened) observe(ctx context.Context, event ext.Event) error {
	switch event := event.(type) {
	case ext.Starting:
		return o.start(ctx, event.Line)
	case ext.Started:
		for _, c := range o.hub.all() {
			if c.confined && c.enabled() {
				o.workspace.Notice("mcp", "your settings enable the MCP server "+c.Name+" of .mcp.json; until the project is trusted, it gets no credential, and its program runs as a command does")
			}
		}
		for _, text := range o.hub.Skipped() {
			o.workspace.Notice("mcp", text)
		}
	case ext.Preparing:
		o.hub.Refresh(ctx)
	case ext.Composed:
		return streamio.AsUsageError(o.attach(ctx, event.Turn, event.Message))
	}
	return nil
}

// start waits for the servers, so that their tools are in the first request.
func (o *opened) start(ctx context.Context, line *streamio.Session) (err error) {
	if !o.hub.Empty() {
		err = o.hub.Start(ctx)
	}
	if line != nil {
		for _, server := range o.hub.Statuses() {
			line.MCPServers = append(line.MCPServers, streamio.MCPServer{Name: server.Name, Status: server.Status})
		}
	}
	return err
}

func (o *opened) status(status *ext.Status) {
	servers := o.hub.Statuses()
	status.Data["mcp_servers"] = servers
	for _, server := range servers {
		status.Add("MCP", server.Name+": "+server.Health())
	}
}

// attach adds to a message the resources that its prompt mentions. One that is
// guarded is left to the agent, whose call is then refused or asked about.
func (o *opened) attach(ctx context.Context, turn *ext.Turn, message *model.Message) error {
	if turn.Prompt.Literal {
		return nil
	}
	mentions, unknown := o.hub.Mentions(turn.Prompt.Text)
	for _, mention := range mentions {
		result, err := turn.Fetch(ctx, mention.Call)
		if errors.Is(err, gate.ErrGuarded) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%.200s: %w", mention.Text, err)
		}
		heading := o.workspace.Masker.Mask("The content of " + mention.Text + " follows.")
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + model.Report(heading, result.Output).Text()})
		for _, image := range result.Images {
			message.Blocks = append(message.Blocks, model.Block{Image: &image})
		}
	}
	return unknown
}

// Find implements [ext.Resolver].
func (o *opened) Find(name string) (*ext.Prompt, error) {
	for _, prompt := range o.hub.Prompts() {
		if strings.EqualFold(prompt.Name, name) {
			return o.invocable(prompt), nil
		}
	}
	return nil, nil
}

// List implements [ext.Resolver].
func (o *opened) List() (all []*ext.Prompt) {
	for _, prompt := range o.hub.Prompts() {
		all = append(all, o.invocable(prompt))
	}
	return all
}

func (o *opened) invocable(prompt Prompt) *ext.Prompt {
	expand := func(ctx context.Context, turn *ext.Turn, args string) (*streamio.User, error) {
		if decision, denied := o.workspace.Policy.Denied(prompt.Effect); denied {
			return nil, streamio.Fail(streamio.Blocked, "/%s is refused by the %s", prompt.Name, decision.Reason)
		}
		text, images, err := prompt.Get(ctx, ext.Words(args))
		expanded := *turn.Prompt
		expanded.Text = text
		expanded.Images = slices.Clone(expanded.Images)
		for _, image := range images {
			expanded.Images = append(expanded.Images, streamio.Image{Data: image.Data})
		}
		return &expanded, err
	}
	return &ext.Prompt{Name: prompt.Name, Description: prompt.Description, Hint: prompt.Hint, Group: ext.Commands, Expand: expand}
}
