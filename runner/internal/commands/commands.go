// Package commands has the built-in commands that act on the session itself: its
// model and mode, its history, and its workspace. Features bring their own.
package commands

import (
	"context"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/session"
	"github.com/blitz-runner/blitz/runner/permission"
)

// core runs the commands of one session.
type core struct {
	*session.Session
	// setRules are those of the latest "permissions set".
	setRules *[]permission.Entry
}

// Of lists the commands of a session.
func Of(s *session.Session) []ext.Command {
	c := core{s, new([]permission.Entry)}
	return []ext.Command{
		{Name: "status", Help: "Show the session, the model, the mode and the sandbox.", Light: true, Run: c.status},
		{Name: "context", Help: "Show what fills the model's window.", Light: true, Run: c.context},
		{Name: "cost", Help: "Show what the session has spent.", Light: true, Run: c.cost},
		{Name: "mode", Usage: "[MODE]", Help: "Show or set the permission mode.", Light: true, Run: c.mode},
		{Name: "permissions", Usage: "[allow|ask|deny|remove RULE|set JSON]", Help: "List the rules, or change them for this run.", Light: true, Run: c.permissions},
		{Name: "model", Usage: "[MODEL]", Help: "Show or change the model.", Run: c.model},
		{Name: "models", Help: "List the known models whose provider has a key.", Light: true, Run: c.models},
		{Name: "effort", Usage: "[low|medium|high|xhigh|max|default]", Help: "Show or set how hard the model reasons.", Run: c.effort},
		{Name: "config", Usage: "[KEY[=VALUE]] [--save]", Help: "Show settings, or set one for this run; --save keeps it.", Run: c.config},
		{Name: "compact", Usage: "[FOCUS]", Help: "Replace the conversation with a summary.", Run: c.compact},
		{Name: "diff", Help: "Show the session's changes to files.", Run: c.diff},
		{Name: "undo", Usage: "[--force]", Help: "Take back the latest turn's changes to files.", Run: c.undo},
		{Name: "redo", Help: "Take back the latest undo or rewind.", Run: c.redo},
		{Name: "rewind", Usage: "[N [both|code|conversation|summarize-from|summarize-up-to]] [--force|--dry-run]", Help: "List the prompts, or go back to before prompt N.", Run: c.rewind},
		{Name: "fork", Usage: "[N]", Help: "Go on in a copy of the session, with its first N turns.", Run: c.fork},
		{Name: "sessions", Help: "List the workspace's stored sessions.", Light: true, Run: c.sessions},
		{Name: "rename", Usage: "NAME", Help: "Name the session.", Light: true, Run: c.rename},
		{Name: "export", Usage: "[FILE]", Help: "Export the session as Markdown or, to a .jsonl file, for import.", Run: c.export},
		{Name: "trust", Usage: "[--ask|--revoke]", Help: "Show what the project asks for, and give or take back trust.", Run: c.trust},
		{Name: "cd", Usage: "DIR [--ask] [--wait|--force]", Help: "Move the session to another workspace.", Run: c.cd},
		{Name: "help", Help: "List the commands.", Light: true, Run: c.help},
	}
}

func (c core) help(context.Context, string) (string, any, error) {
	var text strings.Builder
	all := c.Features.Commands()
	for _, command := range all {
		text.WriteString(command.Describe())
	}
	for _, group := range []string{ext.Commands, ext.Workflows} {
		for i, prompt := range c.Features.Prompts(group) {
			if i == 0 {
				text.WriteString("\n" + group + ", sent as a prompt:\n")
			}
			command := ext.Command{Name: "/" + prompt.Name, Usage: prompt.Hint, Help: prompt.Description}
			text.WriteString(command.Describe())
			all = append(all, command)
		}
	}
	return text.String(), all, nil
}
