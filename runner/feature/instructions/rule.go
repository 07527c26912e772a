package instructions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

type rule struct {
	file *markdown.File
	// text is what the agent is given.
	text    string
	paths   []string
	checked bool
	// base is the folder that a project's paths start from: the one that holds
	// the rule's own. The user's start from the workspace.
	base string
}

// ruleFiles are Cursor's rules, Copilot's and the usual ones, which win a conflict.
type ruleFiles []*markdown.Collection[*rule]

func newRuleFiles() ruleFiles {
	return ruleFiles{
		markdown.NewCollection(markdown.Kind{ProjectFolders: []string{".cursor/rules"}, Suffix: ".mdc"}, parseEditorRule),
		markdown.NewCollection(markdown.Kind{ProjectFolders: []string{".github/instructions"}, Suffix: ".instructions.md"}, parseEditorRule),
		markdown.NewCollection(markdown.Kind{Folder: "rules", ProjectFolders: []string{".claude/rules", ".agents/rules", ".blitz/rules"}}, parseRule),
	}
}

func (files ruleFiles) Refresh(sources []*markdown.Source, force bool) (changed bool) {
	for _, c := range files {
		changed = c.Refresh(sources, force) || changed
	}
	return changed
}

func (files ruleFiles) All() (rules []*rule) {
	for _, c := range files {
		rules = append(rules, c.All()...)
	}
	return rules
}

func (files ruleFiles) Problems() (problems []error) {
	for _, c := range files {
		problems = append(problems, c.Problems()...)
	}
	return problems
}

// parseEditorRule reads a rule of Cursor or Copilot. To both, one without globs applies
// only on request, so the agent is just told of it, if it has a description.
func parseEditorRule(file *markdown.File) (*rule, error) {
	var front struct {
		Description string   `yaml:"description"`
		Globs       []string `yaml:"globs" also:"applyTo"`
		Always      bool     `yaml:"alwaysApply"`
	}
	if err := file.Decode(&front); err != nil {
		return nil, err
	}
	r := &rule{file: file}
	switch {
	case front.Always || slices.Contains(front.Globs, "**") || slices.Contains(front.Globs, "**/*"):
		r.text = file.Body
	case len(front.Globs) > 0:
		r.text = file.Body
		return r, r.setPaths("globs", front.Globs)
	case front.Description != "":
		r.text = fmt.Sprintf("Read %s when it fits the task: %s", file.Label, front.Description)
	}
	return r, nil
}

func parseRule(file *markdown.File) (*rule, error) {
	var front struct {
		Paths []string `yaml:"paths"`
	}
	if err := file.Decode(&front); err != nil {
		return nil, err
	}
	for _, key := range file.Keys() {
		if spelling.IsSlip(key, "when") && !file.Has("when") {
			return nil, file.Errorf(key, "%w", spelling.Unknown("key", key, []string{"when"}))
		}
		if streamio.LooksLikeRestriction(key) {
			return nil, file.Errorf(key, "%s cannot be applied in a rule; set it in an agent, a command, a guardrail or the settings", key)
		}
	}
	// Only a checked rule has an action or a stage, so a misspelt "when" is not passed over.
	r := &rule{file: file, text: file.Body, checked: file.Has("when") || file.Has("action") || file.Has("stage")}
	return r, r.setPaths("paths", front.Paths)
}

func (r *rule) setPaths(key string, globs []string) error {
	file := r.file
	for _, glob := range globs {
		if err := pathpolicy.CheckGlob(glob); err != nil {
			return file.Errorf(key, "%w", err)
		}
		r.paths = append(r.paths, glob)
	}
	if file.Source.Origin == markdown.Project {
		r.base = file.Source.Dir
		for _, level := range file.Source.Levels() {
			if strings.HasPrefix(file.Path, level+"/") {
				r.base = file.Source.Abs(level)
			}
		}
	}
	return nil
}

// matches reads a glob as .gitignore does: one with no slash is a name at any
// depth, and a folder stands for all that is in it.
func (r *rule) matches(workspace, abs string) bool {
	if r.paths == nil || r.checked {
		return false
	}
	if r.base != "" {
		workspace = r.base
	}
	rel, err := filepath.Rel(workspace, abs)
	return err == nil && filepath.IsLocal(rel) && slices.ContainsFunc(r.paths, func(glob string) bool {
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob, name := strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), filepath.ToSlash(rel)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
