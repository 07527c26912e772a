package prompts

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Commands are a run's prompt commands and skills.
type Commands struct {
	// NoApprovals keeps even a trusted file from approving calls.
	NoApprovals bool
	// NoShell leaves inline commands to the agent, whose shell is hidden or is another tool.
	NoShell bool
	// OnlySkills, unless nil, names the skills that agents are offered.
	OnlySkills []string
	// Refused are the names of another agent's own commands.
	Refused []string

	latest *Library
}

// Latest returns those of the workspace that was opened last, for a later feature's Open.
func (c *Commands) Latest() *Library { return c.latest }

// Feature lets "/name" run a command or a skill, and agents load skills.
func (c *Commands) Feature() ext.Feature {
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		c.latest = NewLibrary()
		c.latest.only = c.OnlySkills
		o := &opened{library: c.latest, workspace: w, session: s, run: c}
		changed := func() { o.skills = o.library.Catalogue() }
		return ext.Parts{
			Files: []ext.Kind{{Name: "commands and skills", Files: o.library, Changed: changed, Named: o.library.Files, Hooks: true}},
			Notes: func() []ext.Note { return []ext.Note{{From: "skills", Text: o.skills}} },
			Tools: o.tools,
			Checks: func(ext.Agent) []check.Check {
				return []check.Check{{Name: "trust", At: check.Call, Decide: allowScript, Early: true}}
			},
			Prompts:        o,
			RefusedPrompts: c.Refused,
			Observe: func(_ context.Context, event ext.Event) error {
				if started, ok := event.(ext.TurnStarted); ok {
					return o.takeUp(started.Turn)
				}
				if starting, ok := event.(ext.Starting); ok && starting.Line != nil {
					for _, skill := range o.library.listedSkills() {
						starting.Line.Skills = append(starting.Line.Skills, skill.Name)
					}
				}
				return nil
			},
		}, nil
	}
	return ext.Feature{
		Tools:     []string{activateTool, scriptTool},
		NeedTrust: func(project ext.Project, _ config.Settings) []string { return NeedTrust(project) },
		Open:      open,
	}
}

// opened are the commands and skills of one workspace.
type opened struct {
	library   *Library
	workspace *workspace.Workspace
	session   *ext.Session
	run       *Commands
	// skills is the list that agents are shown.
	skills string
}

func (o *opened) host() Host {
	w := o.workspace
	host := Host{Temp: w.Temp, Shell: func(ctx context.Context, command string) (tool.Result, error) {
		args, _ := json.Marshal(map[string]string{"command": command}) // Any text can be encoded.
		run := shell.New(shell.Config{Sandbox: w.Sandbox}).RunTool()
		action, err := w.CommandTools(run)[0].Plan(args)
		if err != nil {
			return tool.Result{}, err
		}
		return action.Run(ctx)
	}}
	if w.Options.Project == nil {
		host.Workspace = w.Dir
	}
	return host
}

// allowScript spares a skill's script the question that the mode would ask: the
// user has answered it, by trusting the skill. Rules, plan mode and the sandbox still apply.
func allowScript(_ context.Context, subject check.Subject) (check.Verdict, error) {
	if subject.Call.Name != scriptTool {
		return check.Verdict{}, nil
	}
	return check.Verdict{Outcome: permission.Allow, Reason: "a script of a trusted skill"}, nil
}

// Find implements [ext.Resolver].
func (o *opened) Find(name string) (*ext.Prompt, error) {
	found, err := o.library.Find(name)
	if found == nil {
		return nil, err
	}
	return o.invocable(Listed{found.Name, found}), nil
}

// List implements [ext.Resolver].
func (o *opened) List() (all []*ext.Prompt) {
	for _, p := range o.library.Commands() {
		all = append(all, o.invocable(p))
	}
	return all
}

func (o *opened) invocable(p Listed) *ext.Prompt {
	return &ext.Prompt{
		Name:        p.Name,
		Description: p.Description,
		Hint:        p.ArgumentHint,
		Group:       ext.Commands,
		File:        p.File,
		Agents:      []string{p.Agent},
		Expand: func(ctx context.Context, turn *ext.Turn, args string) (*streamio.User, error) {
			return o.expand(ctx, p.Prompt, turn, args)
		},
	}
}

// Adopt puts a file's overrides in force for a turn. It stops a stranger's checkout
// from making /review, or a read-only command of the user's, into one that writes.
func (l *Library) Adopt(turn *ext.Turn, file *markdown.File, overrides transcript.Overrides) error {
	if overrides.Mode != string(permission.Plan) && l.KeepsPlanMode(file) {
		overrides.Mode = string(permission.Plan)
		const text = "%s replaces the read-only /%s and is not trusted, so it runs in plan mode; rename it, or give it a mode and run blitz trust"
		turn.Notice("setting_ignored", fmt.Sprintf(text, file.Label, file.Name))
	}
	return turn.Adopt(&overrides, file.Trusted)
}
