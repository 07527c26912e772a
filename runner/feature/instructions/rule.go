package instructions

import (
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
	file    *markdown.File
	paths   []string
	checked bool
	// base is the folder that a project's paths start from: the one that holds
	// the rule's own. The user's start from the workspace.
	base string
}

func ruleKind() markdown.Kind {
	return markdown.Kind{Folder: "rules", ProjectFolders: []string{".claude/rules", ".agents/rules", ".blitz/rules"}}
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
	r := &rule{file: file, checked: file.Has("when") || file.Has("action") || file.Has("stage")}
	for _, glob := range front.Paths {
		if err := pathpolicy.CheckGlob(glob); err != nil {
			return nil, file.Errorf("paths", "%w", err)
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
	return r, nil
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
