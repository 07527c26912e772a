package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
)

// worktreeFlags move a run into a git worktree of its own.
type worktreeFlags struct {
	Worktree optionalName `group:"Workspace" help:"Work in a new git worktree. --worktree=NAME makes or reuses .blitz/worktrees/NAME, on the branch blitz/NAME."`
	Ref      string       `group:"Workspace" placeholder:"REF" help:"Start the worktree from this commit, branch or tag. Default: HEAD."`
}

// An optionalName is a flag that has a value only after an equals sign.
type optionalName struct {
	given bool
	name  string
}

func (*optionalName) IsBool() bool { return true }

func (o *optionalName) Decode(ctx *kong.DecodeContext) error {
	o.given = true
	next := ctx.Scan.Peek()
	if word := next.String(); next.Type == kong.FlagValueToken {
		o.name = ctx.Scan.Pop().String()
	} else if !next.IsEOL() && !strings.HasPrefix(word, "-") && !strings.ContainsFunc(word, unicode.IsSpace) {
		return fmt.Errorf("%q could be a name or the prompt: write --worktree=%s, or put the prompt first", word, word)
	}
	return nil
}

// openSession opens a session, in its worktree if the flags ask for one. The
// caller calls leave when the session has ended.
func (f *worktreeFlags) openSession(ctx context.Context, config runner.Config, progress io.Writer) (session *runner.Session, leave func(), err error) {
	if !f.Worktree.given {
		if f.Ref != "" {
			return nil, nil, usageError("--ref says where a worktree starts; add --worktree")
		}
		session, err = runner.Open(ctx, config)
		return session, func() {}, err
	}
	config, w, err := config.EnterWorktree(ctx, f.Worktree.name, f.Ref)
	if err != nil {
		return nil, nil, err
	}
	if session, err = runner.Open(ctx, config); err != nil {
		w.Abandon(ctx)
		return nil, nil, err
	}
	f.Worktree.name = w.Name
	f.Ref = "" // A further session of this process works there too.
	fmt.Fprintf(progress, "Working in %s, on the branch %s.\n", textout.Inert(w.Dir), w.Branch)
	return session, w.Close, nil
}
