package main

import (
	"cmp"
	"math"
	"os"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

// agentFlags are the flags of every command that runs an agent.
type agentFlags struct {
	Model         string `group:"Model" short:"m" placeholder:"PROVIDER/MODEL" help:"The model. Default: BLITZ_MODEL, the settings, or the first provider whose key is set."`
	FallbackModel string `group:"Model" placeholder:"MODEL" help:"Use this model when the first is unavailable."`
	Effort        string `group:"Model" placeholder:"LEVEL" choices:"low,medium,high,max" help:"How hard the model reasons: low, medium, high or max."`
	PriceAs       string `group:"Model" placeholder:"MODEL" help:"Price a gateway's alias like this known model."`

	Agent                  string `group:"Instructions" placeholder:"NAME" help:"Run as this agent: explorer, planner, reviewer or one of your own."`
	AppendSystemPrompt     string `group:"Instructions" placeholder:"TEXT" help:"Add to the agent's instructions."`
	AppendSystemPromptFile string `group:"Instructions" placeholder:"FILE" help:"Add a file's text to the agent's instructions."`
	Style                  string `group:"Instructions" placeholder:"NAME" help:"How the agent writes: concise, explanatory or a style of your own."`

	PluginDir []string `group:"Instructions" sep:"none" placeholder:"DIR" help:"Load this plugin for the run, without installing it. Repeatable."`

	MaxCostUSD *float64           `group:"Limits" name:"max-cost-usd" placeholder:"USD" help:"Never spend more than this in the whole run. Default: $10 a prompt."`
	Timeout    *streamio.Duration `group:"Limits" placeholder:"15m" help:"Stop the run after this long. A bare number is seconds."`
	MaxTurns   *int               `group:"Limits" placeholder:"N" help:"Stop the run after this many model calls. Default: 500 a prompt."`

	PermissionMode string   `group:"Permissions" placeholder:"MODE" choices:"default,accept-edits,plan,dont-ask,auto,sandboxed,bypass" help:"default, accept-edits, plan, dont-ask, auto, sandboxed or bypass."`
	Plan           bool     `group:"Permissions" help:"Short for --permission-mode plan: change nothing."`
	Allow          []string `group:"Permissions" sep:"none" placeholder:"RULE" help:"Allow calls that match, such as 'shell(go test *)'. Repeatable."`
	Deny           []string `group:"Permissions" sep:"none" placeholder:"RULE" help:"Refuse calls that match, in every mode. Repeatable."`
	TrustProject   bool     `group:"Permissions" help:"Apply the project's settings that run code or loosen rules, for this run."`

	AllowNetwork bool     `group:"Sandbox" help:"Let commands use the whole network."`
	AllowHost    []string `group:"Sandbox" placeholder:"HOST[:PORT]" help:"Let commands reach this host. Repeatable."`
	PassEnv      []string `group:"Sandbox" placeholder:"NAME" help:"Let commands see this variable; its value stays masked. Repeatable."`
	Expose       []string `group:"Sandbox" sep:"none" placeholder:"PATH" help:"Open this blocked file; its values stay masked. Repeatable."`

	mcpFlags

	AddDir []string `group:"Workspace" sep:"none" placeholder:"DIR" help:"Also read and write this folder. Repeatable."`
}

// workFlags are those of a command that chooses the workspace itself.
type workFlags struct {
	agentFlags `embed:""`

	Dir string `group:"Workspace" short:"d" placeholder:"DIR" help:"Work here. Default: the current folder."`
}

// runFlags are those of a command that has one conversation.
type runFlags struct {
	workFlags `embed:""`

	Record string `group:"Model" placeholder:"FILE" help:"Save the model's replies as a script, for --model script/FILE."`
}

func (f *workFlags) config(p *process) (runner.Config, error) {
	config, err := f.agentFlags.config(p)
	config.Dir = p.path(f.Dir)
	return config, err
}

func (f *runFlags) config(p *process) (runner.Config, error) {
	config, err := f.workFlags.config(p)
	config.Record = p.optionalPath(f.Record)
	return config, err
}

// config checks the flags and returns the run that they describe.
func (f *agentFlags) config(p *process) (runner.Config, error) {
	config := runner.Config{
		Dir: p.dir, StartDir: p.dir, Env: p.env, Version: p.version, TrustProject: f.TrustProject,
		Model: f.Model, FallbackModel: f.FallbackModel, Effort: f.Effort, PriceAs: f.PriceAs,
		Agent: f.Agent, AppendSystemPrompt: f.AppendSystemPrompt, Style: f.Style,
		MaxCostUSD: valueOf(f.MaxCostUSD), Timeout: time.Duration(valueOf(f.Timeout)), MaxTurns: valueOf(f.MaxTurns),
		PermissionMode: f.PermissionMode, Allow: f.Allow, Deny: f.Deny,
		AllowNetwork: f.AllowNetwork, AllowHosts: f.AllowHost, PassEnv: f.PassEnv, Expose: f.Expose,
	}
	for _, dir := range f.AddDir {
		config.AddDirs = append(config.AddDirs, p.path(dir))
	}
	for _, dir := range f.PluginDir {
		config.PluginDirs = append(config.PluginDirs, p.path(dir))
	}
	// To the runner zero means no cap, which is the opposite of what was typed.
	if err := cmp.Or(positive("--max-cost-usd", f.MaxCostUSD), positive("--timeout", f.Timeout), positive("--max-turns", f.MaxTurns)); err != nil {
		return config, err
	}
	if f.Plan {
		if config.PermissionMode = cmp.Or(f.PermissionMode, "plan"); config.PermissionMode != "plan" {
			return config, usageError("--plan and --permission-mode %s disagree; give one of them", f.PermissionMode)
		}
	}
	if f.AppendSystemPromptFile != "" {
		text, err := p.readTextFile("--append-system-prompt-file", f.AppendSystemPromptFile)
		if err != nil {
			return config, err
		}
		config.AppendSystemPrompt = strings.TrimSpace(config.AppendSystemPrompt + "\n\n" + text)
	}
	err := f.addServers(p, &config)
	return config, err
}

func (p *process) optionalPath(name string) string {
	if name == "" {
		return ""
	}
	return p.path(name)
}

func valueOf[T any](flag *T) (value T) {
	if flag != nil {
		value = *flag
	}
	return value
}

func positive[T ~int | ~int64 | ~float64](name string, flag *T) error {
	if flag == nil || (*flag > 0 && !math.IsInf(float64(*flag), 0)) {
		return nil
	}
	return usageError("%s must be a number above zero, not %v; leave it out for the default", name, *flag)
}

func (p *process) readTextFile(flag, name string) (string, error) {
	return awaitInput(p.ctx, flag, func() (string, error) {
		file, err := os.Open(p.path(name))
		if err != nil {
			return "", err
		}
		defer file.Close()
		return readText(file)
	})
}
