// Package eval measures how often models solve a repository's own past fixes.
//
// A task is a commit whose tests fail on its parent and pass on itself. A model
// gets a copy of the parent and the commit's message. Its changes to code, and no
// others, then meet the commit's tests in a second copy that it never touched.
//
// The attempts are the tasks of a batch. One that was judged stands when the batch
// runs again, so running again gives no second chance. One that a failure of
// something else cut short is not judged, and is reported apart.
package eval

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/streamio"
)

// Config describes a measurement.
type Config struct {
	// Run is each attempt's run, in the repository that the tasks come from. Its
	// Verify runs the tests, and its MaxCostUSD caps all attempts together.
	Run runner.Config
	// Ladders are what is compared: a model each, and those that take over from it.
	// An empty name is the default model.
	Ladders [][]string
	// Commits is how many candidates are tried, from Ref backwards.
	Commits int
	Ref     string
	// TaskTimeout bounds each attempt, and each run of the tests.
	TaskTimeout time.Duration

	// Shard picks commits, so that all models of a shard get the same tasks.
	Shard batch.Shard
	Jobs  int
	// Output, if set, is the batch's file of results, and Patches the folder for the attempts' changes.
	Output  string
	Patches string
	Watcher Watcher
}

// A Watcher shows how a measurement is going. Its methods are never called at the same time.
type Watcher interface {
	// Tried says whether the number-th of total candidates is a task.
	Tried(commit Commit, number, total int)
	batch.Watcher
}

// An attempt is one ladder's work on one task.
type attempt struct {
	task   *task
	ladder ladder
}

type measurement struct {
	Config
	lab     *lab
	ladders []ladder
	// terms is a digest of the options that could change how an attempt ends.
	terms string
	// attempts and results are by id. Results are in order, with those of earlier runs.
	attempts map[string]attempt
	results  map[string][]*streamio.Result
}

// Run finds the tasks and has each ladder attempt them. After an error there is no report.
func Run(ctx context.Context, config Config) (*Report, error) {
	config.Run.PermissionMode = cmp.Or(config.Run.PermissionMode, "sandboxed")
	m := &measurement{Config: config, terms: termsOf(config), attempts: map[string]attempt{}}
	var err error
	if m.lab, err = openLab(config.Run, config.TaskTimeout); err != nil {
		return nil, err
	}
	defer m.lab.close()
	if m.ladders, err = checkLadders(ctx, config.Run, config.Ladders); err != nil {
		return nil, err
	}
	if m.results, err = readResults(config.Output); err != nil {
		return nil, streamio.Fail(streamio.UsageError, "--output: %w", err)
	}
	candidates, err := m.find(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.attemptAll(ctx, candidates); err != nil {
		return nil, err
	}
	return m.report(candidates), nil
}

// termsOf keeps results that were got under other options from being counted with these.
func termsOf(config Config) string {
	elsewhere := []string{"Model", "EscalateTo", "Dir", "MaxCostUSD", "Timeout", "Ephemeral"}
	parts := []string{config.TaskTimeout.String()}
	for _, o := range option.Of[runner.Config](option.Flag) {
		if value := o.In(&config.Run); !value.IsZero() && !slices.Contains(elsewhere, o.Name) {
			parts = append(parts, fmt.Sprintf("%s=%#v", o.Spelling(option.Flag), value))
		}
	}
	slices.Sort(parts) // The order of the declarations may change.
	return shortDigest(fmt.Sprint(parts))
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:4])
}

func (m *measurement) idOf(t *task, l ladder) string {
	return fmt.Sprintf("%s:%s:%s", t.short(), l.name, m.terms)
}

// attemptAll runs the batch. It goes task by task, so that a cap leaves all ladders with about the same ones.
func (m *measurement) attemptAll(ctx context.Context, candidates []*task) error {
	var lines bytes.Buffer
	for _, t := range candidates {
		if t.skipped != "" {
			continue
		}
		for _, l := range m.ladders {
			id := m.idOf(t, l)
			m.attempts[id] = attempt{task: t, ladder: l}
			line := taskLine{ID: id, Prompt: t.prompt(), Literal: true, Model: l.models[0], EscalateTo: l.models[1:]}
			line.Limits.Timeout = m.TaskTimeout.String()
			if err := json.NewEncoder(&lines).Encode(line); err != nil {
				return err
			}
		}
	}
	if len(m.attempts) == 0 {
		return nil
	}
	run := m.Run
	run.Model = m.ladders[0].models[0] // A batch keeps PriceAs only for its own model.
	_, err := batch.Run(ctx, batch.Config{
		Tasks: &lines, Name: "the tasks", Jobs: m.Jobs, Run: run, Output: m.Output, Owner: m, Watcher: recorder{m.Watcher, m.results},
		Sink: streamio.SinkFunc(func(streamio.Event) error { return nil }),
	})
	return err
}

// A taskLine is an attempt as a batch reads it.
type taskLine struct {
	ID         string   `json:"id"`
	Prompt     string   `json:"prompt"`
	Literal    bool     `json:"literal"`
	Model      string   `json:"model"`
	EscalateTo []string `json:"escalate_to,omitempty"`
	Limits     struct {
		Timeout string `json:"timeout"`
	} `json:"limits"`
}
