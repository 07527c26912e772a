package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/streamio"
)

// find returns this shard's candidates, of which those that are no tasks say why.
func (m *measurement) find(ctx context.Context) ([]*task, error) {
	candidates, err := m.lab.candidates(ctx, m.Ref, m.Commits)
	if err != nil {
		return nil, err
	}
	if len(candidates) == 0 {
		return nil, errors.New("no commit changed both code and tests; fetch the history if this is a shallow clone, or name the tests' files with --protect")
	}
	candidates = slices.DeleteFunc(candidates, func(t *task) bool { return !m.Shard.Holds(t.commit) })
	m.lab.warmUpBefore(candidates)

	var (
		jobs  sync.WaitGroup
		mu    sync.Mutex
		tried int
	)
	slots := make(chan struct{}, m.Jobs)
	for _, t := range candidates {
		slots <- struct{}{}
		jobs.Go(func() {
			defer func() { <-slots }()
			if !m.wasTask(t) {
				t.skipped = m.lab.whyNoTask(ctx, t)
			}
			mu.Lock()
			defer mu.Unlock()
			tried++
			if ctx.Err() == nil {
				m.Watcher.Tried(m.lab.describe(t), tried, len(candidates))
			}
		})
	}
	jobs.Wait()
	return candidates, context.Cause(ctx)
}

// wasTask reports whether an earlier run, under the same terms, found a commit to be a task.
func (m *measurement) wasTask(t *task) bool {
	for id := range m.results {
		if strings.HasPrefix(id, t.short()+":") && strings.HasSuffix(id, ":"+m.terms) {
			return true
		}
	}
	return false
}

// whyNoTask judges the commit's own fix, and then no fix at all, exactly as an attempt is judged.
func (l *lab) whyNoTask(ctx context.Context, t *task) string {
	if err := l.checkFix(ctx, t); err != nil {
		return err.Error()
	}
	switch verdict, err := l.judge(ctx, t, work{}); {
	case err != nil:
		return err.Error()
	case verdict.passed():
		return "its tests pass without its fix"
	}
	return ""
}

// checkFix returns why the commit's own fix does not pass its tests on this machine.
func (l *lab) checkFix(ctx context.Context, t *task) error {
	t.control.Do(func() {
		files, err := l.filesOf(ctx, t.commit)
		if err != nil {
			t.unsound = err
			return
		}
		switch verdict, err := l.judge(ctx, t, work{files: files, changed: t.changed}); {
		case err != nil:
			t.unsound = err
		case verdict.timedOut:
			t.unsound = errors.New("its tests take longer than --task-timeout")
		case !verdict.passed():
			t.unsound = fmt.Errorf("its tests fail even with its fix: %s", lastWords(verdict.last()))
		}
	})
	return t.unsound
}

// lastWords is the end of a failed command's output, where the cause usually stands.
func lastWords(run streamio.Verification) string {
	const length = 300
	words := []rune(prose.OneLine(run.Output))
	if len(words) > length {
		words = append([]rune("…"), words[len(words)-length:]...)
	}
	return strings.TrimSuffix(fmt.Sprintf("exit code %d: %s", run.ExitCode, string(words)), ": ")
}
