package eval

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

// A task is a commit that changed both code and tests.
type task struct {
	commit, parent string
	message        string
	// changed are the commit's files, from the project's folder.
	changed []string
	// skipped says why it is no task after all.
	skipped string

	// control runs the tests on the commit's own fix, once a process.
	control sync.Once
	// unsound is why that fix does not pass.
	unsound error
}

func (t *task) short() string { return t.commit[:12] }

func (t *task) subject() string {
	subject, _, _ := strings.Cut(t.message, "\n")
	return strings.TrimSpace(subject)
}

func (t *task) prompt() string {
	return "Make the change that this commit message describes. Tests that you cannot see will judge it.\n\n" + t.message
}

// candidates returns the latest commits that changed both code and tests, merges aside.
func (l *lab) candidates(ctx context.Context, ref string, count int) (found []*task, err error) {
	const page = 500
	tip, err := l.git.Resolve(ctx, ref)
	if errors.Is(err, git.ErrUnknownRevision) {
		return nil, streamio.Fail(streamio.UsageError, "--ref %w; name one whose history holds the fixes", err)
	} else if err != nil {
		return nil, err
	}
	files, err := l.filesOf(ctx, tip)
	if err != nil {
		return nil, err
	}
	sorter := verify.NewSorter(l.run.Verify, l.run.Protect, l.run.Dir, files)
	for skip := 0; ; skip += page {
		log, err := l.git.Run(ctx, git.Command{Dir: l.run.Dir, Args: []string{
			"log", "-z", "--min-parents=1", "--no-merges", "--no-renames", "--relative", "--name-only", "--format=%x00%H %P",
			"--skip=" + strconv.Itoa(skip), "--max-count=" + strconv.Itoa(page), tip, "--",
		}})
		if err != nil || len(log) == 0 {
			return found, err
		}
		for _, t := range parseLog(string(log)) {
			if both, err := l.changesBoth(ctx, t, sorter); err != nil {
				return nil, err
			} else if !both {
				continue
			}
			message, err := l.git.Output(ctx, "log", "--max-count=1", "--format=%B", t.commit, "--")
			if err != nil {
				return nil, err
			}
			t.message = strings.TrimSpace(strings.ToValidUTF8(message, "\ufffd"))
			found = append(found, t)
			if len(found) == count {
				return found, nil
			}
		}
	}
}

// parseLog reads fields that end in a NUL: for each commit an empty one, its id
// with its parent's, and its files, of which the first follows a newline.
func parseLog(log string) (tasks []*task) {
	var current *task
	for field := range strings.SplitSeq(log, "\x00") {
		switch {
		case field == "":
			current = nil
		case current == nil:
			current = &task{}
			current.commit, current.parent, _ = strings.Cut(field, " ")
			tasks = append(tasks, current)
		case len(current.changed) == 0:
			current.changed = []string{strings.TrimPrefix(field, "\n")}
		default:
			current.changed = append(current.changed, field)
		}
	}
	return tasks
}

// changesBoth goes by the files' names, and reads only those that may hold both code and tests.
func (l *lab) changesBoth(ctx context.Context, t *task, sorter verify.Sorter) (bool, error) {
	var code []string
	hasTests := false
	for _, name := range t.changed {
		switch role := sorter.Role(name); {
		case role == verify.Test:
			hasTests = true
		case role != verify.Tooling && !slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name)):
			code = append(code, name)
		}
	}
	if hasTests || !slices.ContainsFunc(code, verify.HoldsTests) {
		return hasTests && len(code) > 0, nil
	}
	before, after, err := l.around(ctx, t)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(code, func(name string) bool {
		if !verify.HoldsTests(name) {
			return false
		}
		// A file that one of the two lacks has no tests there.
		old, _ := fs.ReadFile(before, name)
		changed, _ := fs.ReadFile(after, name)
		_, differ := verify.WithTestsOf(changed, old)
		return differ
	}), nil
}

// filesOf shows the project's folder as a commit has it.
func (l *lab) filesOf(ctx context.Context, commit string) (fs.FS, error) {
	files, err := l.git.TreeFS(ctx, commit, nil)
	if err != nil {
		return nil, err
	}
	return fs.Sub(files, l.folder)
}

// around returns the project's files before a task's commit and after it.
func (l *lab) around(ctx context.Context, t *task) (before, after fs.FS, err error) {
	if before, err = l.filesOf(ctx, t.parent); err != nil {
		return nil, nil, err
	}
	after, err = l.filesOf(ctx, t.commit)
	return before, after, err
}
