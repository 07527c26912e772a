package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// Feature adds the guardrails, and the checked rules among the instruction files
// that instructions returns for the workspace that is being opened.
func Feature(instructions func() *instructions.Set) ext.Feature {
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		files := scope.Get(&w.Scope, func() *loaders {
			set := instructions()
			blocking := func() []*markdown.File { return slices.DeleteFunc(slices.Clone(set.Checked()), isAdvisory) }
			return &loaders{guardrails: NewLoader(w.Policy), rules: NewRuleLoader(set.Checked), blocking: NewRuleLoader(blocking), instructions: set}
		})
		watchOf := func(agent ext.Agent) *watch {
			return &watch{Guardrails: files.guardrails.InForce(), rules: files.rules.InForce(), agent: agent, work: w, log: s.Log, judge: s.Judge("")}
		}
		return ext.Parts{
			Files: []ext.Kind{
				{Name: "guardrails", Files: files.guardrails, Vital: true},
				{Name: "checked rules", Files: files.rules},
				{Name: "blocking rules", Files: files.blocking, Vital: true},
			},
			Checks: func(agent ext.Agent) []check.Check { return watchOf(agent).checks() },
			Censor: func(agent ext.Agent) check.Censor { return watchOf(agent) },
			Caps:   func() limits.Caps { return files.guardrails.InForce().Caps() },
			Observe: func(_ context.Context, event ext.Event) error {
				switch event.(type) {
				case ext.Started, ext.Reloaded:
					// The user hears of what an untrusted file has asked for in vain.
					for _, text := range files.guardrails.News() {
						w.Notice("setting_ignored", text)
					}
				}
				return nil
			},
		}, nil
	}
	return ext.Feature{
		NeedTrust: func(project ext.Project, _ config.Settings) []string { return Loosening(project.Markdown) },
		Open:      open,
	}
}

// loaders keep one workspace's guardrails and rules fresh.
type loaders struct {
	guardrails *Loader
	rules      *RuleLoader
	// blocking reads those of the rules that a run must not go without.
	blocking     *RuleLoader
	instructions *instructions.Set
}

func isAdvisory(rule *markdown.File) bool {
	return !strings.EqualFold(rule.Value("action"), string(Block))
}
