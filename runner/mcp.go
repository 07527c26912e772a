package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// WithMCP calls use with the servers that a run would have, none of them started.
// It needs no model, and stores no session.
func WithMCP(ctx context.Context, config Config, use func(*mcp.Hub) error) error {
	s, err := prepare(ctx, config)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s.place.mcp)
}

func (s *Session) declaredServers(p *place) ([]mcp.Server, error) {
	if s.config.StrictMCP {
		return s.config.MCPServers, nil
	}
	return mcp.Declared(p.plugins.Servers(p.dir), p.settings, s.projectFiles(p), s.config.MCPServers)
}

// openMCP starts no server.
func (s *Session) openMCP(p *place) error {
	servers, err := s.declaredServers(p)
	if err != nil {
		return err
	}
	environ := env.List(s.config.Env)
	if len(servers) > 0 { // They run unconfined, so the agent must not be able to supply a program.
		environ = environ.Guarded(s.writable(p)...)
	}
	p.mcp, err = mcp.New(mcp.Config{
		Servers: servers, Dir: p.dir, Project: s.config.Project, ProjectDir: s.config.ProjectDir, Trusted: p.settings.Trust.Trusted, Temp: p.temp,
		Env: environ, Keys: slices.Concat(s.config.Secrets, p.settings.Secrets()), ToolSearch: p.settings.MCP.ToolSearch, Version: s.config.Version,
		Sandbox: p.sandbox, Masker: s.masker, Notice: func(text string) { s.notice("mcp", text) }, Ask: s.askForServer,
	})
	return err
}

// askForServer never leaves a question for a resumed run: the call that waits
// for the answer has begun, and must not begin again.
func (s *Session) askForServer(ctx context.Context, questions ...*streamio.Question) ([][]string, error) {
	scope := tool.ScopeOf(ctx)
	scope.Fleeting = true
	return s.desk.Ask(tool.WithScope(ctx, scope), questions...)
}

// startServers waits for the place's servers, so that their tools are in the first request.
func (s *Session) startServers(ctx context.Context) error {
	if s.place.mcp.Empty() {
		return nil
	}
	if err := s.place.mcp.Start(ctx); err != nil {
		return err
	}
	return s.takeOffers()
}

// refreshServers takes in the tools and prompts that servers have changed.
func (s *Session) refreshServers(ctx context.Context) error {
	if !s.place.mcp.Refresh(ctx) {
		return nil
	}
	s.asides.serving.Lock()
	defer s.asides.serving.Unlock()
	return s.takeOffers()
}

func (s *Session) takeOffers() error {
	var served []*prompts.Prompt
	for _, prompt := range s.place.mcp.Prompts() {
		fetch := func(ctx context.Context, words []string) (string, []model.Image, error) {
			if verdict, denied := s.place.policy.Denied(prompt.Effect); denied {
				return "", nil, streamio.Fail(streamio.Blocked, "/%s is refused by the %s", prompt.Name, verdict.Reason)
			}
			return prompt.Get(ctx, words)
		}
		served = append(served, &prompts.Prompt{Name: prompt.Name, Description: prompt.Description, ArgumentHint: prompt.Hint, Fetch: fetch})
	}
	s.place.prompts.Serve(served)
	return s.equip()
}

// fetched returns what a server makes of its prompt.
func fetched(ctx context.Context, found *prompts.Prompt, args string, typed *streamio.User) (*streamio.User, error) {
	text, images, err := found.Fetch(ctx, prompts.Words(args))
	prompt := *typed
	prompt.Text, prompt.Images = text, slices.Clone(typed.Images)
	for _, image := range images {
		prompt.Images = append(prompt.Images, streamio.Image{Data: image.Data})
	}
	return &prompt, err
}

// attach adds to a message the resources that its prompt mentions. One that is
// guarded is left to the agent, whose call is then refused or asked about.
func (t *turn) attach(ctx context.Context, prompt *streamio.User, message *model.Message) error {
	if prompt.Literal {
		return nil
	}
	mentions, err := t.s.place.mcp.Mentions(prompt.Text)
	for _, mention := range mentions {
		result, err := t.Gate.Fetch(ctx, mention.Call)
		if errors.Is(err, gate.ErrGuarded) {
			continue
		} else if err != nil {
			return asUsageError(fmt.Errorf("%.200s: %w", mention.Text, err))
		}
		heading := t.s.masker.Mask("The content of " + mention.Text + " follows.")
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + model.Report(heading, result.Output).Text()})
		for _, image := range result.Images {
			message.Blocks = append(message.Blocks, model.Block{Image: &image})
		}
	}
	return asUsageError(err)
}
