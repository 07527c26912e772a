package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// A command is a built-in that every front end reaches through a command line
// of the pipe. It returns text for people, and data for programs.
type command struct {
	Name  string `json:"name"`
	Usage string `json:"usage,omitempty"`
	Help  string `json:"help"`
	// Light commands can run while a turn does.
	Light bool `json:"light"`

	run func(s *Session, ctx context.Context, args string) (text string, data any, err error)
}

func commands() []command {
	return []command{
		{"status", "", "Show the session, the model, the mode and the sandbox.", true, (*Session).statusCommand},
		{"context", "", "Show what fills the model's window.", true, (*Session).contextCommand},
		{"cost", "", "Show what the session has spent.", true, (*Session).costCommand},
		{"mode", "[MODE]", "Show or set the permission mode.", true, (*Session).modeCommand},
		{"permissions", "[allow|ask|deny|remove RULE]", "List the rules, or change them for this run.", true, (*Session).permissionsCommand},
		{"hooks", "", "List the hooks, with their sources and recent failures.", true, (*Session).hooksCommand},
		{"goal", "[CONDITION|clear]", "Show or set what must hold before a turn succeeds.", true, (*Session).goalCommand},
		{"loop", "[INTERVAL PROMPT|stop N|stop all]", "List the loops, or run a prompt again and again while the input is open.", true, (*Session).loopCommand},
		{"tasks", "", "List the running turn's sub-agents.", true, (*Session).tasksCommand},
		{"agent", "[NAME]", "List the agents, or go on as one.", false, (*Session).agentCommand},
		{"model", "[MODEL]", "Show or change the model.", false, (*Session).modelCommand},
		{"models", "", "List the known models whose provider has a key.", true, (*Session).modelsCommand},
		{"effort", "[low|medium|high|max|default]", "Show or set how hard the model reasons.", false, (*Session).effortCommand},
		{"config", "[KEY[=VALUE]] [--save]", "Show settings, or set one for this run; --save keeps it.", false, (*Session).configCommand},
		{"style", "[STYLE]", "List the styles of answer, or switch to one.", false, (*Session).styleCommand},
		{"memory", "[notes|forget NAME]", "List the instructions that are loaded, or list or delete notes.", false, (*Session).memoryCommand},
		{"reload", "", "Read instructions, notes, commands and skills again.", false, (*Session).reloadCommand},
		{"compact", "[FOCUS]", "Replace the conversation with a summary.", false, (*Session).compactCommand},
		{"diff", "", "Show the session's changes to files.", false, (*Session).diffCommand},
		{"undo", "[--force]", "Take back the latest turn's changes to files.", false, (*Session).undoCommand},
		{"redo", "", "Take back the latest undo or rewind.", false, (*Session).redoCommand},
		{"rewind", "[N [both|code|conversation|summarize-from|summarize-up-to]] [--force]", "List the prompts, or go back to before prompt N.", false, (*Session).rewindCommand},
		{"fork", "[N]", "Go on in a copy of the session, with its first N turns.", false, (*Session).forkCommand},
		{"sessions", "", "List the workspace's stored sessions.", true, (*Session).sessionsCommand},
		{"rename", "NAME", "Name the session.", true, (*Session).renameCommand},
		{"export", "[FILE]", "Export the session as Markdown or, to a .jsonl file, for import.", false, (*Session).exportCommand},
		{"trust", "[--ask|--revoke]", "Show what the project asks for, and give or take back trust.", false, (*Session).trustCommand},
		{"cd", "DIR [--ask] [--wait|--force]", "Move the session to another workspace.", false, (*Session).cdCommand},
		{"help", "", "List the commands.", true, (*Session).helpCommand},
	}
}

func findCommand(name string) (command, error) {
	name = strings.ToLower(strings.TrimPrefix(name, "/"))
	if name == "set" {
		name = "config"
	}
	var names []string
	for _, c := range commands() {
		if names = append(names, c.Name); c.Name == name {
			return c, nil
		}
	}
	return command{}, spelling.Unknown("command", name, names)
}

func isLight(input *streamio.Command) bool {
	c, err := findCommand(input.Name)
	return err != nil || c.Light
}

func (s *Session) runCommand(ctx context.Context, input *streamio.Command) {
	result := &streamio.CommandResult{ID: input.ID, Name: input.Name}
	var data any
	c, err := findCommand(input.Name)
	if err == nil {
		result.Text, data, err = c.run(s, ctx, strings.TrimSpace(strings.Join(input.Args, " ")))
	}
	if err == nil && data != nil {
		result.Data, err = json.Marshal(data)
		result.Data = s.masker.MaskJSON(result.Data)
	}
	if err != nil {
		result.Text, result.IsError = cmp.Or(context.Cause(ctx), err).Error(), true
	}
	result.Text = s.masker.Mask(strings.TrimRight(result.Text, "\n"))
	s.events.emit(result)
}

// cutFlag takes a flag off the end or the start of a command's arguments.
func cutFlag(args, flag string) (rest string, found bool) {
	words := strings.Fields(args)
	if !slices.Contains(words, flag) {
		return args, false
	}
	return strings.TrimSpace(strings.Replace(args, flag, "", 1)), true
}

func (s *Session) helpCommand(context.Context, string) (string, any, error) {
	var text strings.Builder
	for _, c := range commands() {
		text.WriteString(c.describe())
	}
	all := commands()
	custom, files := s.customHelp()
	for _, p := range files {
		all = append(all, command{Name: "/" + p.Name, Usage: p.ArgumentHint, Help: p.Description})
	}
	flows, listed := s.workflowHelp()
	return text.String() + custom + flows, append(all, listed...), nil
}

func (c command) describe() string {
	return fmt.Sprintf("%s\n    %s\n", strings.TrimSpace(c.Name+" "+c.Usage), c.Help)
}
