package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// modeMeanings say what a mode does with a call that no rule settles.
var modeMeanings = map[permission.Mode]string{
	permission.Default:     "reading and read-only commands run; anything else needs approval",
	permission.AcceptEdits: "reading, edits and simple file commands run; other commands need approval",
	permission.Plan:        "reading runs; changes are denied",
	permission.DontAsk:     "reading and read-only commands run; anything else is denied",
	permission.Auto:        "reading and read-only commands run; a reviewer decides on the rest",
	permission.Sandboxed:   "edits and any command run",
	permission.Bypass:      "everything runs",
}

// describeTerms tells the agent what it may do and what its work must pass, so
// that it spends no step on finding out.
func (s *Session) describeTerms() string {
	p := s.place
	mode := p.policy.Mode()
	meaning := modeMeanings[mode]
	if !s.canAsk() {
		meaning = strings.Replace(meaning, " approval", " approval, which nobody is here to give", 1)
	}
	lines := []string{fmt.Sprintf("Mode %s: %s.", mode, meaning)}
	add := func(label string, items []string) {
		const maxBytes = 1500
		if len(items) > 0 {
			lines = append(lines, label+": "+model.Excerpt("`"+strings.Join(items, "`, `")+"`", maxBytes))
		}
	}
	rules := map[permission.Outcome][]string{}
	for _, rule := range p.policy.Rules() {
		// The agent has seen its calls approved, and each would cost a new note.
		if rule.Outcome != permission.Allow || rule.Source != "session" {
			rules[rule.Outcome] = append(rules[rule.Outcome], rule.Text)
		}
	}
	add("Also allowed", rules[permission.Allow])
	add("Needs approval", rules[permission.Ask])
	add("Denied", rules[permission.Deny])
	if p.protections.Shell == sandbox.On {
		switch p.protections.Network {
		case "loopback":
			lines = append(lines, "Commands have no network but loopback.")
		case "hosts":
			add("Commands can reach only loopback and", slices.Concat(s.config.AllowHosts, p.settings.Sandbox.AllowHosts))
		}
	}
	add("Already run for you", s.config.Setup)
	add("Checks that run when you answer, and must pass", s.config.Verify)
	add("The checks ignore your changes to", s.config.Protect)
	return strings.Join(lines, "\n")
}

const termsChanged = "Your terms are now these.\n"

// termsNotes tells the agent of terms that differ from those it last heard. They
// are appended, so that the system prompt and the provider's cache stay as they are.
func (s *Session) termsNotes() []string {
	terms := s.describeTerms()
	told := s.toldTerms
	s.toldTerms = terms
	if terms == told || told == "" && hasHeard(s.log.State(), s.masker.Mask(terms)) {
		return nil
	}
	return []string{termsChanged + terms}
}

// hasHeard reports whether a resumed conversation knows these terms and no later ones.
func hasHeard(state *transcript.State, terms string) bool {
	changed := slices.ContainsFunc(state.Messages, func(message *model.Message) bool {
		return strings.HasPrefix(message.Text(), "<blitz>"+termsChanged)
	})
	return !changed && strings.Contains(state.Epoch.System, "\n\n"+terms+"\n\n")
}

// gitStatus lists the uncommitted files, or is "" if git has no quick answer.
func (p *place) gitStatus(ctx context.Context, environ []string) string {
	const (
		patience = 500 * time.Millisecond
		maxFiles = 20
	)
	repo, err := git.Find(p.dir)
	if err != nil {
		return ""
	}
	g, err := git.Open(repo, environ)
	if err != nil {
		return ""
	}
	defer g.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	entries, err := g.List(ctx, git.Command{Args: []string{"status", "--porcelain", "-z", "--no-renames", "--", p.dir}})
	if err != nil {
		return ""
	}
	entries = slices.DeleteFunc(entries, func(entry string) bool {
		path := filepath.Join(repo.WorkTree, entry[len("XY "):])
		return p.blocked(path) || p.policy.Hidden(path)
	})
	if len(entries) == 0 {
		return "Git status: clean."
	}
	text := fmt.Sprintf("Git status, from before your work: %.200q", entries[:min(len(entries), maxFiles)])
	if len(entries) > maxFiles {
		text += fmt.Sprintf(" and %d more", len(entries)-maxFiles)
	}
	return text
}
