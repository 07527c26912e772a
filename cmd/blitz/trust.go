package main

import (
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

type trustCmd struct {
	Dir    string `arg:"" optional:"" help:"The workspace. Default: the current folder."`
	Show   bool   `xor:"action" help:"Only show what the project asks for."`
	Revoke bool   `xor:"action" help:"Take trust back."`
}

func (c *trustCmd) Run(p *process) error {
	options := runner.Config{Env: p.env, Dir: p.path(c.Dir)}.Workspace().Settings()
	say := func(format string) error {
		_, err := fmt.Fprintf(p.stdout, format+"\n", inert(options.Dir))
		return err
	}
	if c.Revoke {
		switch revoked, err := config.RevokeTrust(options); {
		case err != nil:
			return err
		case revoked:
			return say("%s is no longer trusted.")
		}
		return say("%s was not trusted.")
	}
	loaded, err := config.Load(options)
	if err != nil {
		return err
	}
	if !loaded.Trust.Needed() {
		return say("%s asks for nothing that needs trust.")
	}
	if err := errors.Join(say("%s asks for:"), printValues(p, runner.AskedFor(options, loaded.Trust))); err != nil {
		return err
	}
	for _, name := range loaded.Trust.Files {
		fmt.Fprintln(p.stdout, "the file", inert(name))
	}
	switch {
	case loaded.Trust.Trusted:
		return say("%s is trusted.")
	case c.Show:
		return say("%s is not trusted.")
	}
	if isTerminal(p.stdin) {
		if err := confirm(p, "Trust it?"); err != nil {
			return err
		}
	}
	if err := loaded.RecordTrust(); err != nil {
		return err
	}
	return say("%s is now trusted, until any of this changes.")
}
