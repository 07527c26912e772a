package batch

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// configFor leaves out the task's limits, which go with its prompt.
func (b *batch) configFor(t *entry) runner.Config {
	run := b.Run
	taskOptions().Under(option.Task, "").Overlay(&run, &t.Run)
	run.Dir = pathpolicy.Absolute(pathpolicy.Absolute(b.Run.Dir, t.Repository), t.Run.Dir)
	run.Origin.Name = t.ID
	run.Origin.Repository = cmp.Or(runs.NameOf(b.cloneSource(t)), run.Dir)
	if run.Model != b.Run.Model {
		run.PriceAs = "" // That price is another model's.
	}
	return run
}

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
	counted := []string{"dir", "model", "json_schema", "setup", "verify", "protect"}
	sum := digestOf(text + t.describe(func(o option.Option) bool { return !slices.Contains(counted, o.Spelling(option.Task)) }))
	return hex.EncodeToString(sum[:8])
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

// check counts the tasks, and finds what would keep one from starting.
func (b *batch) check(ctx context.Context) error {
	checked := map[digest]bool{}
	destinations := newDestinations(b)
	return b.tasks.each(ctx, func(t *entry) error {
		if err := destinations.claim(t); err != nil || !b.Shard.holds(t.key) {
			return err
		}
		if b.isDone(t) {
			b.progress.Skipped++
			return nil
		}
		b.progress.Due++
		run := b.configFor(t)
		if b.cloneSource(t) != "" {
			run = b.beforeClone(run)
		}
		// A list of commands or globs cannot keep a task from starting.
		texts := t.describe(func(o option.Option) bool { return o.Type.Kind() != reflect.Slice })
		if kind := digestOf(fmt.Sprint(run.Dir, texts, t.Run.MaxCostUSD > 0)); !checked[kind] {
			checked[kind] = true
			if err := b.checkRun(t, run); err != nil {
				return err
			}
		}
		if b.cloneSource(t) == "" && b.isolates(t, run) {
			b.progress.Isolated++
		}
		return destinations.check(ctx, t, run)
	})
}

func (b *batch) checkRun(t *entry, run runner.Config) error {
	run.MaxCostUSD = t.Run.MaxCostUSD
	if t.Repository != "" && b.cloneSource(t) == "" && !exists(filepath.Join(pathpolicy.Absolute(b.Run.Dir, t.Repository), ".git")) {
		return fmt.Errorf("repository: %.200q is neither a URL, such as https://github.com/OWNER/NAME, nor the top folder of a repository", t.Repository)
	}
	if stat, err := os.Stat(run.Dir); t.Run.Dir != "" && (err != nil || !stat.IsDir()) {
		return fmt.Errorf("dir: %s is not a folder", run.Dir)
	}
	if err := runner.Check(run); err != nil {
		return err
	}
	return b.learnWorkspace(run)
}

// A folder is what is known of a workspace of the tasks.
type folder struct {
	inRepository bool
	// edits says that something lets any task change files with nobody to approve.
	edits bool
}

func (b *batch) learnWorkspace(run runner.Config) error {
	settings, err := config.Load(run.Workspace().Settings())
	if err != nil {
		return err
	}
	_, outside := git.Find(run.Dir)
	mode, err := permission.ParseMode(cmp.Or(run.PermissionMode, string(settings.PermissionMode)))
	allows := slices.ContainsFunc(settings.Rules, func(rule permission.Entry) bool { return rule.Outcome == permission.Allow })
	b.workspaces[run.Dir] = folder{
		inRepository: outside == nil,
		edits:        mode != permission.Plan && (!mode.Within(permission.Default) || allows || len(run.Allow) > 0 || len(settings.Hooks) > 0),
	}
	return err
}

// mayEdit reports whether a task could change files. A check may write some, and
// an agent or a prompt command may bring a mode of its own.
func (b *batch) mayEdit(t *entry, run runner.Config) bool {
	return b.workspaces[run.Dir].edits || len(run.Setup)+len(run.Verify) > 0 || run.Agent != "" || !t.Literal && strings.HasPrefix(t.Prompt, "/")
}

// isolates reports whether a task gets a worktree.
func (b *batch) isolates(t *entry, run runner.Config) bool {
	return b.Owner == nil && b.workspaces[run.Dir].inRepository && b.mayEdit(t, run)
}

func (b *batch) run(ctx context.Context, t *entry, spare *worktree.Spare, cacheKey string) *streamio.Result {
	run := b.configFor(t)
	run.CacheKey = cacheKey
	cloned := b.cloneSource(t) != ""
	if b.Output != "" && (cloned || b.mayEdit(t, run)) { // It may work beside the results.
		results := pathpolicy.Escape(b.Output)
		run.BlockedPaths = slices.Concat(run.BlockedPaths, []string{results, results + spendSuffix, results + workSuffix})
	}
	task := stages.Task{
		Config: &run,
		Prompt: func() *streamio.User {
			return &streamio.User{ID: t.ID, Text: t.Prompt, Literal: t.Literal, Limits: t.Run.Limits()}
		},
		Sink: streamio.SinkFunc(func(event streamio.Event) error {
			if notice, ok := event.(*streamio.Notice); ok {
				b.notice(t, notice)
			}
			return nil
		}),
	}
	switch {
	case b.Owner != nil:
		b.Owner.Stage(t.ID, &task)
	case cloned || t.Publish != nil || t.Repository != "" && b.isolates(t, run):
		return (&change{batch: b, entry: t, task: task}).make(ctx, spare)
	case b.isolates(t, run):
		task.InScratch(b.patchOf(t), spare)
	default:
		run.OnlyTighterModes = b.workspaces[run.Dir].inRepository // Its checkout stays as it is.
	}
	result, _ := task.Run(ctx) // The result tells of the error.
	return result
}

func (b *batch) notice(t *entry, notice *streamio.Notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Watcher.Notice(t.ID, notice)
}

func (b *batch) patchOf(t *entry) string { return filepath.Join(b.Patches, patchName(t)) }

// patchName is the task's id if that is a plain name on any file system, and
// otherwise what is plain in it and its digest.
func patchName(t *entry) string {
	plain := strings.Map(func(r rune) rune {
		if strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-_.", r) {
			return r
		}
		return '-'
	}, strings.ToLower(t.ID))
	if plain = strings.TrimLeft(plain[:min(len(plain), 100)], "-."); plain != t.ID {
		plain += fmt.Sprintf("+%x", t.key[:8])
	}
	return plain + ".patch"
}
