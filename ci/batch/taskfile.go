package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/blitz-runner/blitz/streamio"
)

// maxProblems is how many bad lines one error lists.
const maxProblems = 20

// A taskFile is a private copy of the tasks. It can be read again, though they
// came from a pipe, and no edit made while the batch runs reaches it.
type taskFile struct {
	name string
	copy *os.File
}

// readTasks copies the tasks, and checks that each can be read and has its own id.
func readTasks(ctx context.Context, tasks io.Reader, name string) (_ *taskFile, err error) {
	f := &taskFile{name: name}
	if f.copy, err = os.CreateTemp("", "blitz-tasks-"); err != nil {
		return nil, err
	}
	_ = os.Remove(f.copy.Name()) // Where an open file can be removed, even a kill leaves nothing.
	defer func() {
		if err != nil {
			f.close()
		}
	}()
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(f.copy, tasks)
		copied <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-copied:
		if err != nil {
			return nil, streamio.Fail(streamio.UsageError, "the tasks cannot be read: %w", err)
		}
	}
	lines := map[digest]int{}
	err = f.each(ctx, func(t *entry) error {
		if first, repeated := lines[t.key]; repeated {
			return fmt.Errorf("the id %.60q is on line %d too; give each task its own", t.ID, first)
		}
		lines[t.key] = t.line
		return nil
	})
	if err == nil && len(lines) == 0 {
		err = streamio.Fail(streamio.UsageError, `%s has no tasks; write one a line, such as {"id":"a","prompt":"Fix the build."}`, name)
	}
	return f, err
}

// each visits the tasks in order. It returns, as one usage error, the problems
// of the lines that cannot be read and of those that visit refuses.
func (f *taskFile) each(ctx context.Context, visit func(*entry) error) error {
	var problems []error
	reader := streamio.NewReader(io.NewSectionReader(f.copy, 0, math.MaxInt64))
	for ctx.Err() == nil {
		line, err := reader.Line()
		if errors.Is(err, io.EOF) {
			break
		}
		if tooLong, ok := errors.AsType[*streamio.LineError](err); ok {
			err = errors.New(tooLong.Message)
		} else if err != nil {
			return err
		}
		var t *entry
		if err == nil {
			t, err = parseTask(line)
		}
		if err == nil {
			t.line = reader.LineNumber()
			err = visit(t)
		}
		if err != nil && len(problems) == maxProblems {
			problems = append(problems, errors.New("later lines have problems too"))
			break
		} else if err != nil {
			problems = append(problems, fmt.Errorf("%s, line %d: %w", f.name, reader.LineNumber(), err))
		}
	}
	if len(problems) > 0 {
		return &streamio.Failure{Status: streamio.UsageError, Err: errors.Join(problems...)}
	}
	return context.Cause(ctx)
}

func (f *taskFile) close() {
	_ = f.copy.Close()
	_ = os.Remove(f.copy.Name())
}
