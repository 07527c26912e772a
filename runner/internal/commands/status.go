package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

func (c core) status(context.Context, string) (string, any, error) {
	w := c.Workspace
	state := c.Log.State()
	agent := cmp.Or(c.Seam.Agent(), c.Seam.AgentName())
	name := c.ModelName()
	fellBack := c.Models.Current().Meter.FellBack()
	files, err := settingsFiles(w.Settings)
	status := ext.Status{Data: map[string]any{
		"version":         c.Options.Version,
		"session_id":      state.Identity.ID,
		"cwd":             w.Dir,
		"agent":           agent,
		"model":           name,
		"permission_mode": w.Policy.Mode(),
		"sandbox":         w.Protections,
		"turns":           len(state.Turns),
		"running":         c.Seam.Turn() != nil,
		"total_cost_usd":  state.Spend.CostUSD(),
		"settings":        files,
	}}
	for key, value := range map[string]string{"name": state.Identity.Name, "fallback_model": c.Models.Fallback(), "effort": c.Models.Effort()} {
		if value != "" {
			status.Data[key] = value
		}
	}
	fallback := cmp.Or(c.Models.Fallback(), "none")
	if fellBack {
		status.Data["fallback_active"] = true
		fallback += ", in use"
	}
	status.Add("Blitz", c.Options.Version)
	status.Add("Session", strings.TrimSpace(state.Identity.ID+" "+state.Identity.Name))
	status.Add("Workspace", w.Dir)
	status.Add("Agent", agent)
	status.Add("Model", fmt.Sprintf("%s (effort: %s, fallback: %s)", name, cmp.Or(c.Models.Effort(), "default"), fallback))
	status.Add("Mode", string(w.Policy.Mode()))
	status.Add("Sandbox", w.Protections.Shell+"; network: "+w.Protections.Network)
	status.Add("Settings", cmp.Or(strings.Join(files, ", "), "defaults"))
	status.Add("Spent", ext.Dollars(state.Spend.CostUSD())+" in "+spelling.Count(len(state.Turns), "turn"))
	c.Features.Status(&status)
	return strings.Join(status.Lines, "\n"), status.Data, err
}

// settingsFiles lists the files and variables that have set anything.
func settingsFiles(settings *config.Loaded) ([]string, error) {
	files := []string{}
	values, err := settings.Values("")
	for _, value := range values {
		file := strings.TrimSuffix(strings.TrimRight(value.Source, "0123456789"), ":")
		if file != "default" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, err
}

type spending struct {
	TotalCostUSD *float64           `json:"total_cost_usd"`
	RunCostUSD   *float64           `json:"run_cost_usd"`
	Usage        streamio.TurnUsage `json:"usage"`
}

func (c core) cost(context.Context, string) (string, any, error) {
	spend := c.Log.State().Spend
	spent := spending{TotalCostUSD: spend.CostUSD(), RunCostUSD: c.Limits.Budget.Totals().CostUSD(), Usage: spend.Usage}
	usage := spend.Usage
	text := fmt.Sprintf("The session has cost %s, %s of it in this run.\n", ext.Dollars(spent.TotalCostUSD), ext.Dollars(spent.RunCostUSD))
	text += fmt.Sprintf("%s; tokens: %d in, %d read from the cache, %d written to it, %d out.",
		spelling.Count(usage.ModelCalls, "model call"), usage.Input, usage.CachedInput, usage.CacheWrite, usage.Output)
	return text, spent, nil
}
