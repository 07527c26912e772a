package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/atif"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/report"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

type sessionsCmd struct {
	Dir  string `short:"d" placeholder:"DIR" help:"The workspace. Default: the current folder."`
	JSON bool   `name:"json" help:"Write JSON."`

	List   sessionsList   `cmd:"" default:"withargs" help:"List the workspace's sessions, the latest first."`
	Show   sessionsShow   `cmd:"" help:"Show a session: its cost, its turns and what it waits for."`
	Export sessionsExport `cmd:"" help:"Write a session as Markdown, as a page, as a trajectory, or as one file that import takes."`
	Import sessionsImport `cmd:"" help:"Store an exported session for this workspace, and print its id."`
	Prune  sessionsPrune  `cmd:"" help:"Delete the old sessions of all workspaces."`
}

func (c *sessionsCmd) workspace(p *process) string { return pathpolicy.Resolve(p.path(c.Dir)) }

func sessionStore(p *process) transcript.Store { return transcript.NewStore(p.env.BlitzHome()) }

func (c *sessionsCmd) read(p *process, ref string) (*transcript.History, error) {
	id, err := sessionStore(p).Find(ref, c.workspace(p))
	if err != nil {
		return nil, usageError("%w", err)
	}
	return sessionStore(p).Read(id)
}

type sessionsList struct {
	All bool `help:"List the sessions of every workspace, and those with no prompt."`
}

func (c *sessionsList) Run(p *process, parent *sessionsCmd) error {
	infos, err := sessionStore(p).List()
	if err != nil {
		return err
	}
	workspace := parent.workspace(p)
	infos = slices.DeleteFunc(infos, func(info transcript.Info) bool {
		unused := info.Turns == 0 && info.Name == "" // as when a REPL is opened and left
		return !c.All && (info.Workspace != workspace || unused) && info.Damage == ""
	})
	if parent.JSON {
		return p.printJSON(infos)
	}
	if len(infos) == 0 {
		_, err := fmt.Fprintln(p.stderr, "No sessions here. --all lists those of every workspace.")
		return err
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "ID\tNAME\tUPDATED\tTURNS\tSTATUS\tCOST\tPROMPT")
		for _, info := range infos {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%s\n", info.ID, textout.Line(info.Name), info.Updated.Local().Format("2006-01-02 15:04"),
				info.Turns, cmp.Or(string(info.Status), "unfinished"), textout.Cost(info.CostUSD), textout.Line(cmp.Or(info.Damage, info.Title)))
		}
	})
}

type sessionsShow struct {
	Session string `arg:"" help:"Its id, the start of its id, or its name."`
}

func (c *sessionsShow) Run(p *process, parent *sessionsCmd) error {
	history, err := parent.read(p, c.Session)
	if err != nil {
		return err
	}
	details := history.State.Details()
	if parent.JSON {
		return p.printJSON(details)
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintf(table, "Session\t%s %s\nWorkspace\t%s\nModel\t%s\nCost\t%s in %s\n", details.ID, textout.Line(details.Name),
			textout.Line(details.Workspace), textout.Line(details.Model), textout.Cost(details.CostUSD), spelling.Count(details.Usage.ModelCalls, "model call"))
		for _, turn := range details.Prompts {
			fmt.Fprintf(table, "Turn %d\t%s: %s\n", turn.Number, cmp.Or(string(turn.Status), "unfinished"), textout.Line(turn.Title))
		}
		for _, waiting := range details.Waiting {
			fmt.Fprintf(table, "Waits for\t%s: %s %s\n", textout.Line(waiting.ID), textout.Line(waiting.Tool), textout.Inert(string(waiting.Args)))
		}
	})
}

type sessionsExport struct {
	Session string  `arg:"" help:"Its id, the start of its id, or its name."`
	Format  *string `enum:"markdown,html,portable,atif" placeholder:"FORMAT" help:"markdown, html, portable, or atif for benchmark tools. Default: portable with --json or a .jsonl or .json file, html for an .html file, else markdown."`
	Output  string  `short:"o" placeholder:"FILE" help:"Write to this file, not to stdout."`
}

func (c *sessionsExport) format(parent *sessionsCmd) string {
	switch {
	case c.Format != nil:
		return *c.Format
	case parent.JSON || transcript.IsPortableName(c.Output):
		return "portable"
	case report.IsPageName(c.Output):
		return "html"
	}
	return "markdown"
}

func (c *sessionsExport) Run(p *process, parent *sessionsCmd) error {
	history, err := parent.read(p, c.Session)
	if err != nil {
		return err
	}
	masker := secret.NewMasker(p.env, nil)
	var exported string
	switch c.format(parent) {
	case "markdown":
		exported = history.Export(false, masker.Mask)
	case "html":
		var page strings.Builder
		if err := (report.Session{ID: history.State.Identity.ID, Env: p.env}).Write(p.ctx, &page); err != nil {
			return err
		}
		exported = page.String()
	case "atif":
		if exported, err = atif.Export(sessionStore(p), history, masker, p.version); err != nil {
			return err
		}
	case "portable":
		exported = history.Export(true, masker.Mask)
	}
	if c.Output != "" {
		return os.WriteFile(p.path(c.Output), []byte(exported), 0o600)
	}
	if isTerminal(p.stdout) {
		exported = textout.Inert(exported)
	}
	_, err = io.WriteString(p.stdout, exported)
	return err
}

type sessionsImport struct {
	File string `arg:"" help:"What export --format portable wrote; - is stdin."`
}

func (c *sessionsImport) Run(p *process, parent *sessionsCmd) error {
	var text string
	var err error
	name := filepath.Base(c.File)
	if c.File == "-" {
		name = "stdin"
		text, err = withStdin(p.ctx, "", p.stdin, true)
	} else {
		text, err = p.readTextFile("import", c.File)
	}
	if err != nil {
		return err
	}
	info, err := sessionStore(p).Import(name, []byte(text), parent.workspace(p))
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(info)
	}
	_, err = fmt.Fprintln(p.stdout, info.ID)
	return err
}

type sessionsPrune struct {
	OlderThan streamio.Duration `default:"30d" help:"Delete the sessions that were last used longer ago than this."`
	DryRun    bool              `help:"Only say what would be deleted."`
}

func (c *sessionsPrune) Run(p *process, parent *sessionsCmd) error {
	infos, err := sessionStore(p).List()
	if err != nil {
		return err
	}
	pruned := []string{}
	for _, info := range infos {
		if time.Since(info.Updated) < time.Duration(c.OlderThan) {
			continue
		}
		if !c.DryRun {
			if err := sessionStore(p).Remove(info.ID); errors.Is(err, transcript.ErrBusy) {
				continue
			} else if err != nil {
				return err
			}
		}
		pruned = append(pruned, info.ID)
	}
	if !c.DryRun {
		runs.NewStore(p.env.BlitzHome()).Prune(time.Duration(c.OlderThan))
	}
	if parent.JSON {
		return p.printJSON(pruned)
	}
	verb := "Deleted"
	if c.DryRun {
		verb = "Would delete"
	}
	_, err = fmt.Fprintf(p.stdout, "%s %d of %s.\n", verb, len(pruned), spelling.Count(len(infos), "session"))
	return err
}
