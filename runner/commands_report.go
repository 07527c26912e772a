package runner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

type status struct {
	Version        string           `json:"version"`
	SessionID      string           `json:"session_id"`
	Name           string           `json:"name,omitempty"`
	Cwd            string           `json:"cwd"`
	Agent          string           `json:"agent"`
	Model          string           `json:"model"`
	FallbackModel  string           `json:"fallback_model,omitempty"`
	FallbackActive bool             `json:"fallback_active,omitempty"`
	Effort         string           `json:"effort,omitempty"`
	PermissionMode string           `json:"permission_mode"`
	Sandbox        streamio.Sandbox `json:"sandbox"`
	Turns          int              `json:"turns"`
	Running        bool             `json:"running"`
	TotalCostUSD   *float64         `json:"total_cost_usd"`
	Goal           *goalStatus      `json:"goal,omitempty"`
	Settings       []string         `json:"settings"`
	MCPServers     []mcp.Status     `json:"mcp_servers"`
}

func (s *Session) statusCommand(context.Context, string) (string, any, error) {
	state, p := s.log.State(), s.place
	now := status{
		Version: cmp.Or(s.config.Version, "dev"), SessionID: state.Identity.ID, Name: state.Identity.Name, Cwd: p.dir,
		Model: s.modelName(), FallbackModel: cmp.Or(s.config.FallbackModel, p.settings.FallbackModel), Effort: s.models.effort,
		Agent: cmp.Or(s.config.Agent, s.agentName()), FallbackActive: s.models.meter.FellBack(), PermissionMode: string(p.policy.Mode()), Sandbox: p.protections,
		Turns: len(state.Turns), Running: s.turn.Load() != nil, TotalCostUSD: state.Spend.CostUSD(), Settings: []string{},
	}
	values, err := p.settings.Values("")
	for _, value := range values {
		source := strings.TrimSuffix(strings.TrimRight(value.Source, "0123456789"), ":")
		if source != "default" && !slices.Contains(now.Settings, source) {
			now.Settings = append(now.Settings, source)
		}
	}
	fallback := cmp.Or(now.FallbackModel, "none")
	if now.FallbackActive {
		fallback += ", in use"
	}
	text := fmt.Sprintf("Blitz      %s\nSession    %s\nWorkspace  %s\nAgent      %s\nModel      %s (effort: %s, fallback: %s)\nMode       %s\nSandbox    %s; network: %s\nSettings   %s\nSpent      %s in %s",
		now.Version, strings.TrimSpace(now.SessionID+" "+now.Name), now.Cwd, now.Agent, now.Model, cmp.Or(now.Effort, "default"), fallback,
		now.PermissionMode, now.Sandbox.Shell, now.Sandbox.Network, cmp.Or(strings.Join(now.Settings, ", "), "defaults"), dollars(now.TotalCostUSD), spelling.Count(now.Turns, "turn"))
	if s.goal.Condition() != "" {
		now.Goal = new(s.goalStatus())
		text += fmt.Sprintf("\nGoal       %s (%s)", prose.OneLine(now.Goal.Goal), now.Goal.bounds())
	}
	now.MCPServers = p.mcp.Statuses()
	for _, server := range now.MCPServers {
		text += fmt.Sprintf("\nMCP        %s: %s", server.Name, server.Health())
	}
	return text, now, err
}

func dollars(usd *float64) string {
	if usd == nil {
		return "an unknown amount"
	}
	return fmt.Sprintf("$%.4f", *usd)
}

type spending struct {
	TotalCostUSD *float64           `json:"total_cost_usd"`
	RunCostUSD   *float64           `json:"run_cost_usd"`
	Usage        streamio.TurnUsage `json:"usage"`
}

func (s *Session) costCommand(context.Context, string) (string, any, error) {
	spend := s.log.State().Spend
	spent := spending{spend.CostUSD(), s.budget.Totals().CostUSD(), spend.Usage}
	text := fmt.Sprintf("The session has cost %s, %s of it in this run.\n%s; tokens: %d in, %d read from the cache, %d written to it, %d out.",
		dollars(spent.TotalCostUSD), dollars(spent.RunCostUSD), spelling.Count(spend.Usage.ModelCalls, "model call"), spend.Usage.Input, spend.Usage.CachedInput, spend.Usage.CacheWrite, spend.Usage.Output)
	return text, spent, nil
}

// contextUse holds estimates, in tokens. The last two are 0 when unknown.
type contextUse struct {
	System int64 `json:"system"`
	// Guidance is the instruction files, rules, notes, style and list of skills.
	Guidance    int64 `json:"guidance"`
	Tools       int64 `json:"tools"`
	Messages    int64 `json:"messages"`
	ToolResults int64 `json:"tool_results"`
	Images      int64 `json:"images"`
	Total       int64 `json:"total"`
	Window      int64 `json:"window"`
	CompactAt   int64 `json:"compact_at"`
}

func (s *Session) contextCommand(context.Context, string) (string, any, error) {
	var results, images, updates model.Message
	state := s.log.State()
	for _, message := range state.Messages {
		for _, block := range message.Blocks {
			switch {
			case block.Result != nil:
				results.Blocks = append(results.Blocks, block)
			case instructions.IsUpdate(message):
				updates.Blocks = append(updates.Blocks, block)
			case block.Image != nil:
				images.Blocks = append(images.Blocks, block)
			}
		}
	}
	scale := s.agent.Scale(s.models.meter)
	var use contextUse
	scaled := func(tokens int64) int64 { return int64(math.Round(float64(tokens) * cmp.Or(scale, 1))) }
	empty, window := s.models.meter.Size(nil, &model.Request{})
	size := func(part model.Request) int64 {
		tokens, _ := s.models.meter.Size(nil, &part)
		return scaled(tokens - empty)
	}
	of := func(message *model.Message) int64 {
		if len(message.Blocks) == 0 {
			return 0
		}
		return size(model.Request{Messages: []*model.Message{message}})
	}
	whole := model.Request{System: cmp.Or(state.Epoch.System, basePrompt+instructions.Render(s.guidance())), Tools: s.place.tools.Specs, Messages: state.Messages}
	system, guidance := instructions.Cut(whole.System)
	use.Guidance = size(model.Request{System: guidance}) + of(&updates)
	use.System, use.Tools = size(model.Request{System: system}), size(model.Request{Tools: whole.Tools})
	use.ToolResults, use.Images = of(&results), of(&images)
	// The messages are the rest, so what frames each of them is counted too.
	if use.Total = use.System + use.Guidance + use.Tools + use.ToolResults + use.Images; len(whole.Messages) > 0 {
		use.Messages = max(size(whole)+scaled(empty)-use.Total, 0)
		use.Total += use.Messages
	}
	use.Window, use.CompactAt = window, int64(float64(window)*s.agent.CompactAt)

	text := fmt.Sprintf("System       %8d\nInstructions %8d\nTools        %8d\nMessages     %8d\nTool results %8d\nImages       %8d\nTotal        %8d tokens, estimated",
		use.System, use.Guidance, use.Tools, use.Messages, use.ToolResults, use.Images, use.Total)
	if scale > 0 {
		text += " from the provider's last count"
	}
	if window > 0 {
		text += fmt.Sprintf("\nThat is %d%% of the window of %d; compaction starts at %d.", 100*use.Total/window, window, use.CompactAt)
	}
	return text, use, nil
}
