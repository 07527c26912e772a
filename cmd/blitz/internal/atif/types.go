package atif

import (
	"encoding/json"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// The format refuses unknown fields, so what is Blitz's own goes under "extra".

type trajectory struct {
	SchemaVersion string        `json:"schema_version"`
	SessionID     string        `json:"session_id"`
	TrajectoryID  string        `json:"trajectory_id"`
	Agent         agent         `json:"agent"`
	Steps         []*step       `json:"steps"`
	Notes         string        `json:"notes,omitempty"`
	FinalMetrics  *finalMetrics `json:"final_metrics,omitempty"`
	Subagents     []*trajectory `json:"subagent_trajectories,omitempty"`
	Extra         *ending       `json:"extra,omitempty"`
}

type ending struct {
	Status streamio.Status `json:"status"`
}

type agent struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	ModelName string `json:"model_name,omitempty"`
}

type step struct {
	StepID    int       `json:"step_id"`
	Timestamp time.Time `json:"timestamp"`
	// Source is system, user or agent. Only an agent's step has a model, calls and metrics.
	Source       string       `json:"source"`
	ModelName    string       `json:"model_name,omitempty"`
	Message      string       `json:"message"`
	ToolCalls    []toolCall   `json:"tool_calls,omitempty"`
	Observation  *observation `json:"observation,omitempty"`
	Metrics      *metrics     `json:"metrics,omitempty"`
	LLMCallCount *int         `json:"llm_call_count,omitempty"`
}

type toolCall struct {
	ID        string          `json:"tool_call_id"`
	Name      string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	CallID    string      `json:"source_call_id,omitempty"`
	Content   string      `json:"content"`
	Subagents []reference `json:"subagent_trajectory_ref,omitempty"`
	Extra     *failure    `json:"extra,omitempty"`
}

type failure struct {
	IsError bool `json:"is_error"`
}

type reference struct {
	TrajectoryID string `json:"trajectory_id"`
}

type metrics struct {
	// PromptTokens includes those that were read from the cache or written to it.
	PromptTokens     int64    `json:"prompt_tokens"`
	CompletionTokens int64    `json:"completion_tokens"`
	CachedTokens     int64    `json:"cached_tokens"`
	CostUSD          *float64 `json:"cost_usd,omitempty"`
}

type finalMetrics struct {
	PromptTokens     int64    `json:"total_prompt_tokens"`
	CompletionTokens int64    `json:"total_completion_tokens"`
	CachedTokens     int64    `json:"total_cached_tokens"`
	CostUSD          *float64 `json:"total_cost_usd,omitempty"`
	Steps            int      `json:"total_steps"`
	Extra            struct {
		Models map[string]*metrics `json:"models"`
	} `json:"extra"`
}
