package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/streamio"
)

// A Launch is what a command line and an initialize request ask for.
type Launch struct {
	// Exec is all that `blitz exec` has a flag for.
	Exec []string
	// Warnings name what is ignored.
	Warnings      []string
	Help, Version bool
	Timeout       streamio.Duration

	// Streams says that stdin holds lines, and Asks that the client answers requests.
	Streams, Asks bool
	Format        string
	Partial       bool
	// Replay echoes the user's lines.
	Replay bool
	// MaxTurns caps the model calls of each prompt.
	MaxTurns int

	// ResumeAt and DropsTurn are uuids of messages.
	ResumeAt, DropsTurn string
	ThinkingDisplay     string

	SessionID, Title                                 string
	SystemPrompt, SystemPromptFile, PlanInstructions string
	// Tools, unless nil, are the only built-in ones, and Skills the only skills.
	Tools, Skills []string
	ToolAliases   map[string]string
	// NoSkills takes away the tool for skills. With Verbatim, no prompt is a command.
	NoSkills, Verbatim bool
	// Allow and Deny hold lists of rules, as they were written.
	Allow, Deny []string
	// Agents, GivenSettings and ManagedSettings are JSON, or the name of a file of it.
	Agents, GivenSettings, ManagedSettings string
	Hooks                                  []Hook

	// Sources, unless nil, are the settings that apply: user, project or local.
	Sources []string
	// Bare leaves out all that is not given: instructions, skills, hooks, servers and notes.
	Bare bool
	// ProjectRoot, if set, holds the project's files in place of the workspace.
	ProjectRoot string
	// Settings are those that [Launch.ReadSettings] has read.
	Settings Settings
	// Getenv, if set, reads the run's environment.
	Getenv func(name string) string

	// words are the prompt's.
	words []string
	// nobodyAnswers overrides the permission prompt tool.
	nobodyAnswers bool
}

// Arguments returns the command line of `blitz exec`.
func (l *Launch) Arguments() []string { return slices.Concat(l.Exec, []string{"--"}, l.words) }

// Warn adds to the warnings.
func (l *Launch) Warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// WritesLines reports whether the output is JSON.
func (l *Launch) WritesLines() bool { return l.Streams || strings.HasSuffix(l.Format, "json") }

// Loads reports whether the settings of a source are wanted.
func (l *Launch) Loads(source string) bool {
	return l.Sources == nil || slices.Contains(l.Sources, source)
}

func ownMode(mode string) string { return strings.Replace(mode, "manual", "default", 1) }

func usage(format string, args ...any) error {
	return streamio.Fail(streamio.UsageError, format, args...)
}
