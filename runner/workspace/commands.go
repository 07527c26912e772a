package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// openSandbox prepares for commands. It starts no process.
func (w *Workspace) openSandbox() error {
	set := w.Settings.Sandbox
	environ := w.Options.Env
	spelling := w.Options.Spelling
	for _, host := range w.Hosts() {
		if err := proxy.CheckHost(host); err != nil {
			return fmt.Errorf("%s: %w", spelling.Of("allow-host"), err)
		}
	}
	for _, name := range w.Passed() {
		if secret.IsKey(name) {
			return fmt.Errorf("%s: commands never get a model key or a forge token; give them a separate credential under another name", spelling.With("pass-env", name))
		}
		if strings.Contains(name, "=") {
			return errors.New(spelling.Of("pass-env") + " takes a variable's name, not NAME=value; export the variable first")
		}
		w.Masker.Add(name, environ.Get(name))
	}
	policy := sandbox.Policy{
		Shell:    set.Shell,
		Roots:    w.roots(),
		Writable: set.ShellWritablePaths,
		Readable: set.ShellReadablePaths,
		Exposed:  w.exposedPatterns(),
		Paths:    w.Paths,
		Spelling: spelling,
		Temp:     w.Temp,
		Cache:    filepath.Join(w.Home, "cache"),
		MaxCache: megabytes(set.MaxCacheMB),
		State:    filepath.Join(w.Home, "sandbox"),
		Env:      secret.Scrub(environ, w.Passed()),
		Network:  w.Options.AllowNetwork || set.AllowNetwork,
		Hosts:    w.Hosts(),
		Among:    w.Options.Among,
		ProxyEnv: environ,
		Masker:   w.Masker,
		Notice:   func(text string) { w.Notice("sandbox", text) },
	}
	if w.Options.SealedHome != "" {
		policy.Sealed = true
		policy.Cache = w.Options.SealedHome
	}
	w.Protections = sandbox.Probe(policy)
	w.Sandbox = sandbox.New(policy)
	w.Masker.AddVariables(w.Options.CommandEnv)
	w.Sandbox.Export(w.Options.CommandEnv)
	w.Sandbox.Export(w.Options.Exported)
	asked, _ := permission.ParseMode(w.Options.PermissionMode) // The rules' policy has checked it.
	if err := w.checkModeBound(asked); err != nil {
		return err
	}
	return w.CheckMode(w.Policy.Mode())
}

// Hosts are those that commands may reach.
func (w *Workspace) Hosts() []string {
	return slices.Concat(w.Options.AllowHosts, w.Settings.Sandbox.AllowHosts)
}

// Passed names the variables that commands get although they look like credentials.
func (w *Workspace) Passed() []string {
	return slices.Concat(w.Options.PassEnv, w.Settings.Sandbox.PassEnv)
}

// CheckMode refuses a mode that the organisation's policy or the project forbids, and
// those that lean on the sandbox, unless something confines commands.
func (w *Workspace) CheckMode(mode permission.Mode) error {
	if err := w.checkModeBound(mode); err != nil {
		return err
	}
	if file, closed := w.Settings.ClosedModes[mode]; closed {
		return fmt.Errorf("%s closes %s mode; use another, such as sandboxed", file, mode)
	}
	switch shell := w.Protections.Shell; {
	case shell == sandbox.On:
	case mode == permission.Sandboxed:
		return fmt.Errorf("sandboxed mode needs the sandbox, which is %s; use another mode or, inside a container that is the boundary, bypass mode with BLITZ_SANDBOX_SHELL=external", shell)
	case mode == permission.Bypass && shell != sandbox.External:
		return fmt.Errorf("bypass mode needs the sandbox, which is %s; use another mode or, inside a container that is the boundary, set BLITZ_SANDBOX_SHELL=external", shell)
	}
	return nil
}

// CommandTools puts tools that run commands behind the masks and the hints.
func (w *Workspace) CommandTools(tools ...tool.Tool) []tool.Tool {
	return w.withheld.Tools(w.Secrets.ShellTools(tools))
}

// A NotStartedError is for a check that the shell could not parse, find or execute.
type NotStartedError struct{ Run streamio.Verification }

func (e *NotStartedError) Error() string {
	return "it cannot start: " + strings.TrimSpace(e.Run.Output)
}

// RunCheck runs a command that the user chose, and so needs no approval. box is
// the workspace's sandbox, or one made from it. The output is bounded and masked.
func (w *Workspace) RunCheck(ctx context.Context, box *sandbox.Sandbox, command string) (streamio.Verification, error) {
	result, err := box.Run(ctx, shell.Strict(command))
	run := streamio.Verification{Command: w.Masker.Mask(command), ExitCode: result.ExitCode, Output: w.explain(command, result)}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil && result.NotStarted:
		err = &NotStartedError{Run: run}
	}
	return run, err
}

// explain masks the output of a command that passes no gate, and adds what was withheld from it.
func (w *Workspace) explain(command string, result sandbox.Result) string {
	return w.withheld.Explain(command, w.Secrets.Output(result.Output), result.ExitCode != 0)
}

// SetUp runs the setup commands unless they have run, and returns the variables that
// they exported. They have as much of the network as the policy allows, unless they are confined.
func (w *Workspace) SetUp(ctx context.Context, commands []string, confined bool) (exported []string, err error) {
	if len(commands) == 0 || slices.Equal(commands, w.setupDone) {
		return nil, nil
	}
	online := w.Sandbox.With(func(policy *sandbox.Policy) {
		if !confined {
			hosts, bounded := w.Settings.Bounds.Hosts()
			// An install script gets the machine's cloud credentials only if any command would.
			policy.NoMetadata = !policy.Network && !slices.ContainsFunc(policy.Hosts, proxy.NamesMetadata)
			policy.Network = !bounded
			policy.Hosts = hosts
		}
	})
	defer online.Close()
	for _, command := range commands {
		w.Notice("setup", "running "+command)
		result, variables, err := shell.RunExporting(ctx, online, w.Temp, command)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("setup failed: %w", err)
		}
		if result.ExitCode != 0 {
			output := strings.TrimSpace(w.explain(command, result))
			return nil, fmt.Errorf("setup failed: `%s` ended with exit code %d, and nothing was spent\n%s", command, result.ExitCode, output)
		}
		w.Masker.AddVariables(variables)
		online.Export(variables)
		exported = append(exported, variables...)
	}
	w.setupDone = commands
	// It may have made a file that is exposed.
	return exported, w.learnExposed()
}
