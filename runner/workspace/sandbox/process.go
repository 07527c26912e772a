package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// A Command is a program to start.
type Command struct {
	// Args starts with the program, which is looked for on the PATH of Env.
	Args []string
	// Dir defaults to the workspace, and Env to the policy's.
	Dir string
	Env env.List
	// Unconfined is for programs that the user chose, such as hooks. They are
	// still ended with the run.
	Unconfined bool
}

// A Process is a started command. Its pipes are the caller's to close.
type Process struct {
	Stdin, Stdout, Stderr *os.File

	process *host.Process
	cell    *cell
	done    chan struct{}
	exit    host.Exit
	// reports say what was set aside from git's folders.
	reports []string
}

// Start starts a command with a pipe on each of its standard files.
func (s *Sandbox) Start(c Command) (*Process, error) {
	var ours, theirs [3]*os.File
	defer func() { closeFiles(theirs[:]) }()
	var failed [3]error
	theirs[0], ours[0], failed[0] = os.Pipe()
	ours[1], theirs[1], failed[1] = os.Pipe()
	ours[2], theirs[2], failed[2] = os.Pipe()
	var process *Process
	err := cmp.Or(failed[:]...)
	if err == nil {
		process, err = s.spawn(c, nil, theirs)
	}
	if err != nil {
		closeFiles(ours[:])
		return nil, err
	}
	process.Stdin = ours[0]
	process.Stdout = ours[1]
	process.Stderr = ours[2]
	s.strays.except(process)
	return process, nil
}

// Complaint drains and closes Stderr. Its first limit bytes are sent once they
// have come, or the process has ended.
func (p *Process) Complaint(limit int64) <-chan string {
	said := make(chan string, 1)
	go func() {
		defer p.Stderr.Close()
		start, _ := io.ReadAll(io.LimitReader(p.Stderr, limit))
		said <- strings.TrimSpace(string(start))
		_, _ = io.Copy(io.Discard, p.Stderr)
	}()
	return said
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (s *Sandbox) spawn(c Command, variables env.List, files [3]*os.File) (*Process, error) {
	if c.Env == nil {
		c.Env = s.policy.Env
	}
	c.Dir = cmp.Or(c.Dir, s.policy.Roots[0])
	path, err := FindProgram(c.Args[0], c.Dir, c.Env)
	if err != nil {
		return nil, err
	}
	supervisor, cell, err := s.hostFor(c.Unconfined)
	if err != nil {
		return nil, err
	}
	command := host.Command{Path: path, Args: c.Args, Dir: c.Dir, Stdin: files[0], Stdout: files[1], Stderr: files[2]}
	command.Env = c.Env
	if cell != nil {
		command.Env = override(command.Env, cell.env)
	}
	if !c.Unconfined {
		command.Env = override(command.Env, s.exported())
	}
	command.Env = override(override(command.Env, variables), env.List{"PWD=" + c.Dir})
	ended := func(bool) []string { return nil }
	if cell != nil {
		command.Env = override(command.Env, cell.network)
		if len(cell.prefix) > 0 {
			command.Path = cell.prefix[0]
			command.Args = slices.Concat(cell.prefix, []string{path}, c.Args[1:])
		}
		command.Env = override(command.Env, cell.guard.Variables(command.Env))
		ended = cell.guard.Watch(supervisor.PID())
	}
	p := &Process{process: supervisor.Spawn(command), cell: cell, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.exit = p.process.Wait()
		p.reports = ended(p.exit.Alone)
		for _, report := range p.reports {
			s.policy.Notice(report)
		}
	}()
	return p, nil
}

// Done is closed when the command itself has ended. What it started lives on
// until [Process.Kill] or [Sandbox.Close].
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit status, or 128 plus the number of the signal. The
// error says that the program could not be executed, or its host has ended.
func (p *Process) Wait() (code int, err error) {
	<-p.done
	return p.exit.Code, p.exit.Err
}

// Kill ends the command and all that it started, and returns when they are gone.
func (p *Process) Kill() {
	if p.cell != nil {
		p.cell.guard.Look()
	}
	p.process.Kill()
	<-p.done
}

func override(base, added env.List) env.List {
	names := make([]string, len(added))
	for i, entry := range added {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return append(base.Without(names...), added...)
}

// FindProgram is exec.LookPath for an environment and a working folder that are
// not the process's.
func FindProgram(name, dir string, environ env.List) (string, error) {
	var path string
	switch {
	case filepath.Base(name) == name:
		path = env.List{"PATH=" + cmp.Or(environ.Get("PATH"), environ.Get("Path"), env.SystemPath)}.Find(name)
	case filepath.IsAbs(name):
		path, _ = exec.LookPath(name)
	default:
		path, _ = exec.LookPath(filepath.Join(dir, name))
	}
	if path == "" {
		return "", fmt.Errorf("there is no program %q: install it, or add its folder to the PATH", name)
	}
	return path, nil
}

func findShell(environ env.List) (string, error) {
	names := []string{"bash", "sh", "/bin/sh"}
	if runtime.GOOS == "windows" {
		// Git's installer puts only git on the PATH, and the bash that is there is WSL's.
		names = append(bashBeside(environ.Find("git")), names...)
	}
	for _, name := range names {
		if path, err := FindProgram(name, "", environ); err == nil {
			return path, nil
		}
	}
	return "", errors.New("commands need bash or sh on the PATH (on Windows, Git for Windows)")
}

// bashBeside lists where Git for Windows may have its bash, given its git: in cmd, bin or mingw64/bin.
func bashBeside(git string) []string {
	if git == "" {
		return nil
	}
	top := filepath.Dir(filepath.Dir(git))
	return []string{filepath.Join(top, "bin", "bash.exe"), filepath.Join(filepath.Dir(top), "bin", "bash.exe")}
}
