package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

type fields = map[string]json.RawMessage

// ReadSettings takes in the JSON of --settings. The flags win over it.
func (l *Launch) ReadSettings(text []byte) error {
	var settings struct {
		Model       string
		Permissions struct {
			Allow, Ask, Deny, AdditionalDirectories []string
			DefaultMode                             string
		}
		Sandbox struct{ Enabled bool }
	}
	var top fields
	var parts struct{ Permissions, Sandbox fields }
	var sandbox struct{ Sandbox struct{ Network fields } }
	if err := cmp.Or(json.Unmarshal(text, &top), json.Unmarshal(text, &settings), json.Unmarshal(text, &parts), json.Unmarshal(text, &sandbox)); err != nil {
		return usage("--settings is not a JSON object of settings: %w", err)
	}
	flags := l.Exec
	rules := settings.Permissions
	l.Exec = nil
	err := cmp.Or(l.pass("--model", ownModel(settings.Model)), l.pass("--permission-mode", ownMode(rules.DefaultMode)))
	for _, dir := range rules.AdditionalDirectories {
		err = cmp.Or(err, l.pass("--add-dir", dir))
	}
	l.Exec = append(l.Exec, flags...)
	l.NeedsSandbox = settings.Sandbox.Enabled
	l.Allow = append(l.Allow, rules.Allow...)
	l.Ask = append(l.Ask, rules.Ask...)
	l.Deny = append(l.Deny, rules.Deny...)
	return cmp.Or(err,
		l.sortOut("--settings: ", top, "$schema model permissions sandbox",
			"alwaysThinkingEnabled attribution cleanupPeriodDays companyAnnouncements effortLevel enableAllProjectMcpServers enabledMcpjsonServers "+
				"includeCoAuthoredBy language outputStyle spinnerTipsEnabled statusLine theme verbose"),
		l.sortOut("--settings: permissions.", parts.Permissions, "allow ask deny defaultMode additionalDirectories", ""),
		l.sortOut("--settings: sandbox.", parts.Sandbox, "enabled failIfUnavailable allowUnsandboxedCommands network",
			"autoAllowBashIfSandboxed excludedCommands ignoreViolations enableWeakerNestedSandbox enableWeakerNetworkIsolation"),
		l.sortOut("--settings: sandbox.network.", sandbox.Sandbox.Network, "", "allowedDomains allowUnixSockets allowAllUnixSockets allowLocalBinding"),
	)
}

// sortOut warns of the harmless keys that are not honoured, and refuses the others.
func (l *Launch) sortOut(where string, given fields, honoured, harmless string) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch value := string(given[key]); {
		case slices.Contains(strings.Fields(honoured), key), value == "null", value == "{}":
		case slices.Contains(strings.Fields(harmless), key):
			l.warn("%s%s is ignored", where, key)
		default:
			return usage("%s%.60s cannot be honoured, and to ignore it might allow more than you meant; leave it out, and use Blitz's own settings", where, key)
		}
	}
	return nil
}

// An Agent is one that the client defines.
type Agent struct {
	Description, Prompt, Model, PermissionMode string
	Tools, DisallowedTools                     []string
	MaxTurns                                   int
	Background                                 bool
}

// ReadAgents reads the JSON of --agents, and returns the agents by name.
func (l *Launch) ReadAgents(text []byte) (agents map[string]Agent, err error) {
	var written map[string]fields
	if err := cmp.Or(json.Unmarshal(text, &agents), json.Unmarshal(text, &written)); err != nil {
		return nil, usage(`the agents are not of the form {"NAME": {"description": "…", "prompt": "…"}}: %w`, err)
	}
	for name, agent := range agents {
		agent.PermissionMode, agent.Model = ownMode(agent.PermissionMode), ownModel(agent.Model)
		if agent.Model == "inherit" {
			agent.Model = ""
		}
		for _, rules := range [][]string{agent.Tools, agent.DisallowedTools} {
			for i, rule := range rules {
				rules[i] = OwnRule(rule)
			}
		}
		if given := string(written[name]["maxTurns"]); given != "" && given != "null" && agent.MaxTurns <= 0 {
			return nil, usage("the agent %s: maxTurns must be above zero; leave it out for no cap of its own", name)
		}
		agents[name] = agent
		err = cmp.Or(err, l.sortOut("the agent "+name+": ", written[name],
			"description prompt model permissionMode tools disallowedTools maxTurns background", "skills memory mcpServers initialPrompt effort color"))
	}
	return agents, err
}

// Offers returns the test of whether the model gets one of Blitz's built-in
// tools. denied are the rules of Deny, one by one.
func (l *Launch) Offers(denied []string) func(tool string) bool {
	tools := vocabulary.Tools()
	// These serve another tool, and come and go with it.
	serves := map[string]string{
		"shell_output": "Bash", "kill_shell": "Bash", "list_tasks": "Task", "task_output": "Task", "stop_task": "Task", "run_skill_script": "Skill",
	}
	return func(tool string) bool {
		name := cmp.Or(serves[tool], tools[tool].Name, tool)
		in := func(list []string) bool {
			return slices.Contains(list, name) || slices.Contains(list, tool) || name == "Task" && slices.Contains(list, "Agent")
		}
		switch {
		// A client's checks on Write, Edit and Bash must see every change.
		case tool == "apply_patch", tool == "delete_file":
			return false
		case name == "Skill" && l.NoSkills:
			return false
		}
		return !in(denied) && (l.Tools == nil || in(l.Tools))
	}
}

// OwnRule rewrites a rule that Blitz would take to be about every change to a
// file, where Claude Code means one tool.
func OwnRule(rule string) string {
	return cmp.Or(map[string]string{"Write": "write_file", "MultiEdit": "multi_edit", "NotebookEdit": "notebook_edit"}[rule], rule)
}
