package ci

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/streamio"
)

// Options are what the pipeline's author chose.
type Options struct {
	Phrase, Label, Assignee string
	// Prompt, if set, is the task on any event.
	Prompt string
	// Users may ask without write access, and get read-only answers; "*" is
	// everyone. Bots are the only bots that may ask.
	Users, Bots []string
	// ForkReviews lets anyone have a review, MaxReviews times a pull request.
	ForkReviews bool
	MaxReviews  int
	// FailOn, if set, fails a review's job while a finding of that severity or above is open.
	FailOn review.Severity
	// MaxRounds bounds how often Blitz works on its own pull request unasked. It stops
	// sooner once all its jobs there have cost MaxThreadCostUSD.
	MaxRounds        int
	MaxThreadCostUSD float64
	// Models are those that a comment may choose, and MaxAskedCostUSD is the highest cap.
	Models          []string
	MaxAskedCostUSD float64
	// Labels are those that the agent may add.
	Labels []string
	// MCPConfig defines MCP servers, or names a file of the base branch that does.
	MCPConfig string
	// Branch receives the changes that belong to no issue or pull request.
	Branch string
	Policy
	// Runner holds the model, the limits and the rules.
	Runner runner.Config
}

// Policy says what may be published, and how.
type Policy struct {
	// AllowPaths are patterns of the pipeline and settings files that may change.
	AllowPaths    []string
	MaxPatchBytes int
	Sign, DryRun  bool
	// Spelling is how errors name an option.
	Spelling option.Spelling
	// Fixed says that whoever asked has no option to change this policy with.
	Fixed bool
}

// ReadOptions reads each option from the variable with its name in capitals,
// after prefix: max-cost-usd from INPUT_MAX_COST_USD, say.
func ReadOptions(environ env.List, prefix string) (Options, error) {
	r := optionReader{environ: environ, prefix: prefix}
	o := Options{
		Phrase: cmp.Or(r.text("trigger-phrase"), "@blitz"), Label: cmp.Or(r.text("label"), "blitz"),
		Assignee: strings.TrimPrefix(r.text("assignee"), "@"), Prompt: r.text("prompt"),
		Users: r.words("allowed-users"), Bots: r.words("allowed-bots"),
		ForkReviews: r.flag("fork-reviews"), MaxReviews: r.count("max-reviews", 3),
		Branch: r.text("branch"), MCPConfig: r.text("mcp-config"),
		FailOn:           review.Severity(strings.ToLower(r.text("fail-on"))),
		MaxThreadCostUSD: cmp.Or(r.dollars("max-thread-cost-usd"), 10),
		Models:           strings.Fields(strings.ReplaceAll(r.text("models"), ",", " ")),
		MaxAskedCostUSD:  r.dollars("max-asked-cost-usd"),
		Labels:           r.lines("labels"),
		Policy: Policy{
			AllowPaths: r.patterns("allow-paths", ".github/workflows/*.yml"), MaxPatchBytes: r.count("max-patch-bytes", 1<<20),
			Sign: r.flag("signed-commits"), DryRun: r.flag("dry-run"),
		},
	}
	r.expect(o.FailOn == "" || o.FailOn.Rank() >= 0, "fail-on", "low, medium, high or critical")
	r.expect(!strings.Contains(r.text("labels"), ","), "labels", "one label a line")
	if r.text("max-rounds") != "0" {
		o.MaxRounds = r.count("max-rounds", 3)
	}
	inputs := option.Of[runner.Config](option.Input)
	for _, declared := range inputs {
		r.read(declared, &o.Runner)
	}
	o.Runner.NoNotes = true // A stranger's words must not outlast the job.
	const before = "the job's option "
	o.Spelling.Run = inputs.Names(option.Input, before, "")
	for _, name := range []string{"allow-paths", "max-patch-bytes"} {
		o.Spelling.Run[name] = before + name
	}
	o.Spelling.NoFlags = true
	o.Runner.Spelling = o.Spelling
	return o, r.err
}

