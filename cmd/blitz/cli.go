package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// A subcommand's grammar is a kong struct with a method Run(*process) error.
type subcommand struct {
	name, group, help string
	grammar           any
}

func subcommands() []subcommand {
	const work, detached, state, setup = "Work", "Background runs", "What runs leave behind", "Setup"
	return []subcommand{
		{"exec", work, "Run a prompt, or a session driven by JSON lines.", &execCmd{}},
		{"review", work, "Review the change in a work tree.", &reviewCmd{}},
		{"publish", work, "Turn a session's changes into a pull or merge request.", &publishCmd{}},
		{"batch", work, "Run many independent tasks under one cap.", &batchCmd{}},
		{"eval", work, "Measure models on the repository's own past fixes.", &evalCmd{}},
		{"workers", work, "Enable, run and schedule prompts that recur.", &workersCmd{}},
		{"action", work, "Run as a step of a GitHub workflow.", &actionCmd{}},
		{"ci", work, "Run as a job of a GitLab pipeline.", &ciCmd{}},
		{"claude", work, "Take Claude Code's headless flags, and speak its lines.", &struct{}{}},
		{"acp", work, "Serve an editor, with the Agent Client Protocol.", &acpCmd{}},

		{"agents", detached, "List the runs that --bg started.", &agentsCmd{}},
		{"logs", detached, "Show what a background run has done, or follow it.", &logsCmd{}},
		{"attach", detached, "Join a background run, to answer it or steer it.", &attachCmd{}},
		{"stop", detached, "End a background run.", &stopCmd{}},

		{"runs", state, "List and total all runs, with their outcome and cost.", &runsCmd{}},
		{"sessions", state, "List, show, export, import and prune sessions.", &sessionsCmd{}},
		{"memory", state, "List, show, edit and delete the agent's notes.", &memoryCmd{}},
		{"worktrees", state, "List, remove and prune the worktrees that --worktree made.", &worktreesCmd{}},

		{"init", setup, "Set a project up for coding agents.", &initCmd{}},
		{"doctor", setup, "Check the settings, the model, the sandbox and git.", &doctorCmd{}},
		{"models", setup, "List each provider's models, with their prices.", &modelsCmd{}},
		{"config", setup, "Show and change the settings.", &configCmd{}},
		{"permissions", setup, "List, add and remove rules, and explain a call.", &permissionsCmd{}},
		{"hooks", setup, "List the hooks, with their recent failures.", &hooksCmd{}},
		{"guardrails", setup, "List the guardrails, or try them on a sample.", &guardrailsCmd{}},
		{"rules", setup, "List the checked rules, or try them on a sample.", &rulesCmd{}},
		{"mcp", setup, "Add, list, check and log in to MCP servers.", &mcpCmd{}},
		{"plugin", setup, "Install, list, update and import plugins.", &pluginCmd{}},
		{"trust", setup, "Trust what a project's settings ask for.", &trustCmd{}},
		{"schema", setup, "Print the JSON Schema of the input and output lines.", &schemaCmd{}},
		{"completion", setup, "Print the completion script for bash, zsh or fish.", &completionCmd{}},
		{"update", setup, "Replace this program with the latest signed release.", &updateCmd{}},
		{"version", setup, "Print the version.", &versionCmd{}},
	}
}

const description = `Blitz is a headless coding agent. It works in a repository, within limits of cost and time, and says truthfully how it ended. With no prompt, on a terminal, it opens a REPL.

Examples:

	blitz "Explain how this project is tested."
	blitz exec --permission-mode accept-edits --verify 'make test' "Fix the build."
	blitz exec --input-format stream-json < session.jsonl`

// exitStatus is an exit code whose reason has been reported already.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// run is the one place where errors become exit codes.
func run(p *process, args []string) int {
	err := dispatch(p, args)
	if code, reported := errors.AsType[exitStatus](err); reported {
		return int(code)
	}
	result := streamio.NewResult(err)
	if err != nil {
		result.Error = secret.NewMasker(p.env, nil).Mask(result.Error) // It may quote an argument.
		p.warn(result.Error)
		if asksForJSON(args) {
			_ = streamio.NewWriter(p.stdout).Send(result) // The exit code still tells.
		}
	}
	return result.ExitCode
}

func dispatch(p *process, args []string) error {
	all := subcommands()
	switch {
	case len(args) == 0 && isTerminal(p.stdin) && !p.hasScreen():
		args = []string{"--help"}
	case len(args) == 0:
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version" || len(args) == 1 && args[0] == "-v":
		args = []string{"version"}
	}
	if len(args) > 0 && args[0] == "claude" { // Its flags follow another grammar.
		return runClaude(p, args[1:])
	}
	if len(args) > 0 && (args[0] == "--help" || args[0] == "-h") {
		return parseAndRun(p, args, all...)
	}
	// Building a grammar takes time, so a run builds only its own.
	if i := slices.IndexFunc(all, func(c subcommand) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		return parseAndRun(p, args, all[i])
	}
	all[0].grammar = &execCmd{implied: true}
	return parseAndRun(p, append([]string{"exec"}, args...), all[0])
}

