package claude

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// How many values a flag takes.
const (
	none = iota
	one
	optional
	many
)

type flag struct {
	names  string
	values int
	apply  func(name, value string) error
}

func (l *Launch) flags() []flag {
	as := func(own string) func(_, _ string) error {
		return func(_, value string) error { return l.pass(own, value) }
	}
	becomes := func(args ...string) func(_, _ string) error {
		return func(_, _ string) error {
			l.Exec = append(l.Exec, args...)
			return nil
		}
	}
	turnOn := func(field *bool) func(_, _ string) error {
		return func(_, _ string) error {
			*field = true
			return nil
		}
	}
	store := func(field *string) func(_, _ string) error {
		return func(_, value string) error {
			*field = value
			return nil
		}
	}
	add := func(list *[]string) func(_, _ string) error {
		return func(_, value string) error {
			*list = append(*list, value)
			return nil
		}
	}
	split := func(list *[]string) func(_, _ string) error {
		return func(_, value string) error {
			*list = append(append([]string{}, *list...), strings.Fields(strings.ReplaceAll(value, ",", " "))...)
			return nil
		}
	}
	same := func(name, _ string) error {
		l.Exec = append(l.Exec, name)
		return nil
	}
	ignore := func(name, _ string) error {
		l.Warn("%s is ignored", name)
		return nil
	}
	return []flag{
		// These ask for what Blitz does anyway.
		{"-p --print --verbose --allow-dangerously-skip-permissions --no-chrome --forward-subagent-text", none, becomes()},
		{"--await-initialize --managed-settings-in-initialize", none, becomes()},
		{"--initialize-fields", one, becomes()},

		{"-v --version", none, turnOn(&l.Version)},
		{"-h --help", none, turnOn(&l.Help)},
		{"--strict-mcp-config --no-session-persistence", none, same},
		{"--input-format", one, func(name, value string) error {
			l.Streams = value == "stream-json"
			return l.pass(name, value)
		}},
		{"--output-format", one, func(name, value string) error {
			l.Format = value
			return l.pass(name, value)
		}},
		{"--include-partial-messages", none, func(name, _ string) error {
			l.Partial = true
			return same(name, "")
		}},
		{"--replay-user-messages", none, turnOn(&l.Replay)},

		{"--permission-prompt-tool", one, l.promptTool},
		{"--permission-prompts", one, l.prompts},
		{"--permission-mode", one, func(name, value string) error { return l.pass(name, ownMode(value)) }},
		{"--dangerously-skip-permissions", none, becomes("--permission-mode=bypass")},
		{"--tools", many, split(&l.Tools)},
		{"--allowedTools --allowed-tools", many, add(&l.Allow)},
		{"--disallowedTools --disallowed-tools", many, add(&l.Deny)},

		{"--model --fallback-model --effort", one, l.pass},
		{"--max-turns", one, l.maxTurns},
		{"--max-budget-usd", one, as("--max-cost-usd")},

		{"-r --resume", one, as("--resume")},
		{"-c --continue", none, becomes("--continue")},
		{"--fork-session", none, becomes("--fork")},
		{"--session-id", one, store(&l.SessionID)},
		{"--thinking-display", one, store(&l.ThinkingDisplay)},
		{"--resume-session-at", one, store(&l.ResumeAt)},
		{"--resume-drops-turn", one, store(&l.DropsTurn)},
		{"-n --name", one, as("--name")},
		{"-w --worktree", optional, func(_, value string) error { return same(strings.TrimSuffix("--worktree="+value, "="), "") }},

		{"--system-prompt", one, store(&l.SystemPrompt)},
		{"--system-prompt-file", one, store(&l.SystemPromptFile)},
		{"--json-schema --append-system-prompt --append-system-prompt-file --agent --plugin-dir", one, l.pass},
		{"--mcp-config --add-dir", many, l.pass},
		{"--agents", one, store(&l.Agents)},
		{"--disable-slash-commands", none, l.noCommands},

		{"--settings", one, store(&l.GivenSettings)},
		{"--managed-settings", one, store(&l.ManagedSettings)},
		{"--project-config-root", one, store(&l.ProjectRoot)},
		{"--bare", none, turnOn(&l.Bare)},
		{"--setting-sources", one, split(&l.Sources)},

		// Without these, nothing is allowed that would not have been.
		{"--include-hook-events --mcp-debug --ide --chrome --exclude-dynamic-system-prompt-sections", none, ignore},
		{"--thinking --max-thinking-tokens --task-budget --debug-file --autocompact --system-prompt-snapshot", one, ignore},
		{"-d --debug --prompt-suggestions", optional, ignore},
		{"--betas", many, ignore},

		// Blitz's own.
		{"--timeout", one, func(name, value string) error {
			_ = l.Timeout.UnmarshalText([]byte(value)) // exec says what is wrong with it.
			return same(name+"="+value, "")
		}},
		{"--max-cost-usd --setup --verify --protect --goal --patch --junit --price-as --record --style --approval-timeout --allow --deny --allow-host --pass-env --expose", one, l.pass},
		{"--allow-network --trust-project", none, same},
	}
}

