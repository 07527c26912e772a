package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
)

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
		outcomes = append(outcomes, outcome)
		if !outcome.Removed {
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
