//go:build unix

package sessions_test

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

type trajectory struct {
	ID    string `json:"trajectory_id"`
	Steps []struct {
		Source, Message string
		Calls           []struct {
			ID string `json:"tool_call_id"`
		} `json:"tool_calls"`
		Observation struct {
			Results []struct {
				CallID    string `json:"source_call_id"`
				Content   string
				Subagents []trajectory `json:"subagent_trajectory_ref"`
			}
		}
		Metrics struct {
			Prompt int64 `json:"prompt_tokens"`
		}
	}
	Totals struct {
		Prompt  int64   `json:"total_prompt_tokens"`
		CostUSD float64 `json:"total_cost_usd"`
	} `json:"final_metrics"`
	Subagents []trajectory `json:"subagent_trajectories"`
}

func TestATrajectoryHasEachStepWithItsResultsAndSubagents(t *testing.T) {
	t.Parallel()
	const later = `a "secret" only later`
	p := bt.New(t, bt.Files{"a.txt": "It holds " + later + ".\n"})
	answer := modeltest.Say("Done.")
	answer.Usage = &streamio.Tokens{Input: 1, CachedInput: 20, CacheWrite: 300, Output: 4}
	server := modeltest.New(t, modeltest.Anthropic,
		modeltest.Use("invoke_agent", bt.Args{"agent": "explorer", "prompt": "Read a.txt."}),
		modeltest.Use("read_file", bt.Args{"path": "a.txt"}), modeltest.Say("I read it."), answer)
	p.Env = append(p.Env, server.Env()...)
	result := p.Exec("--model", server.Model(), "Look around.").Want(streamio.Success)

	p.Setenv("DEPLOY_TOKEN", later)
	text := p.Run("sessions", "export", result.SessionID, "--format", "atif").WantCode(0).Stdout
	bt.Lacks(t, text, "only later")
	var got trajectory
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	var spoken []string
	for _, step := range got.Steps {
		if step.Source != "system" {
			spoken = append(spoken, step.Source+":"+step.Message)
		}
	}
	bt.Equal(t, "the steps", strings.Join(spoken, " "), "user:Look around. agent: agent:Done.")
	asking := got.Steps[len(got.Steps)-2]
	bt.Equal(t, "the result's call", asking.Observation.Results[0].CallID, asking.Calls[0].ID)
	bt.Equal(t, "its sub-agent", asking.Observation.Results[0].Subagents[0].ID, got.Subagents[0].ID)
	below := got.Subagents[0].Steps
	bt.Contains(t, below[len(below)-2].Observation.Results[0].Content, "It holds")
	bt.Equal(t, "the last step's tokens", got.Steps[len(got.Steps)-1].Metrics.Prompt, 321)
	billed := server.Ledger()
	bt.Equal(t, "all tokens", got.Totals.Prompt, billed.Input+billed.CachedInput+billed.CacheWrite)
	bt.Equal(t, "the cost", got.Totals.CostUSD, *result.TotalCostUSD)
}