// subcommands are Claude Code's. Taken for prompts, they would spend money.
const subcommands = "agents auth config doctor install mcp plugin plugins setup-token update upgrade"

// ParseFlags reads Claude Code's command line. It reads all of it even after an
// error, so that the error can be reported in the format that was asked for.
func ParseFlags(args []string) (l *Launch, err error) {
	l = &Launch{}
	if len(args) > 0 && slices.Contains(strings.Fields(subcommands), args[0]) {
		err = usage("%s is one of Claude Code's commands, and this takes only its headless flags; see `blitz --help`, or put -p before a prompt", args[0])
	}
	flags := l.flags()
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			l.words = append(l.words, args...)
			args = nil
		case !isFlag(arg):
			l.words = append(l.words, arg)
		default:
			var failure error
			args, failure = take(flags, arg, args)
			if err == nil {
				err = failure
			}
		}
	}
	if l.Streams && l.Format == "" {
		l.Format = "stream-json"
	}
	if !l.Streams && l.MaxTurns > 0 { // A stored turn that goes on has no prompt to carry it.
		l.Exec = append(l.Exec, fmt.Sprint("--max-turns=", l.MaxTurns))
	}
	if slices.Contains(l.Tools, "default") {
		l.Tools = nil
	}
	for _, source := range l.Sources {
		if err == nil && source != "user" && source != "project" && source != "local" {
			err = usage("--setting-sources: %.40q is not user, project or local", source)
		}
	}
	l.Asks = l.Asks && l.Streams && !l.nobodyAnswers
	l.Partial = l.Partial && l.Format == "stream-json"
	return l, err
}

// isFlag is false for a prompt that starts like a list.
func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != ' ' }

func take(flags []flag, arg string, args []string) (rest []string, err error) {
	name, value, joined := strings.Cut(arg, "=")
	i := slices.IndexFunc(flags, func(f flag) bool { return slices.Contains(strings.Fields(f.names), name) })
	if i < 0 {
		return args, usage("Blitz cannot honour %.60s, and to ignore it might allow more than you meant; leave it out, or see `blitz claude --help`", name)
	}
	f := flags[i]
	count := 0
	switch {
	case joined && f.values == none:
		return args, usage("%s takes no value", name)
	case joined || f.values == none:
		return args, f.apply(name, value)
	case f.values == one:
		count = min(1, len(args))
	default:
		for count < len(args) && !isFlag(args[count]) && (f.values == many || count == 0) {
			count++
		}
	}
	if count == 0 && f.values == optional {
		return args, f.apply(name, "")
	} else if count == 0 {
		return args, usage("%s needs a value", name)
	}
	for _, value := range args[:count] {
		if err = f.apply(name, value); err != nil {
			break
		}
	}
	return args[count:], err
}

// pass hands a flag to `blitz exec`. Clients write an empty value for none, but
// an empty cap or check comes from an unset variable, and exec refuses it.
func (l *Launch) pass(name, value string) error {
	if value != "" || slices.Contains([]string{"--max-cost-usd", "--resume", "--setup", "--verify", "--protect", "--goal", "--deny"}, name) {
		l.Exec = append(l.Exec, name+"="+value)
	}
	if value == "" && name == "--resume" {
		return usage("--resume needs the id of a session; --continue takes the latest")
	}
	return nil
}

func (l *Launch) promptTool(name, value string) error {
	l.Asks = value == "stdio"
	if !l.Asks && value != "" {
		l.Warn("%s %.60s is ignored, since Blitz asks only through stdio; what needs approval is denied", name, value)
	}
	return nil
}

func (l *Launch) prompts(name, value string) error {
	if value != "host" && value != "none" {
		return usage("%s is host or none, not %.40q", name, value)
	}
	l.nobodyAnswers = value == "none"
	return nil
}

func (l *Launch) noCommands(_, _ string) error {
	l.NoSkills = true
	l.Verbatim = true
	return nil
}

func (l *Launch) maxTurns(name, value string) (err error) {
	if l.MaxTurns, err = strconv.Atoi(value); err != nil || l.MaxTurns <= 0 {
		return usage("%s must be a number above zero, not %.40q", name, value)
	}
	return nil
}
