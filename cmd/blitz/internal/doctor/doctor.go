// Package doctor says whether a run would work here, and what to do if not.
//
// It goes through the code that a run does, so the two cannot disagree. It runs
// one empty command in the sandbox, and sends no request.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

// A Status grades a finding. After a Warning a run still works.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Text   string `json:"text"`
	Remedy string `json:"remedy,omitempty"`
}

// A Report is all the findings. It is OK if none failed.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

func (r *Report) add(name string, status Status, text, remedy string) {
	r.Checks = append(r.Checks, Check{name, status, text, remedy})
	r.OK = r.OK && status != Failed
}

// tell adds one of Blitz's own messages, which give the remedy after the cause.
func (r *Report) tell(name string, status Status, message string) {
	text, remedy, _ := strings.Cut(message, "; ")
	r.add(name, status, text, remedy)
}

// Examine checks the run that the configuration describes.
func Examine(ctx context.Context, run runner.Config) Report {
	r := Report{OK: true}
	run.Ephemeral = true
	if r.home(run.Env) {
		if settings := r.settings(run); settings != nil && r.commands(ctx, run, settings.Sandbox.Shell) {
			r.model(ctx, run)
		}
	}
	r.git(ctx, run)
	return r
}

func (r *Report) home(environ env.List) (usable bool) {
	home := environ.BlitzHome()
	if home == "" {
		r.add("home", Failed, "neither HOME nor BLITZ_HOME is set", "set BLITZ_HOME to a folder for settings and state")
		return false
	}
	err := os.MkdirAll(home, 0o700)
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(home, "probe"); err == nil {
			err = os.Remove(probe)
		}
	}
	if err != nil {
		r.add("home", Failed, err.Error(), "set BLITZ_HOME to a folder that you can write")
		return false
	}
	r.add("home", OK, home, "")
	return true
}

func (r *Report) settings(run runner.Config) *config.Loaded {
	options := run.Workspace().Settings()
	loaded, err := config.Load(options)
	if err != nil {
		r.tell("settings", Failed, err.Error())
		return nil
	}
	_, policy, err := loaded.Policies(config.Run{Tools: runner.ToolNames()})
	if err != nil {
		r.tell("settings", Failed, err.Error())
		return nil
	}
	r.add("settings", OK, fmt.Sprintf("permission mode %s; rules: %d", policy.Mode(), len(policy.Rules())), "")
	r.policy(loaded)
	for _, line := range loaded.Translations() {
		r.add("rule", OK, line, "")
	}
	for _, warning := range loaded.Warnings {
		r.add("project", Warning, warning.Text, warning.Remedy)
	}
	path, _ := config.Path(options, config.User) // There is a home.
	if info, err := os.Stat(path); err == nil && info.Mode()&0o044 != 0 && len(loaded.Secrets()) > 0 && runtime.GOOS != "windows" {
		r.add("keys", Warning, path+" holds a key, and other users may be able to read it", "chmod 600 that file")
	}
	// The user's file has a hidden name, which nobody would guess.
	for _, guess := range []string{"settings.toml", "config.toml", "env.toml", "settings.json"} {
		stray := filepath.Join(filepath.Dir(path), guess)
		// With the home folder as the workspace, one of these is the project's.
		if _, err := os.Stat(stray); err == nil && stray != filepath.Join(options.Dir, ".blitz", "settings.toml") {
			r.add("settings", Warning, stray+" is not read", "put your settings in "+path)
		}
	}
	return loaded
}

// policy lists the organisation's files, and each bound with its line.
func (r *Report) policy(loaded *config.Loaded) {
	for _, path := range loaded.Bounds.Files() {
		if loaded.Sandbox.Shell == sandbox.On {
			r.add("policy", OK, path+" applies", "")
		} else {
			r.add("policy", Warning, path+" applies, but with no sandbox only the file's permissions keep commands from changing it", `have it owned by another user, or set sandbox.shell = "on" in it`)
		}
	}
	for _, value := range loaded.Bounds.Values() {
		r.add("policy", OK, value.Source+": "+value.String(), "")
	}
}

// commands reports whether a session can be set up at all.
func (r *Report) commands(ctx context.Context, run runner.Config, shell string) (opens bool) {
	probed := sandbox.Probe(sandbox.Policy{Shell: shell})
	result, err := runner.RunCommand(ctx, run, "true")
	switch failure, ok := errors.AsType[*streamio.Failure](err); {
	case err != nil:
		r.tell("sandbox", Failed, err.Error())
		return !ok || failure.Status != streamio.UsageError
	case result.ExitCode != 0:
		r.add("sandbox", Failed, "an empty command fails: "+result.Output, "check that bash runs, and that nothing it needs is a blocked path")
	case len(probed.Lapsed) > 0:
		r.add("sandbox", Warning, fmt.Sprintf("it is %s, so %s", shell, strings.Join(probed.Lapsed, "; ")), "unless a container is the boundary, remove sandbox.shell and BLITZ_SANDBOX_SHELL")
	default:
		r.add("sandbox", OK, strings.Join(probed.Protections, ", "), "")
	}
	return true
}

// model opens a session and gives it no prompt.
func (r *Report) model(ctx context.Context, run runner.Config) {
	session, err := runner.Open(ctx, run)
	if err != nil {
		r.tell("model", Failed, err.Error())
		return
	}
	session.CloseInput()
	for event := range session.Events() {
		switch event := event.(type) {
		case *streamio.Session:
			r.add("model", OK, event.Model+" (no request was sent, so its key is untried)", "")
		case *streamio.Notice:
			if event.Code == "unpriced" {
				r.tell("price", Warning, event.Text)
			}
		}
	}
}

func (r *Report) git(ctx context.Context, run runner.Config) {
	repo, err := git.Find(run.Dir)
	var top string
	if err == nil {
		var g *git.Git
		if g, err = git.Open(repo, run.Env); err == nil {
			defer g.Close()
			top, err = g.Output(ctx, "rev-parse", "--show-toplevel")
		}
	}
	switch {
	case errors.Is(err, git.ErrNoRepository):
		r.add("git", Warning, "the workspace is not in a git repository, which worktrees and forge jobs need", "run git init, or choose another folder with --dir")
	case err != nil:
		r.add("git", Warning, err.Error(), "worktrees and forge jobs need git on the PATH, and a repository that it can read")
	default:
		r.add("git", OK, "the repository is "+top, "")
		if tracked, _ := git.Tracked(ctx, run.Env, []string{filepath.Join(run.Dir, config.LocalFile)}); len(tracked) > 0 {
			r.add("git", Warning, config.LocalFile+" is personal, but git tracks it", "git rm --cached it, and add it to .gitignore")
		}
	}
}
