package prompts

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// The names of the tools.
const (
	activateTool = "activate_skill"
	scriptTool   = "run_skill_script"
)

// A Host is what skills need of a session.
type Host struct {
	// Workspace, if set, is where the agent can read a project's skills in place.
	// Any other skill is copied to Temp, which tools and commands can read.
	Workspace, Temp string
	// Shell runs a command in the sandbox.
	Shell func(ctx context.Context, command string) (tool.Result, error)
}

type activateArgs struct {
	Name string `json:"name"`
	Args string `json:"args"`
}

// tools returns those that the present skills call for, which may be none.
func (o *opened) tools(agent ext.Agent) (tools []tool.Tool) {
	// A script would run outside a sub-agent's worktree.
	if agent.Workspace() != o.workspace {
		return nil
	}
	if len(o.library.offered()) > 0 {
		const schema = `{"type":"object","properties":{"name":{"type":"string"},"args":{"type":"string"}},"required":["name"]}`
		aliases := tool.Aliases{Names: []string{"Skill"}, Args: map[string]string{"skill": "name"}}
		plan := func(args activateArgs) (*tool.Action, error) { return o.planActivation(agent, args) }
		tools = append(tools, tool.New(activateTool, "Load a skill's instructions.", schema, plan).AsInert().WithAliases(aliases))
	}
	if slices.ContainsFunc(o.library.listedSkills(), Listed.runs) {
		const schema = `{"type":"object","properties":{"skill":{"type":"string"},"script":{"type":"string"},` +
			`"args":{"type":"array","items":{"type":"string"}}},"required":["skill","script"]}`
		tools = append(tools, tool.New(scriptTool, "Run a skill's script, such as scripts/check.py, in the workspace.", schema,
			func(args scriptArgs) (*tool.Action, error) { return o.library.planScript(o.host(), args) }))
	}
	return tools
}

// findSkill looks among some of the skills, first for the name that each is listed by.
func (l *Library) findSkill(skills []Listed, name string) (*Prompt, error) {
	var names []string
	for _, skill := range skills {
		names = append(names, skill.Name)
		if strings.EqualFold(skill.Name, name) {
			return skill.Prompt, nil
		}
	}
	found, _, broken := l.skills.Find(name)
	if broken != nil {
		return nil, broken
	}
	for _, skill := range skills {
		if skill.Prompt == found || found == nil && skill.isAlsoNamed(name) {
			return skill.Prompt, nil
		}
	}
	return nil, spelling.Unknown("skill", name, names)
}

type scriptArgs struct {
	Skill  string   `json:"skill"`
	Script string   `json:"script"`
	Args   []string `json:"args"`
}

// planScript succeeds only for a script that the user has vouched for.
func (l *Library) planScript(host Host, args scriptArgs) (*tool.Action, error) {
	p, err := l.findSkill(l.listedSkills(), args.Skill)
	if err != nil {
		return nil, err
	}
	if !p.runs() {
		return nil, fmt.Errorf("the skill %s has no trusted scripts; run_shell_command can run them under the usual rules", p.Name)
	}
	script := strings.TrimPrefix(args.Script, "./")
	if !slices.Contains(p.code, script) {
		if script = "scripts/" + script; !slices.Contains(p.code, script) {
			return nil, spelling.Unknown("script", args.Script, p.code)
		}
	}
	// The rules see the script where it was written, not its copy.
	shown, err := commandLine(interpreter(script), p.File.Source.Label(p.folder()+"/"+script), args.Args)
	if err != nil {
		return nil, err
	}
	return &tool.Action{Effect: permission.Effect{Skill: p.File.FullName(), Command: shown}, Detail: shown, Run: func(ctx context.Context) (tool.Result, error) {
		return p.runScript(ctx, host, script, args.Args)
	}}, nil
}

// runScript runs a fresh copy, so what runs is what was checked.
func (p *Prompt) runScript(ctx context.Context, host Host, script string, args []string) (tool.Result, error) {
	names, err := p.files()
	if err != nil {
		return tool.Result{}, err
	}
	dir, digest, err := p.copyTo(host.Temp, names)
	if dir != "" {
		defer func() { _ = os.RemoveAll(dir) }() // The whole of Temp goes at the end anyway.
	}
	if err != nil {
		return tool.Result{}, err
	}
	if digest != p.digest {
		return tool.Result{}, fmt.Errorf("the scripts of %s have changed since the session began; run_shell_command can run them under the usual rules", p.Name)
	}
	program := interpreter(script)
	if data, _ := p.File.Source.Bytes(p.folder()+"/"+script, maxSkillBytes); bytes.HasPrefix(data, []byte("#!")) {
		program = ""
	}
	command, err := commandLine(program, filepath.Join(dir, script), args)
	if err != nil {
		return tool.Result{}, err
	}
	return host.Shell(ctx, command)
}

func commandLine(program, script string, args []string) (string, error) {
	line := program
	for _, word := range append([]string{script}, args...) {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return "", fmt.Errorf("%q cannot be an argument: %w", word, err)
		}
		line += " " + quoted
	}
	return strings.TrimSpace(line), nil
}
