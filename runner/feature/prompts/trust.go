package prompts

import (
	"io/fs"
	"strings"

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

// NeedTrust names a project's files that do nothing, or less, until it is
// trusted: skills with scripts, and whatever may loosen the mode or names a provider.
func NeedTrust(project fs.FS) (names []string) {
	var all []*Prompt
	for _, kind := range []markdown.Kind{commandKind(), skillKind()} {
		c := markdown.NewCollection(kind, func(file *markdown.File) (*Prompt, error) {
			p := &Prompt{File: file}
			switch asks := MayLoosen(file); {
			case kind.Entry != "" && (asks || p.hasScripts()):
				return parseSkill(file)
			case asks:
				return parseCommand(file)
			}
			return p, nil // Most files are not worth decoding twice.
		})
		c.Refresh([]*markdown.Source{{Origin: markdown.Project, FS: project}}, false)
		all = append(all, c.All()...)
	}
	for _, p := range all {
		if p.code != nil || Loosens(p.Model, p.Mode) {
			names = append(names, p.File.Path)
		}
		for _, name := range p.code {
			names = append(names, p.folder()+"/"+name)
		}
	}
	return names
}
