package batch

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const maxSchemaBytes = 1 << 20

// hashOf sums up all that a task asks for.
func (b *batch) hashOf(t *entry) string {
	p := t.Publish
	if p == nil {
		return b.hashOfWork(t)
	}
	sum := digestOf(fmt.Sprintf("%s %q %q %q", b.hashOfWork(t), p.Branch, p.Title, p.Body))
	return hex.EncodeToString(sum[:8])
}

// hashOfWork sums up what the agent is asked for and what its answer is held to. Limits
// and the batch's model are left out: raising them does not undo a success.
func (b *batch) hashOfWork(t *entry) string {
	run := b.configFor(t)
	// Files of results hold hashes of exactly this text, so other options count only when they are set.
	text := fmt.Sprintf("%q %t %q %q %q %q %q %q", t.Prompt, t.Literal, t.Run.Dir, t.Run.Model, run.JSONSchema, run.Setup, run.Verify, run.Protect)
	if t.Repository != "" || t.base() != "" {
		text += fmt.Sprintf(" %q %q", t.Repository, t.base())
	}
	for _, more := range [][2]string{
		{"agent", run.Agent}, {"instructions", run.AppendSystemPrompt}, {"workspace", b.givenDir(t)}, {"schema", b.schemaFile(run)},
	} {
		if more[1] != "" {
			text += fmt.Sprintf(" %s=%q", more[0], more[1])
		}
	}
	counted := []string{"dir", "model", "json_schema", "setup", "verify", "protect"}
	sum := digestOf(text + t.describe(func(o option.Option) bool { return !slices.Contains(counted, o.Spelling(option.Task)) }))
	return hex.EncodeToString(sum[:8])
}

// givenDir is the batch's folder, if that decides where a task works. It is named from where
// the batch was started, and is "" for that place, since a pipeline's checkout may move between runs.
func (b *batch) givenDir(t *entry) string {
	if isAddress(t.Repository) || filepath.IsAbs(cmp.Or(t.Repository, t.Run.Dir)) || b.Owner != nil {
		return ""
	}
	dir, err := filepath.Rel(pathpolicy.Resolve(b.Run.StartDir), pathpolicy.Resolve(b.Run.Dir))
	if err != nil || dir == "." {
		return ""
	}
	return dir
}

// schemaFile is the text of the file that a task's schema names, or "".
func (b *batch) schemaFile(run runner.Config) string {
	if run.JSONSchema == "" || strings.HasPrefix(strings.TrimSpace(run.JSONSchema), "{") {
		return ""
	}
	path := pathpolicy.Absolute(cmp.Or(run.StartDir, run.Dir), run.JSONSchema)
	text, known := b.schemas.Load(path)
	if !known {
		data, _ := plainfile.Read(path, maxSchemaBytes) // The task's own check reports a fault.
		text, _ = b.schemas.LoadOrStore(path, string(data))
	}
	return text.(string)
}

// describe writes out the options that the task sets and keep accepts, limits aside.
func (t *entry) describe(keep func(option.Option) bool) string {
	var parts []string
	for _, o := range taskOptions().Under(option.Task, "").Where(keep) {
		if value := o.In(&t.Run); !value.IsZero() {
			parts = append(parts, fmt.Sprintf(" %s=%#v", o.Spelling(option.Task), value))
		}
	}
	slices.Sort(parts) // The order of the declarations may change.
	return strings.Join(parts, "")
}

// isDone reports whether an earlier run's success still stands for a task. One with
// no hash is from a Blitz that recorded none, and is taken at its word.
func (b *batch) isDone(t *entry) bool {
	hash, succeeded := b.succeeded[t.key]
	return succeeded && (hash == "" || hash == b.hashOf(t))
}
