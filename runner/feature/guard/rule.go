package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A Rule is one that a model checks, where others are only followed.
type Rule struct {
	*markdown.File
	front struct {
		When        Stage    `yaml:"when" oneof:"before_agent after_agent"`
		Action      Action   `yaml:"action" oneof:"block warn revise"`
		Order       int      `yaml:"order"`
		Agents      []string `yaml:"agents"`
		Enabled     *bool    `yaml:"enabled"`
		Name        string   `yaml:"name"`
		Description string   `yaml:"description"`
	}
}

// Rules are in the order in which they run.
type Rules []*Rule

func parseRules(files []*markdown.File) (rules Rules, problems []error) {
	for _, file := range files {
		rule := &Rule{File: file}
		switch err := file.DecodeStrict(&rule.front); {
		case file.Has("paths"):
			problems = append(problems, file.Errorf("paths", "a checked rule cannot have paths; name the files in its text, or remove when"))
		case err != nil:
			problems = append(problems, err)
		case rule.front.When == "":
			problems = append(problems, file.Errorf("when", "when is missing or empty; write when: before_agent or when: after_agent"))
		case file.Body == "":
			problems = append(problems, file.Errorf("when", "the rule says nothing; write what must hold below the frontmatter"))
		default:
			rule.front.Action = cmp.Or(rule.front.Action, Warn)
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b *Rule) int { return cmp.Compare(a.front.Order, b.front.Order) })
	return rules, problems
}

func (r *Rule) isOn() bool { return r.front.Enabled == nil || *r.front.Enabled }

// For returns the rules that apply to an agent at a stage.
func (all Rules) For(agent string, stage Stage) Rules {
	return slices.DeleteFunc(slices.Clone(all), func(r *Rule) bool {
		named := slices.ContainsFunc(r.front.Agents, func(name string) bool { return strings.EqualFold(name, agent) })
		return r.front.When != stage || !r.isOn() || len(r.front.Agents) > 0 && !named
	})
}

// Check holds a sample against the rules, whatever their stage. Its error ends the turn.
func (all Rules) Check(ctx context.Context, decide judge.Func, sample Sample) (Findings, error) {
	material := []judge.Material{sample.material()}
	subject := "The user's prompt to a coding agent"
	if sample.Stage == AfterAgent {
		subject = "The coding agent's work, which is its answer and its changes,"
		material = []judge.Material{
			{Label: "the user's prompt", Text: sample.Prompt}, sample.material(),
			{Label: "the agent's changes to files", Text: cmp.Or(sample.Changes, "(none)")},
		}
	}
	var findings Findings
	for _, rule := range all {
		verdict, err := decide(ctx, subject+" meets this rule, or the rule does not apply to it:\n"+rule.Body, material...)
		finding, err := Finding{Kind: "rule", Name: rule.Name, Action: rule.front.Action}.judged(ctx, verdict, err)
		if err != nil {
			return nil, err
		}
		findings = append(findings, finding)
		if finding.Action == Block {
			break
		}
	}
	return findings, nil
}

// List returns the rules in order.
func (all Rules) List() []Listing {
	listings := []Listing{}
	for _, r := range all {
		listings = append(listings, Listing{r.Name, r.front.When, r.front.Action, cmp.Or(r.front.Description, r.Body), r.isOn(), []string{r.Label}})
	}
	return listings
}
