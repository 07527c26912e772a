// Package config reads the settings of the user, the project and the environment,
// and holds them to an organisation's policy.
//
// A project's files come from whoever wrote the checkout. Each key of
// [Settings] therefore has a class, and a key with none is never taken from a
// project, trusted or not. A name or value that is not understood is an error
// with its file and line; nothing is dropped without a [Warning].
package config

import (
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// Settings holds the keys that are not a [Declaration]. A zero value means that it was not set, except in
// the keys that [defaults] fills.
//
// A key is declared once, by its field and these tags:
//
//	toml     its name
//	project  its class: "free", "lower" (a project may only lower it), "trust", or
//	         "partly" (it applies at once, and with trust does more)
//	policy   what it means in an organisation's policy; see [binding]. A "lower" key is a ceiling
//	env      a variable that beats every file but a policy
//	oneof    the words that it, or a map's keys, may be
//	check    what else its value must be; see [check]
//	secret   it is never shown
//
// Lists from several files add up. Of any other key the user's value wins.
type Settings struct {
	Model string `toml:"model" project:"trust" check:"model" env:"BLITZ_MODEL"`
	// SmallModel serves every judge.
	SmallModel     string          `toml:"small_model" project:"trust" check:"model"`
	Effort         string          `toml:"effort" project:"trust" oneof:"low medium high xhigh max" policy:"ceiling"`
	PermissionMode permission.Mode `toml:"permission_mode" check:"mode" policy:"ceiling"`
	PlanReview     string          `toml:"plan_review" project:"trust" oneof:"agent-decides always never"`

	Limits      Limits              `toml:"limits"`
	LLM         map[string]Provider `toml:"llm"`
	Network     Network             `toml:"network"`
	Pricing     limits.Pricing      `toml:"pricing"`
	Permissions Permissions         `toml:"permissions"`
	Sandbox     Sandbox             `toml:"sandbox"`
	Audit       Audit               `toml:"audit"`
	Checkpoints Checkpoints         `toml:"checkpoints"`
	Compaction  Compaction          `toml:"compaction"`
	MCP         MCP                 `toml:"mcp"`
	Memory      Memory              `toml:"memory"`
	UI          UI                  `toml:"ui"`
	Skills      Skills              `toml:"skills"`
	Plugins     Plugins             `toml:"plugins"`
	Workers     Workers             `toml:"workers"`
	CI          CI                  `toml:"ci"`

	Web Web `toml:"web"`

	Policy PolicyTable `toml:"policy"`

	Hooks Hooks `toml:"hooks" project:"trust" oneof:"session_start prompt_submit pre_tool permission_request post_tool post_tool_failure subagent_start subagent_stop pre_compact post_compact notification config_change stop session_end"`

	// declared points to the values of [Options.Declared], by name.
	declared map[string]any
}

// CI has the commands that a forge job runs after those of its pipeline.
type CI struct {
	Setup  []string `toml:"setup" project:"trust"`
	Verify []string `toml:"verify" project:"trust"`
}

// Limits stand in for the flags of the same names.
type Limits struct {
	MaxCostUSD float64           `toml:"max_cost_usd" project:"lower" check:"positive"`
	Timeout    streamio.Duration `toml:"timeout" project:"lower" check:"positive"`
	MaxTurns   int               `toml:"max_turns" project:"lower" check:"positive"`
}

// Permissions holds the rules as they are written. [Loaded.Rules] has them
// with their sources.
type Permissions struct {
	Deny  []string `toml:"deny" project:"free"`
	Ask   []string `toml:"ask" project:"free"`
	Allow []string `toml:"allow" project:"trust"`
	Auto  Auto     `toml:"auto"`
}

// Auto sets up auto mode's reviewer.
type Auto struct {
	Model string `toml:"model" project:"trust" check:"model"`
	// Environment tells it which repositories, hosts and paths are trusted.
	Environment string `toml:"environment" project:"trust"`
}

// Sandbox says what commands may reach.
type Sandbox struct {
	// Shell is "on", "external" or "off".
	Shell string `toml:"shell" oneof:"on external off" env:"BLITZ_SANDBOX_SHELL" policy:"ceiling"`
	// MaxCacheMB bounds the commands' homes, with all that they have built and downloaded.
	MaxCacheMB int64 `toml:"max_cache_mb" check:"positive"`
	// ShellReadablePaths and ShellWritablePaths are absolute once loaded.
	ShellReadablePaths []string `toml:"shell_readable_paths" project:"trust" check:"folder" policy:"only"`
	ShellWritablePaths []string `toml:"shell_writable_paths" project:"trust" check:"folder" policy:"only"`
	BlockedPaths       []string `toml:"blocked_paths" project:"free" check:"glob"`
	AllowNetwork       bool     `toml:"allow_network" policy:"ceiling"`
	AllowHosts         []string `toml:"allow_hosts" policy:"only"`
	PassEnv            []string `toml:"pass_env" policy:"only"`
	Expose             []string `toml:"expose" check:"glob" policy:"only"`

	Commands Commands `toml:"commands"`
}

// Commands are lists of patterns, each as in a shell rule.
type Commands struct {
	// Allow, if it has any, are the only commands that may run. It approves none.
	// It needs trust because a project's would add to the user's.
	Allow []string `toml:"allow" project:"trust" check:"command" policy:"beside"`
	// Deny and AutoApprove stand for deny and allow rules.
	Deny        []string `toml:"deny" project:"free" check:"command"`
	AutoApprove []string `toml:"auto_approve" project:"trust" check:"command"`
}

// Skills sets up skills.
type Skills struct {
	Policy SkillPolicy `toml:"policy"`
}

// SkillPolicy bounds every skill, whoever wrote it.
type SkillPolicy struct {
	// Scripts says when a trusted skill's script runs. The strictest word is first.
	Scripts string `toml:"scripts" project:"lower" oneof:"never ask trusted"`
}

// Audit sets up the log of calls and decisions.
type Audit struct {
	MaxAgeDays int  `toml:"max_age_days" check:"positive"`
	Enabled    bool `toml:"enabled"`
}

// Checkpoints bounds what is kept for undo.
type Checkpoints struct {
	MaxSizeMB  int64 `toml:"max_size_mb" check:"positive"`
	MaxAgeDays int   `toml:"max_age_days" check:"positive"`
}

// Compaction says when a long conversation is summarised.
type Compaction struct {
	// Threshold is a share of the model's window, above 0 and at most 1.
	Threshold float64 `toml:"threshold" project:"trust" check:"share"`
	// ByPrice has a conversation shortened before that, where it is cheaper.
	ByPrice bool `toml:"by_price" project:"trust"`
}

// Memory sets up the instruction files and the agent's notes.
type Memory struct {
	// Files, if any, replace the usual names of a folder's shared instruction files.
	Files []string `toml:"files" project:"free" check:"relative"`
	Auto  bool     `toml:"auto" project:"free"`
	// MaxBytes bounds the instruction files and rules together. A project's lower
	// one would push the user's own out, so it needs trust too.
	MaxBytes int `toml:"max_bytes" project:"trust" check:"positive"`
}

// UI says how the agent talks to people.
type UI struct {
	Style string `toml:"style" project:"free"`

	// The rest are the REPL's. StatusLine is a command.
	Editor      string            `toml:"editor" oneof:"emacs vim"`
	Theme       string            `toml:"theme" oneof:"dark light colorblind plain"`
	StatusLine  string            `toml:"status_line"`
	Notify      string            `toml:"notify" oneof:"bell desktop off"`
	NotifyAfter streamio.Duration `toml:"notify_after"`
}

// Plugins turns installed plugins on and off. Disable wins.
type Plugins struct {
	Enable  []string `toml:"enable" project:"trust"`
	Disable []string `toml:"disable" project:"partly"`
}

func defaults() Settings {
	return Settings{
		PermissionMode: permission.Default,
		PlanReview:     "agent-decides",
		Sandbox:        Sandbox{Shell: "on", MaxCacheMB: 10 << 10},
		UI:             UI{Editor: "emacs", Theme: "dark", Notify: "desktop", NotifyAfter: streamio.Duration(30 * time.Second)},
		Memory:         Memory{Auto: true, MaxBytes: 256 << 10},
		Skills:         Skills{Policy: SkillPolicy{Scripts: "trusted"}},
		Workers:        Workers{Policy: WorkerPolicy{MaxRunning: 100, AllowNetwork: true, AllowPublish: true}},
		Audit:          Audit{Enabled: true, MaxAgeDays: 90},
		Compaction:     Compaction{Threshold: 0.8, ByPrice: true},
	}
}

// ceilings are the limits in force where the user has set none.
func ceilings() Settings {
	return Settings{Limits: Limits{MaxCostUSD: limits.DefaultCost.USD(), MaxTurns: limits.DefaultSteps}}
}
