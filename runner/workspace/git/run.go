package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// A Command is one run of git.
type Command struct {
	// Dir is a folder of the work tree. Empty is its top.
	Dir string
	// Args starts with the subcommand. It acts on the user's refs and index, as
	// plain git would, unless Env names another GIT_INDEX_FILE.
	Args  []string
	Stdin io.Reader
	// Stdout, if set, receives the output in place of Run's result.
	Stdout io.Writer
	// Config holds further key=value settings, and Env further variables.
	Config, Env []string
	// Remote, if set, is reachable under the name "origin".
	Remote *Remote
}

// A Remote is a repository to fetch from or push to, over HTTP or by its path.
type Remote struct {
	URL string
	// Header, such as "Authorization: Basic …", is sent to URL and nowhere else.
	Header string
}

func (r *Remote) settings(repo Settings) []string {
	settings := []string{"remote.origin.url=" + r.URL}
	if r.Header != "" {
		// Git would repeat the header to the target of a redirect.
		settings = append(settings, "http.extraHeader="+r.Header, "http.followRedirects=false")
	}
	if filter := repo["remote.origin.partialclonefilter"]; filter != "" {
		settings = append(settings, "remote.origin.promisor=true", "remote.origin.partialCloneFilter="+filter)
	}
	return settings
}

// An Error is a git command that ran and failed.
type Error struct {
	Subcommand string
	ExitCode   int
	Stderr     string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit code %d", e.Subcommand, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Subcommand, e.Stderr)
}

// Run runs a command and returns its output, also when it fails with an [*Error].
func (g *Git) Run(ctx context.Context, c Command) ([]byte, error) {
	args, err := confine(c.Args)
	if err != nil {
		return nil, err
	}
	if args[0] == "fetch" {
		if err := mirror(g.repo.CommonDir, g.private, "shallow"); err != nil {
			return nil, err
		}
	}
	if c.Remote != nil {
		trust, err := g.authorities()
		if err != nil {
			return nil, err
		}
		c.Env = append(trust, c.Env...)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, g.program, args...)
	cmd.Dir = cmp.Or(c.Dir, g.repo.WorkTree)
	cmd.Env = g.environment(c)
	cmd.Stdin = c.Stdin
	cmd.Stdout = c.Stdout
	cmd.Stderr = &stderr
	if c.Stdout == nil {
		cmd.Stdout = &stdout
	}
	err = supervise(cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &Error{Subcommand: args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	}
	if err == nil && args[0] == "fetch" {
		// The objects went to the user's repository, which must know where their history stops.
		err = mirror(g.private, g.repo.CommonDir, "shallow")
	}
	return stdout.Bytes(), err
}

// confine keeps git out of submodules, where it would start another git under
// the submodule's own configuration. A subcommand that cannot be kept out
// (add, commit, stash, merge) is refused.
func confine(args []string) ([]string, error) {
	switch args[0] {
	case "status", "diff", "diff-files", "diff-index":
		return slices.Insert(slices.Clone(args), 1, "--ignore-submodules=dirty"), nil
	case "checkout":
		return slices.Insert(slices.Clone(args), 1, "--quiet"), nil
	case "config":
		// Without --file it sees only the private configuration.
		return args, nil
	case "apply", "cat-file", "check-attr", "check-ignore", "check-ref-format", "checkout-index", "commit-tree", "diff-tree",
		"fetch", "for-each-ref", "grep", "hash-object", "index-pack", "log", "ls-files", "ls-remote", "ls-tree", "merge-base", "mktree", "pack-objects", "push",
		"read-tree", "rev-list", "rev-parse", "show", "symbolic-ref", "update-index", "update-ref", "write-tree":
		return args, nil
	}
	return nil, fmt.Errorf("git %s is not among the subcommands that are known to run no code from the repository", args[0])
}

// Output runs git and returns what it printed, without the last newline.
func (g *Git) Output(ctx context.Context, args ...string) (string, error) {
	out, err := g.Run(ctx, Command{Args: args})
	return strings.TrimSuffix(string(out), "\n"), err
}

// List runs a command whose output is separated by NUL bytes, as with -z.
func (g *Git) List(ctx context.Context, c Command) ([]string, error) {
	out, err := g.Run(ctx, c)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// ErrUnknownRevision says that a name stands for no commit.
var ErrUnknownRevision = errors.New("no such commit, branch or tag")

// Resolve returns the id of the commit that a branch, tag or other revision names.
func (g *Git) Resolve(ctx context.Context, revision string) (string, error) {
	id, err := g.Output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if failed, ok := errors.AsType[*Error](err); ok && failed.ExitCode == 1 {
		return "", fmt.Errorf("%q: %w", revision, ErrUnknownRevision)
	}
	return id, err
}
