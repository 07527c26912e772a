package main

import (
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/completion"
)

type completionCmd struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words []string `arg:"" optional:"" sep:"none" help:"After --, a command line to complete. The script passes it."`
}

func (c *completionCmd) Run(p *process) error {
	if len(c.Words) == 0 {
		script, err := completion.Script(c.Shell)
		if err == nil {
			_, err = p.stdout.Write(script)
		}
		return err
	}
	parser, err := kong.New(&struct{}{}, grammars(subcommands())...)
	if err != nil {
		return err
	}
	if found := completion.Candidates(parser.Model.Node, "exec", c.Words); len(found) > 0 {
		_, err = io.WriteString(p.stdout, strings.Join(found, "\n")+"\n")
	}
	return err
}
