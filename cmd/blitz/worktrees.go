package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/cmd/blitz/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/worktree"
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

// open opens a session, in its worktree if the flags ask for one. The caller
// calls leave when the session has ended.
func (f *worktreeFlags) open(ctx context.Context, config runner.Config, progress io.Writer) (session *runner.Session, leave func(), err error) {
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
	f.Worktree.name, f.Ref = w.Name, "" // A further session of this process works there too.
	fmt.Fprintf(progress, "Working in %s, on the branch %s.\n", textout.Inert(w.Dir), w.Branch)
	return session, w.Close, nil
}

type worktreesCmd struct {
	Dir  string `short:"d" placeholder:"DIR" help:"A folder of the repository. Default: the current folder."`
	JSON bool   `name:"json" help:"Write JSON."`

	List   worktreesList   `cmd:"" default:"withargs" help:"List the worktrees, and the work that each holds."`
	Remove worktreesRemove `cmd:"" help:"Remove worktrees. A branch with commits of its own stays."`
	Prune  worktreesPrune  `cmd:"" help:"Remove every worktree that has no uncommitted or unmerged work."`
}

func (c *worktreesCmd) set(p *process) (*worktree.Set, error) {
	set, err := worktree.In(p.path(c.Dir), p.env)
	if err != nil {
		return nil, usageError("%w", err)
	}
	return set, nil
}

func (c *worktreesCmd) report(p *process, outcomes []worktree.Outcome) error {
	if c.JSON {
		return p.printJSON(outcomes)
	}
	return p.printTable(func(out io.Writer) {
		for _, outcome := range outcomes {
			line := "Removed " + outcome.Name
			if !outcome.Removed {
				line = "Kept " + outcome.Name + ": " + outcome.Reason
			} else if outcome.KeptBranch != "" {
				line += "; its branch " + outcome.KeptBranch + " stays"
			}
			fmt.Fprintln(out, textout.Inert(line)+".")
		}
	})
}

type worktreesList struct{}

func (worktreesList) Run(p *process, parent *worktreesCmd) error {
	set, err := parent.set(p)
	if err != nil {
		return err
	}
	list, err := set.List(p.ctx)
	switch {
	case err != nil:
		return err
	case parent.JSON:
		return p.printJSON(list)
	case len(list) == 0:
		_, err := fmt.Fprintln(p.stderr, "No worktrees. blitz exec --worktree makes one.")
		return err
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "NAME\tBRANCH\tUNCOMMITTED\tUNMERGED\tSTATE\tPATH")
		for _, w := range list {
			state := "idle"
			if w.InUse {
				state = "in use"
			} else if w.Missing {
				state = "missing"
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\n", textout.Inert(w.Name), textout.Inert(cmp.Or(w.Branch, "(detached)")),
				len(w.Uncommitted), w.Unmerged, state, textout.Inert(w.Path))
		}
	})
}

type worktreesRemove struct {
	Names []string `arg:"" name:"name" help:"The worktrees, as list names them."`
	Force bool     `short:"f" help:"Discard uncommitted work."`
}

func (c *worktreesRemove) Run(p *process, parent *worktreesCmd) error {
	set, err := parent.set(p)
	if err != nil {
		return err
	}
	var kept error
	outcomes := []worktree.Outcome{}
	for _, name := range c.Names {
		outcome, err := set.Remove(p.ctx, name, c.Force)
		if errors.Is(err, worktree.ErrUnknown) {
			return errors.Join(parent.report(p, outcomes), usageError("%w; see `blitz worktrees list`", err))
		} else if err != nil {
			return errors.Join(parent.report(p, outcomes), err)
		}
		if outcomes = append(outcomes, outcome); !outcome.Removed {
			kept = exitStatus(1)
		}
	}
	return cmp.Or(parent.report(p, outcomes), kept)
}

type worktreesPrune struct{}

func (worktreesPrune) Run(p *process, parent *worktreesCmd) error {
	set, err := parent.set(p)
	if err != nil {
		return err
	}
	outcomes, err := set.Prune(p.ctx)
	return errors.Join(parent.report(p, outcomes), err)
}
