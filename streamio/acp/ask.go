package acp

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// ask puts a request to the client in the background, until it is withdrawn.
func (s *session) ask(id string, put func(context.Context) streamio.Input) {
	s.flush()
	ctx, withdraw := context.WithCancel(s.agent.life)
	s.asking[id] = withdraw
	go func() {
		if answer := put(ctx); ctx.Err() == nil {
			s.run.Send(answer)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.withdraw(id)
	}()
}

func (s *session) withdraw(id string) {
	if withdraw := s.asking[id]; withdraw != nil {
		withdraw()
		delete(s.asking, id)
	}
}

// choose returns "" unless the user picks one of the options.
func (s *session) choose(ctx context.Context, about sdk.ToolCallUpdate, options []sdk.PermissionOption) string {
	response, err := s.agent.client.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: s.id, ToolCall: about, Options: options})
	picked := response.Outcome.Selected
	if err != nil || picked == nil || !slices.ContainsFunc(options, func(o sdk.PermissionOption) bool { return o.OptionId == picked.OptionId }) {
		return ""
	}
	return string(picked.OptionId)
}

func (s *session) askApproval(asked *streamio.ApprovalRequest) {
	event := &streamio.ToolCall{Header: asked.Header, Name: asked.Tool, Args: asked.Args, Detail: asked.Detail}
	c := cmp.Or(s.calls[asked.CallID], &call{})
	args := argumentsOf(event)
	if hunks := s.hunks(asked.Diff); hunks != nil {
		c.diffs = hunks
	}
	for _, hunk := range c.diffs {
		if args.Path != "" { // A diff does not say that its path is outside the workspace.
			hunk.Diff.Path = s.absolute(args.Path)
		}
	}
	about := sdk.ToolCallUpdate{
		ToolCallId: sdk.ToolCallId(asked.CallID), Title: sdk.PatchSet(titleOf(event, args)), Kind: sdk.PatchSet(kindOf(asked.Tool)),
		Status: sdk.PatchSet(sdk.ToolCallStatusPending), RawInput: sdk.PatchSet(asked.Args),
	}
	if c.diffs != nil {
		about.Content = sdk.PatchSet(c.diffs)
	}
	option := func(decision streamio.Decision, kind sdk.PermissionOptionKind, name string) sdk.PermissionOption {
		return sdk.PermissionOption{OptionId: sdk.PermissionOptionId(decision), Kind: kind, Name: name}
	}
	options := []sdk.PermissionOption{option(streamio.Once, sdk.PermissionOptionKindAllowOnce, "Allow")}
	if asked.Rule != "" {
		options = append(options,
			option(streamio.ForSession, sdk.PermissionOptionKindAllowAlways, "Allow "+asked.Rule+" in this session"),
			option(streamio.Always, sdk.PermissionOptionKindAllowAlways, "Always allow "+asked.Rule))
	}
	options = append(options, option(streamio.Deny, sdk.PermissionOptionKindRejectOnce, "Deny"))
	s.ask(asked.ID, func(ctx context.Context) streamio.Input {
		decision := cmp.Or(streamio.Decision(s.choose(ctx, about, options)), streamio.Deny)
		s.mu.Lock()
		defer s.mu.Unlock()
		if decision != streamio.Deny && s.calls[asked.CallID] != nil {
			s.show(sdk.UpdateToolCall(about.ToolCallId, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
		}
		return &streamio.Approval{ID: asked.ID, Decision: decision}
	})
}

// askQuestion uses a form if the client has them, and otherwise offers the
// options as it would a permission's. A plan always goes that way.
func (s *session) askQuestion(question *streamio.Question) {
	c := cmp.Or(s.latest[question.ParentID], &call{ToolCall: &streamio.ToolCall{ID: question.ID}})
	about := sdk.ToolCallUpdate{ToolCallId: sdk.ToolCallId(c.ID), Title: sdk.PatchSet(question.Question)}
	unanswered := "decline" // That is how an MCP server's question is refused.
	switch c.Name {
	case "ask_user_question":
		unanswered = "(No answer came. If you need one, end your turn with the question.)"
	case "exit_plan_mode":
		about.Title = sdk.PatchSet("Carry out this plan?")
		unanswered = ""
		about.Content = sdk.PatchSet([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(argumentsOf(c.ToolCall).Plan))})
	}
	s.ask(question.ID, func(ctx context.Context) streamio.Input {
		var answer []string
		if s.agent.hasForms.Load() && c.Name != "exit_plan_mode" {
			answer = s.fillIn(ctx, question)
		} else if len(question.Options) > 0 {
			answer = s.pick(ctx, about, question.Options, c.Name == "exit_plan_mode")
		}
		if len(answer) == 0 {
			answer = []string{unanswered}
		}
		return &streamio.Answer{ID: question.ID, Answer: answer}
	})
}

// pick offers answers. With lastRefuses, the last of them is the way to say no.
func (s *session) pick(ctx context.Context, about sdk.ToolCallUpdate, answers []string, lastRefuses bool) []string {
	var options []sdk.PermissionOption
	for i, answer := range answers {
		options = append(options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(strconv.Itoa(i)), Kind: sdk.PermissionOptionKindAllowOnce, Name: answer})
	}
	if !lastRefuses {
		options = append(options, sdk.PermissionOption{OptionId: "skip", Name: "Skip"})
	}
	options[len(options)-1].Kind = sdk.PermissionOptionKindRejectOnce
	if i, err := strconv.Atoi(s.choose(ctx, about, options)); err == nil {
		return answers[i : i+1]
	}
	return nil
}

func (s *session) fillIn(ctx context.Context, question *streamio.Question) []string {
	field := map[string]any{"type": "string"}
	if len(question.Options) > 0 {
		field["enum"] = question.Options
		if question.MultiSelect {
			field = map[string]any{"type": "array", "items": field}
		}
	}
	var property sdk.ElicitationPropertySchema
	encoded, _ := json.Marshal(field) // It is plain data, in the protocol's form.
	_ = property.UnmarshalJSON(encoded)
	response, err := s.agent.client.CreateElicitation(ctx, sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Message: question.Question, Mode: "form", Session: &sdk.ElicitationSessionScope{SessionId: s.id},
		RequestedSchema: sdk.ElicitationSchema{Type: "object", Properties: map[string]sdk.ElicitationPropertySchema{"answer": property}, Required: []string{"answer"}},
	}})
	if err != nil || response.Accept == nil {
		return nil
	}
	switch answer := response.Accept.Content["answer"]; {
	case answer.String != nil:
		return []string{string(*answer.String)}
	case answer.StringArray != nil:
		return *answer.StringArray
	}
	return nil
}
