package batch

import (
	"cmp"
	"context"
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

// check counts the tasks, and finds what would keep one from starting.
func (b *batch) check(ctx context.Context) error {
	checked := map[digest]bool{}
	destinations := newDestinations(b)
	return b.tasks.each(ctx, func(t *entry) error {
		if err := destinations.claim(t); err != nil || !b.Shard.holds(t.key) {
			return err
		}
		b.hasClones = b.hasClones || b.cloneSource(t) != ""
		if b.isDone(t) {
			b.progress.Skipped++
			return nil
		}
		b.progress.Due++
		run := b.configFor(t)
		if b.cloneSource(t) != "" {
			run = b.beforeClone(run)
		} else {
			b.localDirs[run.Dir] = true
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
	run = b.apartFromClones(t, run)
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
