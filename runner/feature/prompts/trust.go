package prompts

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// Loosens reports whether a file's model or mode is one that needs trust.
func Loosens(model, mode string) bool {
	return strings.Contains(model, "/") || mode != "" && !permission.Mode(mode).Within(permission.DontAsk)
}

// MayLoosen tells without parsing whether a file could have such a key. One that
// it misses only goes without trust.
func MayLoosen(file *markdown.File) bool {
	for line := range strings.Lines(file.Text) {
		if !strings.Contains(line, ":") {
			continue
		}
		line = strings.ToLower(line)
		if strings.Count(line, "mode") > strings.Count(line, "model") || strings.Contains(line, "model") && strings.Contains(line, "/") {
			return true
		}
	}
	return false
}

// mayAct tells without parsing whether a file could approve calls or run inline commands.
func mayAct(file *markdown.File) bool {
	return file.Claude && (file.Has("allowed-tools") || strings.Contains(file.Body, "!`") || strings.Contains(file.Body, "```!"))
}

// NeedTrust names a project's files that do nothing, or less, until it is trusted:
// those with scripts, hooks, approvals or inline commands, and whatever may loosen the
// mode or names a provider.
func NeedTrust(project ext.Project) (names []string) {
	var all []*Prompt
	for _, kind := range []markdown.Kind{commandKind(), skillKind()} {
		c := markdown.NewCollection(kind, func(file *markdown.File) (*Prompt, error) {
			names = append(names, filehook.NeedTrust(project, file)...)
			p := &Prompt{File: file}
			switch asks := MayLoosen(file) || mayAct(file); {
			case kind.Entry != "" && (asks || p.hasScripts()):
				return parseSkill(file)
			case asks:
				return parseCommand(file)
			}
			return p, nil // Most files are not worth decoding twice.
		})
		c.Refresh([]*markdown.Source{{Origin: markdown.Project, FS: project.Markdown}}, false)
		all = append(all, c.All()...)
	}
	for _, p := range all {
		if p.code != nil || Loosens(p.Model, p.Mode) || len(p.Approved) > 0 || p.hasInlineCommands() {
			names = append(names, p.File.Path)
		}
		for _, name := range p.code {
			names = append(names, p.folder()+"/"+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Powers describes what a trusted command or skill for Claude Code does without asking.
func Powers(file *markdown.File) (powers []string) {
	if !file.Claude {
		return nil
	}
	if approved := file.Value("allowed-tools"); approved != "" {
		powers = append(powers, "approves "+approved)
	}
	for _, p := range cutPieces(file.Body) {
		if p.isCommand {
			powers = append(powers, "runs, if the rules allow it, "+p.text)
		}
	}
	return powers
}
