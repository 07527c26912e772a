package adk

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/session"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/streamio"
)

// AgentConfig describes Blitz as one agent of an ADK tree.
type AgentConfig struct {
	Name        string
	Description string
	// Runner describes each run, with nobody to answer requests. Its caps are for
	// one invocation; Runner.Budget is a cap on all of them.
	Runner runner.Config
	// OutputKey, if set, is the key of ADK's session state that gets the answer.
	OutputKey string
}

// NewAgent returns Blitz as an ADK agent.
//
// Its prompt is what the user and the other agents have said since it last spoke,
// and it goes on in the same stored session, unless that is ephemeral. It yields
// its texts, calls and results as they happen, and text deltas too under
// agent.StreamingModeSSE. A turn that does not succeed ends in a [*streamio.Failure].
func NewAgent(config AgentConfig) (agent.Agent, error) {
	if config.Name == "" || config.Name == genai.RoleUser {
		return nil, fmt.Errorf("an ADK agent cannot be named %q; set AgentConfig.Name", config.Name)
	}
	run := func(ctx agent.InvocationContext) iter.Seq2[*session.Event, error] {
		return func(yield func(*session.Event, error) bool) {
			i := &invocation{config: config, ctx: ctx, yield: yield}
			i.run()
		}
	}
	return agent.New(agent.Config{Name: config.Name, Description: config.Description, Run: run})
}

// An invocation is one turn of Blitz, as ADK's events.
type invocation struct {
	config AgentConfig
	ctx    agent.InvocationContext
	yield  func(*session.Event, error) bool

	sessionID string
	// text waits for what follows it: to ADK, a text without a call is the answer.
	text string
}

// sessionKey is where ADK's session state has the id of Blitz's session.
func (i *invocation) sessionKey() string { return "blitz_session:" + i.config.Name }

func (i *invocation) run() {
	config := i.config.Runner
	config.Attended = false
	config.PartialText = i.ctx.RunConfig() != nil && i.ctx.RunConfig().StreamingMode == agent.StreamingModeSSE
	stored, _ := i.ctx.Session().State().Get(i.sessionKey())
	id, resumed := stored.(string)
	if resumed {
		config.Resume = id
		config.Continue = false
		config.Fork = false
		config.SessionID = ""
	}
	s, err := runner.Open(i.ctx, config)
	if err != nil {
		i.yield(nil, err)
		return
	}
	i.sessionID = s.ID()
	s.Send(i.prompt(resumed))
	s.CloseInput()
	var result *streamio.Result
	for event := range s.Events() {
		if last, ok := event.(*streamio.Result); ok {
			result = last
		} else if event.Head().Agent == "" && !i.forward(event) {
			return
		}
	}
	i.finish(result)
}

// prompt gathers what Blitz has not heard yet.
func (i *invocation) prompt(resumed bool) *streamio.User {
	// Another agent's text must not start a command.
	prompt := &streamio.User{Literal: true}
	var texts []string
	for event := range i.ctx.Session().Events().All() {
		if event.Author == i.config.Name && resumed {
			texts = nil
			prompt.Images = nil
			continue
		}
		if event.Content == nil || !i.sees(event) {
			continue
		}
		for _, part := range event.Content.Parts {
			if isImage(part) {
				prompt.Images = append(prompt.Images, streamio.Image{MediaType: part.InlineData.MIMEType, Data: part.InlineData.Data})
			}
		}
		switch text := adkllm.Text(event.Content); {
		case text == "":
		case event.Author == genai.RoleUser:
			texts = append(texts, text)
		default:
			texts = append(texts, fmt.Sprintf("For context, the agent %s said:\n%s", event.Author, text))
		}
	}
	prompt.Text = strings.Join(texts, "\n\n")
	if prompt.Text == "" { // As in a loop of which Blitz is the only agent.
		prompt.Text = adkllm.Text(i.ctx.UserContent())
	}
	return prompt
}

// sees leaves out what agents say that run beside this one.
func (i *invocation) sees(event *session.Event) bool {
	own := i.ctx.Branch()
	above := own == "" || event.Branch == "" || strings.HasPrefix(own+".", event.Branch+".")
	return above && event.IsolationScope == i.ctx.IsolationScope()
}

// forward reports whether the reader wants more.
func (i *invocation) forward(event streamio.Event) bool {
	switch event := event.(type) {
	case *streamio.Text:
		if event.Partial {
			delta := i.event(genai.RoleModel, genai.NewPartFromText(event.Text))
			delta.Partial = true
			return i.yield(delta, nil)
		}
		if !event.Cut {
			i.text = event.Text
		}
	case *streamio.ToolCall:
		var parts []*genai.Part
		if i.text != "" {
			parts = append(parts, genai.NewPartFromText(i.text))
			i.text = ""
		}
		call := &genai.FunctionCall{ID: event.ID, Name: event.Name, Args: adkllm.Object(event.Args)}
		return i.yield(i.event(genai.RoleModel, append(parts, &genai.Part{FunctionCall: call})...), nil)
	case *streamio.ToolResult:
		response := &genai.FunctionResponse{ID: event.ID, Name: event.Name, Response: adkllm.Response(event.Output, event.IsError)}
		return i.yield(i.event(genai.RoleUser, &genai.Part{FunctionResponse: response}), nil)
	}
	return true
}

func (i *invocation) finish(result *streamio.Result) {
	if result == nil {
		i.yield(nil, errors.New("the run ended before its turn"))
		return
	}
	last := i.event(genai.RoleModel, genai.NewPartFromText(result.Result))
	last.TurnComplete = true
	last.CustomMetadata = map[string]any{"blitz_result": result}
	if !i.config.Runner.Ephemeral {
		last.Actions.StateDelta[i.sessionKey()] = i.sessionID
	}
	if result.IsError {
		last.Content = nil
		last.ErrorCode = string(result.Status)
		last.ErrorMessage = result.Error
	} else if i.config.OutputKey != "" {
		last.Actions.StateDelta[i.config.OutputKey] = result.Result
	}
	if i.yield(last, nil) && result.IsError {
		i.yield(nil, streamio.Fail(result.Status, "%s", result.Error))
	}
}

func (i *invocation) event(role genai.Role, parts ...*genai.Part) *session.Event {
	event := session.NewEvent(i.ctx, i.ctx.InvocationID())
	event.Author = i.config.Name
	event.Branch = i.ctx.Branch()
	event.IsolationScope = i.ctx.IsolationScope()
	event.Content = genai.NewContentFromParts(parts, role)
	return event
}
