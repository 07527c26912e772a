// Package shell gives a model commands: in the foreground, and in the
// background with their output, kill and exit notices.
//
// A command's failure is a result, with its output and exit code. An error
// means that it did not run.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// Config is what the tools work with.
type Config struct {
	Sandbox *sandbox.Sandbox
	// Files says which folders a command may start in. If nil, only the workspace.
	Files *safefs.FS
	// Timeout ends a foreground command that names none. Zero is ten minutes.
	Timeout time.Duration
	// Notify, if set, gets a note for the model, and the output, when a background command
	// that asked for it has ended, or written a line that it watches for. It is called from any goroutine.
	Notify func(note, command, output string)
	// Strict runs foreground commands as [Strict] makes them.
	Strict bool
	// Data says that a program reads their output, so its noise stays.
	Data bool
	// Variables, as NAME=value, join the environment of a foreground command, and
	// Ended, if set, is told how it ended.
	Variables []string
	Ended     func(sandbox.Result)
}

// A Shell runs an agent's commands, and keeps those in the background. It is safe
// for concurrent use.
type Shell struct {
	config Config

	mu   sync.Mutex
	jobs []*job // a job's id is its place here, from 1
}

// New starts no process.
func New(config Config) *Shell {
	config.Timeout = cmp.Or(config.Timeout, 10*time.Minute)
	return &Shell{config: config}
}

// RunTool returns run_shell_command.
func (s *Shell) RunTool() tool.Tool {
	run := tool.New("run_shell_command",
		"Run a bash command in the workspace, in a new shell with no input. Put scratch files in $TMPDIR. "+
			"For a server or a long job, set background. With notify your turn waits until it exits; with notify_pattern, until a line matches.",
		`{"type":"object","properties":{"command":{"type":"string"},"workdir":{"type":"string"},"timeout_seconds":{"type":"number"},`+
			`"background":{"type":"boolean"},"notify":{"type":"boolean"},"notify_pattern":{"type":"string"}},"required":["command"]}`, s.planRun)
	run.Aliases = runAliases()
	run.Forward = forwardPatch
	return run
}

// Tools returns run_shell_command, shell_output and kill_shell.
func (s *Shell) Tools() []tool.Tool {
	return []tool.Tool{
		s.RunTool(),
		tool.New("shell_output", "Read a background command's new output, after waiting up to wait_seconds for it to exit.",
			`{"type":"object","properties":{"id":{"type":"integer"},"wait_seconds":{"type":"number"}},"required":["id"]}`, s.planOutput).AsInert().WithAliases(outputAliases()),
		tool.New("kill_shell", "End a background command.",
			`{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`, s.planKill).AsInert().WithAliases(killAliases()),
	}
}

type runArgs struct {
	Command    string  `json:"command"`
	Workdir    string  `json:"workdir"`
	Timeout    float64 `json:"timeout_seconds"`
	Background bool    `json:"background"`
	Notify     bool    `json:"notify"`
	Pattern    string  `json:"notify_pattern"`
}

func (s *Shell) planRun(args runArgs) (*tool.Action, error) {
	if strings.TrimSpace(args.Command) == "" {
		return nil, errors.New("the command is empty")
	}
	if args.Timeout < 0 {
		return nil, errors.New("timeout_seconds is negative: leave it out for the default")
	}
	var pattern *regexp.Regexp
	if args.Background && args.Pattern != "" {
		var err error
		if pattern, err = regexp.Compile(args.Pattern); err != nil {
			return nil, fmt.Errorf("notify_pattern: %w", err)
		}
	}
	dir, err := s.resolveWorkdir(args.Workdir)
	if err != nil {
		return nil, fmt.Errorf("workdir: %w", err)
	}
	detail := args.Command
	if dir.Abs != "" {
		detail = fmt.Sprintf("(in %s) %s", dir.Name, args.Command)
	}
	return &tool.Action{
		Effect: permission.Effect{Command: args.Command, Dir: dir.Abs},
		Detail: detail,
		Run: func(ctx context.Context) (tool.Result, error) {
			if args.Background {
				return s.start(ctx, args, dir.Abs, pattern)
			}
			return s.run(ctx, args.Command, dir.Abs, cmp.Or(seconds(args.Timeout), s.config.Timeout))
		},
	}, nil
}

// resolveWorkdir returns the zero Path for the workspace itself.
func (s *Shell) resolveWorkdir(name string) (safefs.Path, error) {
	if name == "" {
		return safefs.Path{}, nil
	}
	if s.config.Files == nil {
		return safefs.Path{}, errors.New("this command runs in the workspace; use cd")
	}
	dir, err := s.config.Files.Resolve(name, safefs.Read)
	if err != nil || dir.Abs == s.config.Files.Dir() {
		return safefs.Path{}, err
	}
	return dir, nil
}

// startingIn has the shell change folder itself, so that the sandbox decides
// whether it may. Lines keep their numbers.
func startingIn(dir, command string) string {
	if dir == "" {
		return command
	}
	return "cd " + quote(dir) + " || exit; " + command
}

func (s *Shell) run(ctx context.Context, command, dir string, timeout time.Duration) (tool.Result, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	sleeps := strings.HasPrefix(command, "sleep ") && s.running() > 0
	if s.config.Strict {
		command = Strict(command)
	}
	run := s.config.Sandbox.Run
	if s.config.Data {
		run = s.config.Sandbox.RunForData
	}
	result, err := run(limited, startingIn(dir, command), s.config.Variables...)
	if err == nil && s.config.Ended != nil {
		s.config.Ended(result)
	}
	switch {
	case err != nil:
		return tool.Result{}, err
	case result.Killed && ctx.Err() != nil:
		return tool.Result{Output: withStatus(result.Output, "interrupted, and killed"), IsError: true}, nil
	case result.Killed:
		status := fmt.Sprintf("timed out after %v, and killed; raise timeout_seconds, or set background", timeout)
		return tool.Result{Output: withStatus(result.Output, status), IsError: true}, nil
	}
	ended := exited(result)
	if result.ExitCode == 0 && result.Output != "" {
		ended.Output = result.Output
	}
	const notFound = 127
	if result.ExitCode == notFound && namesPatch(command) {
		ended.Output = withStatus(ended.Output, patchAdvice)
	}
	ended.Waiting = sleeps
	return ended, nil
}

func exited(result sandbox.Result) tool.Result {
	return tool.Result{
		Output:   withStatus(result.Output, fmt.Sprintf("exit code %d", result.ExitCode)),
		IsError:  result.ExitCode != 0,
		ExitCode: &result.ExitCode,
	}
}

func withStatus(output, status string) string {
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + "[" + status + "]"
}

// seconds is at most a week, so that no number overflows.
func seconds(n float64) time.Duration {
	return time.Duration(min(n, 7*24*3600) * float64(time.Second))
}
