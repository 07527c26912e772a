package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

// inert makes any text safe for a terminal or a CI log.
func inert(text string) string { return textout.Defuse(textout.Inert(text)) }

// say writes a line of a subcommand's output.
func (p *process) say(format string, args ...any) error {
	_, err := fmt.Fprintln(p.stdout, inert(fmt.Sprintf(format, args...)))
	return err
}

// sayLine writes one line, whatever its parts hold.
func (p *process) sayLine(format string, args ...any) error {
	_, err := fmt.Fprintln(p.stdout, inert(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`)))
	return err
}

// printJSON writes a subcommand's --json output.
func (p *process) printJSON(value any) error {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns the tab-separated rows that write produces.
func (p *process) printTable(write func(io.Writer)) error {
	out := bufio.NewWriter(p.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	write(table)
	return errors.Join(table.Flush(), out.Flush())
}

// warn tells the user, on stderr, of something that is not the command's output.
func (p *process) warn(text string) { fmt.Fprintln(p.stderr, "blitz:", inert(text)) }
