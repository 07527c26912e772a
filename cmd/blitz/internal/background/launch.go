package background

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/blitz-runner/blitz/streamio"
)

// RunVariable gives a detached process the id of the run that it is.
const RunVariable = "BLITZ_BACKGROUND_RUN"

// Launch starts cmd as a detached run, with the prompt as a line on its
// stdin. It returns once the run works, or with the error that stopped it, and
// then leaves nothing behind. What the run said on stderr goes to progress.
//
// The process says which it is with one result line on its stdout.
func (s Store) Launch(ctx context.Context, cmd *exec.Cmd, prompt *streamio.User, progress io.Writer) (_ Run, err error) {
	run, err := s.create()
	if err != nil {
		return run, fmt.Errorf("%w; set BLITZ_HOME to a folder that can be written", err)
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(run.dir)
		}
	}()
	input, err := streamio.EncodeInput(prompt)
	if err != nil {
		return run, err
	}
	cmd.Stdin = bytes.NewReader(input)
	stderr, err := os.OpenFile(run.path(stderrFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return run, err
	}
	defer stderr.Close()
	cmd.Env = append(cmd.Env, RunVariable+"="+run.ID)
	cmd.Stderr = stderr
	cmd.SysProcAttr = detached()
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return run, err
	}
	if err := cmd.Start(); err != nil {
		return run, err
	}
	// A caller who gives up before it has the id must not leave a run that spends.
	keep := context.AfterFunc(ctx, func() { terminate(cmd.Process) })
	line, _ := bufio.NewReader(stdout).ReadBytes('\n') // No line is the last case below.
	event, _ := streamio.DecodeEvent(line)
	report, reported := event.(*streamio.Result)
	if keep() && reported && !report.IsError {
		_, _ = io.WriteString(progress, run.Stderr())
		return run, nil
	}
	exit := cmd.Wait()
	if reported && report.IsError {
		return run, cmp.Or[error](context.Cause(ctx), &streamio.Failure{Status: report.Status, Code: report.ExitCode, Err: errors.New(report.Error)})
	}
	return run, cmp.Or(context.Cause(ctx), fmt.Errorf("the run ended as it started (%w): %s", exit, strings.TrimSpace(run.Stderr())))
}

// Stderr is what the run's process has written there, such as the cause of a crash.
func (r Run) Stderr() string {
	text, _ := os.ReadFile(r.path(stderrFile)) // It only ever adds to another message.
	return string(text)
}
