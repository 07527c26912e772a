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

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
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

// Tools returns the tools that the present skills call for, which may be none.
func (l *Library) Tools(host Host) (tools []tool.Tool) {
	if len(l.offered()) > 0 {
		const schema = `{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`
		aliases := tool.Aliases{Names: []string{"Skill"}, Args: map[string]string{"skill": "name"}}
		tools = append(tools, tool.New(activateTool, "Load a skill's instructions.", schema, func(args struct{ Name string }) (*tool.Action, error) {
			p, err := find(l.offered(), args.Name)
			if err != nil {
				return nil, err
			}
			return &tool.Action{Effect: permission.Effect{Skill: p.Name}, Detail: p.Name, Run: func(context.Context) (tool.Result, error) {
				text, err := p.Activate(host, "")
				if err != nil {
					return tool.Result{}, err
				}
				return tool.Result{Output: text, Skill: p.Name}, nil
			}}, nil
		}).AsInert().WithAliases(aliases))
	}
	if slices.ContainsFunc(l.skills.Winners(), (*Prompt).runs) {
		const schema = `{"type":"object","properties":{"skill":{"type":"string"},"script":{"type":"string"},` +
			`"args":{"type":"array","items":{"type":"string"}}},"required":["skill","script"]}`
		tools = append(tools, tool.New(scriptTool, "Run a skill's script, such as scripts/check.py, in the workspace.", schema,
			func(args scriptArgs) (*tool.Action, error) { return l.planScript(host, args) }))
	}
	return tools
}

func find(skills []*Prompt, name string) (*Prompt, error) {
	var names []string
	for _, p := range skills {
		names = append(names, p.Name)
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	return nil, spelling.Unknown("skill", name, names)
}

// Activate is [Prompt.Expand] and, for a skill, where its other files are.
func (p *Prompt) Activate(host Host, args string) (string, error) {
	const listed = 40
	if p.File != nil && p.File.Source != nil && p.File.Source.Prepare != nil {
		if err := p.File.Source.Prepare(p.body); err != nil {
			return "", err
		}
	}
	if !p.Skill {
		return p.Expand(args)
	}
	names, err := p.files()
	if err != nil {
		return "", err
	} else if len(names) <= 1 {
		return p.Expand(args)
	}
	dir := p.File.Source.Abs(p.folder())
	if p.File.Source.Origin != markdown.Project || host.Workspace == "" || !pathpolicy.Within(host.Workspace, pathpolicy.Resolve(dir)) {
		if dir, _, err = p.copyTo(host.Temp, names); err != nil {
			return "", err
		}
	}
	placed := *p
	placed.body = strings.NewReplacer("${CLAUDE_SKILL_DIR}", dir, "{baseDir}", dir).Replace(p.body)
	text, err := placed.Expand(args)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
	if len(names) > listed {
		names = append(names[:listed], "and more")
	}
	text += fmt.Sprintf("\n\nThe skill's other files are in %s: %s.", dir, strings.Join(names, ", "))
	if p.runs() {
		text += fmt.Sprintf(" Run its scripts with %s; the skill's name is %s.", scriptTool, p.Name)
	}
	return text, nil
}

type scriptArgs struct {
	Skill  string   `json:"skill"`
	Script string   `json:"script"`
	Args   []string `json:"args"`
}

// planScript succeeds only for a script that the user has vouched for.
func (l *Library) planScript(host Host, args scriptArgs) (*tool.Action, error) {
	p, err := find(l.skills.Winners(), args.Skill)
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
	return &tool.Action{Effect: permission.Effect{Skill: p.Name, Command: shown}, Detail: shown, Run: func(ctx context.Context) (tool.Result, error) {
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