func parseAndRun(p *process, args []string, commands ...subcommand) error {
	helped := false
	options := []kong.Option{
		kong.Name("blitz"), kong.Description(description), kong.Writers(p.stdout, p.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.Exit(func(int) { helped = true }), kong.Bind(p),
	}
	parser, err := kong.New(&struct{}{}, append(options, grammars(commands)...)...)
	if err != nil {
		return err
	}
	if args[0] == "exec" {
		args, err = shieldText(args, parser.Model.Children[0].Flags)
	}
	if err != nil {
		return reportBadFlags(p, args, err)
	}
	parsed, err := parser.Parse(args)
	if helped {
		return nil
	}
	if err != nil {
		return reportBadFlags(p, args, usageError("%s; see `blitz %s --help`", parserComplaint(err, args[0]), commandOf(err, args[0])))
	}
	return parsed.Run(p)
}

func grammars(commands []subcommand) (options []kong.Option) {
	for _, c := range commands {
		if flags, runsAgent := c.grammar.(interface{ declare(command string) }); runsAgent {
			flags.declare(c.name)
		}
		options = append(options, kong.DynamicCommand(c.name, c.help, c.group, c.grammar))
	}
	return append(options, kong.PostBuild(func(parser *kong.Kong) error {
		orderFlags(parser.Model.Node)
		return nil
	}))
}

// commandOf names the subcommand that the parser had reached, since only its own
// help lists its flags.
func commandOf(err error, command string) string {
	failure, ok := errors.AsType[*kong.ParseError](err)
	if !ok || failure.Context == nil || failure.Context.Selected() == nil {
		return command
	}
	if node := failure.Context.Selected(); node.Parent != nil && node.Parent.DefaultCmd != node {
		return node.Path()
	}
	return command
}

// parserComplaint rewords kong's errors that speak of its tokens or guess wildly,
// and answers another agent's flag with Blitz's own.
func parserComplaint(err error, command string) string {
	text := strings.TrimSuffix(err.Error(), "?")
	if flag, _, _ := strings.Cut(text, ":"); strings.HasSuffix(text, `"EOL" (<EOL>)`) {
		return flag + " needs a value"
	}
	rest, unknown := strings.CutPrefix(text, "unknown flag ")
	if !unknown {
		return strings.NewReplacer("expected a float", "expected a number", `" (string)`, `"`, ", did you mean", "; the nearest is").Replace(text)
	}
	flag, guess, _ := strings.Cut(rest, ", did you mean ")
	own := map[string]string{
		"--json": "--output-format json", "-c": "--continue", "-r": "--resume", "--max-budget-usd": "--max-cost-usd",
		"--allowedTools": "--allow", "--disallowedTools": "--deny", "--dangerously-skip-permissions": "--permission-mode bypass",
	}[flag]
	switch {
	case own != "" && command == "exec":
		return fmt.Sprintf("unknown flag %s; use %s", flag, own)
	case guess != "" && strings.HasPrefix(flag, "--"): // Every letter is one edit from every other.
		return fmt.Sprintf("unknown flag %s; the nearest is %s", flag, guess)
	}
	return "unknown flag " + flag
}

// unknownCommand is the error for bare words, which are more likely a typo than
// a prompt, and must not spend anything.
func unknownCommand(words []string) error {
	var names []string
	for _, c := range subcommands() {
		names = append(names, c.name)
	}
	if slices.Contains(names, words[0]) {
		return usageError("the command comes before its flags: blitz %s …", words[0])
	}
	advice := "`blitz --help` lists them."
	if nearest := spelling.Nearest(words[0], names); spelling.IsSlip(words[0], nearest) {
		advice = fmt.Sprintf("did you mean %q?", nearest)
	}
	return usageError("%q is not a command; %s To run it as a prompt: blitz exec %q", words[0], advice, strings.Join(words, " "))
}

// asksForJSON reads the arguments without the parser, since a run whose flags
// are wrong still owes its reader a result line.
func asksForJSON(args []string) bool {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if arg == "--" {
			break
		}
		if (name == "--output-format" || name == "--input-format") && strings.HasSuffix(value, "json") {
			return true
		}
	}
	return false
}

type versionCmd struct{}

func (versionCmd) Run(p *process) error {
	_, err := fmt.Fprintln(p.stdout, "blitz", p.version)
	return err
}

type schemaCmd struct{}

func (schemaCmd) Run(p *process) error {
	_, err := p.stdout.Write(streamio.Schema())
	return err
}
