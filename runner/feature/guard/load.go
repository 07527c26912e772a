package guard

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A Loader keeps a session's guardrails up to date with their files. It is not
// safe for concurrent use, but what it returns never changes.
type Loader struct {
	*markdown.Collection[*File]
	first   []*File
	inForce *Guardrails
	told    []string
}

// NewLoader reads nothing yet. policy reads the tools that guardrails name.
func NewLoader(policy *permission.Policy) *Loader { return &Loader{Collection: newFiles(policy)} }

// Refresh takes in the files as they are now.
func (l *Loader) Refresh(sources []*markdown.Source, force bool) (changed bool) {
	changed = l.Collection.Refresh(sources, force)
	if l.inForce == nil {
		l.first = l.All()
	}
	if changed || l.inForce == nil {
		l.inForce = combine(l.first, l.All())
	}
	return changed
}

// InForce returns the guardrails as of the latest refresh.
func (l *Loader) InForce() *Guardrails { return l.inForce }

// News tells, once, of what files ask for and may not have.
func (l *Loader) News() []string {
	news := slices.DeleteFunc(slices.Clone(l.inForce.ignored), func(text string) bool { return slices.Contains(l.told, text) })
	l.told = l.inForce.ignored
	return news
}

// A RuleLoader keeps a session's checked rules up to date with the rule files
// that another has read.
type RuleLoader struct {
	checked  func() []*markdown.File
	files    []*markdown.File
	rules    Rules
	problems []error
}

// NewRuleLoader is given the source of the rule files that have the key when.
func NewRuleLoader(checked func() []*markdown.File) *RuleLoader { return &RuleLoader{checked: checked} }

// Refresh takes in the files as they were last read.
func (l *RuleLoader) Refresh([]*markdown.Source, bool) (changed bool) {
	files := l.checked()
	if changed = !slices.Equal(files, l.files); changed {
		l.files = files
		l.rules, l.problems = parseRules(files)
	}
	return changed
}

// InForce returns the rules as of the latest refresh.
func (l *RuleLoader) InForce() Rules { return l.rules }

// Problems says which rules are left out, and why.
func (l *RuleLoader) Problems() []error { return l.problems }
