package main

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"runtime"

	"github.com/blitz-runner/blitz/runner/feature/notes"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

type memoryCmd struct {
	Dir string `short:"d" placeholder:"DIR" help:"The workspace. Default: the current folder."`

	List   memoryListCmd   `cmd:"" default:"withargs" help:"List the notes, newest first."`
	Show   memoryShowCmd   `cmd:"" help:"Print a note."`
	Edit   memoryEditCmd   `cmd:"" help:"Open a note in VISUAL or EDITOR."`
	Forget memoryForgetCmd `cmd:"" help:"Delete a note."`
}

func (c *memoryCmd) store(p *process) notes.Store {
	return notes.Open(p.env.BlitzHome(), pathpolicy.Resolve(p.path(c.Dir)))
}

type noteName struct {
	Name string `arg:"" help:"The note's name, or the start of it."`
}

type (
	memoryListCmd struct {
		JSON bool `name:"json" help:"Write JSON."`
	}
	memoryShowCmd   noteName
	memoryEditCmd   noteName
	memoryForgetCmd noteName
)

func (c *memoryListCmd) Run(p *process, memory *memoryCmd) error {
	all, err := memory.store(p).List()
	if c.JSON {
		return cmp.Or(p.printJSON(all), err)
	}
	if len(all) == 0 && err == nil {
		fmt.Fprintln(p.stderr, "This workspace has no notes.")
	}
	return cmp.Or(p.printTable(func(table io.Writer) {
		for _, note := range all {
			fmt.Fprintf(table, "%s\t%.100s\n", inert(note.Name), inert(prose.OneLine(note.Text)))
		}
	}), err)
}

func (c *memoryShowCmd) Run(p *process, memory *memoryCmd) error {
	note, err := memory.store(p).Find(c.Name)
	if err != nil {
		return usageError("%w", err)
	}
	return p.say("%s", note.Text)
}

func (c *memoryEditCmd) Run(p *process, memory *memoryCmd) error {
	note, err := memory.store(p).Find(c.Name)
	if err != nil {
		return usageError("%w", err)
	}
	editor := cmp.Or(p.env.Get("VISUAL"), p.env.Get("EDITOR"))
	if editor == "" {
		return usageError("neither VISUAL nor EDITOR is set; set one, or open %s", note.File)
	}
	// As for git, the variable is shell text, such as "code --wait".
	environ := p.programEnv(memory.Dir)
	args := []string{"sh", "-c", editor + ` "$1"`, "sh", note.File}
	if runtime.GOOS == "windows" {
		args = []string{editor, note.File}
	}
	program, err := sandbox.FindProgram(args[0], "", environ)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(p.ctx, program, args[1:]...)
	cmd.Env = environ
	cmd.Stdin = p.stdin
	cmd.Stdout = p.stdout
	cmd.Stderr = p.stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %s: %w", editor, err)
	}
	return nil
}

func (c *memoryForgetCmd) Run(p *process, memory *memoryCmd) error {
	note, err := memory.store(p).Forget(c.Name)
	if err != nil {
		return usageError("%w", err)
	}
	return p.say("Forgot %s.", note.Name)
}