// optionReader gathers its errors, so that one run reports them all.
type optionReader struct {
	environ env.List
	prefix  string
	err     error
}

// read sets one of the run's options from its input, or to its default in a forge job.
func (r *optionReader) read(o option.Option, run *runner.Config) {
	name := o.Spelling(option.Input)
	if r.text(name) == "" {
		r.environ = r.environ.With(r.variable(name), o.Tag.Get("forge"))
	}
	switch into := o.In(run).Addr().Interface().(type) {
	case *string:
		*into = r.text(name)
		r.expect(o.CheckWord(run) == nil, name, "one of "+strings.ReplaceAll(o.Tag.Get("oneof"), " ", ", "))
	case *bool:
		*into = r.flag(name)
	case *int:
		*into = r.count(name, 0)
	case *float64:
		*into = r.dollars(name)
	case *time.Duration:
		*into = r.duration(name)
	case *[]string:
		*into = r.list(o)
	}
}

func (r *optionReader) list(o option.Option) []string {
	name := o.Spelling(option.Input)
	switch o.Form() {
	case option.Commands:
		return r.script(name)
	case option.Globs:
		return r.patterns(name, o.Tag.Get("example"))
	case option.Words:
		return r.words(name)
	}
	return r.lines(name)
}

func (r *optionReader) variable(name string) string {
	return r.prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (r *optionReader) text(name string) string {
	value := strings.TrimPrefix(r.environ.Get(r.variable(name)), "\ufeff")
	return strings.TrimSpace(strings.ReplaceAll(value, "\r\n", "\n"))
}

func (r *optionReader) expect(ok bool, name, form string) {
	if !ok {
		r.err = errors.Join(r.err, streamio.Fail(streamio.UsageError, "%s (%s) is %q; give %s", name, r.variable(name), r.text(name), form))
	}
}

// script takes all of an option's lines as one command, or none.
func (r *optionReader) script(name string) []string {
	if text := r.text(name); text != "" {
		return []string{text}
	}
	return nil
}

func (r *optionReader) lines(name string) (lines []string) {
	for line := range strings.Lines(r.text(name)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// patterns refuses a list with commas, which would be one pattern that matches nothing.
func (r *optionReader) patterns(name, example string) []string {
	patterns := r.lines(name)
	bad := func(pattern string) bool {
		return !doublestar.ValidatePattern(pattern) || strings.Contains(pattern, ",") && !strings.ContainsAny(pattern, "{[")
	}
	r.expect(!slices.ContainsFunc(patterns, bad), name, "one pattern a line, such as "+example)
	return patterns
}

func (r *optionReader) words(name string) []string {
	return strings.FieldsFunc(r.text(name), func(c rune) bool { return c == ',' || c == '@' || unicode.IsSpace(c) })
}

func (r *optionReader) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(strings.ToLower(r.text(name)), "false"))
	r.expect(err == nil, name, "true or false")
	return on
}

func (r *optionReader) count(name string, fallback int) int {
	if r.text(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(r.text(name))
	r.expect(err == nil && n > 0, name, "a whole number above 0")
	return n
}

func (r *optionReader) dollars(name string) float64 {
	if r.text(name) == "" {
		return 0
	}
	usd, err := strconv.ParseFloat(strings.TrimPrefix(r.text(name), "$"), 64)
	r.expect(err == nil && usd > 0 && !math.IsInf(usd, 0), name, "an amount above 0, such as 2.50")
	return usd
}

func (r *optionReader) duration(name string) time.Duration {
	if r.text(name) == "" {
		return 0
	}
	var d streamio.Duration
	err := d.UnmarshalText([]byte(r.text(name)))
	r.expect(err == nil && d > 0, name, "a length of time, such as 20m")
	return time.Duration(d)
}

// BranchFor names the branch of a workflow or job that has not chosen one.
func BranchFor(pipeline string) string {
	words := strings.FieldsFunc(strings.ToLower(pipeline), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	return "blitz/" + cmp.Or(strings.Join(words, "-"), "changes")
}
