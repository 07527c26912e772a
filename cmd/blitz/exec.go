package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

type execCmd struct {
	// implied says that the word exec was left out.
	implied bool
	// amend, if set, changes the run that the flags describe.
	amend func(*runner.Config)

	Words []string `arg:"" optional:"" name:"prompt" help:"What to do. Without it, stdin is the prompt; with it, stdin is appended. A - waits for stdin however long it takes."`

	Prompt                 string   `group:"Input and output" short:"p" placeholder:"TEXT" help:"The prompt, as a flag."`
	Image                  []string `group:"Input and output" sep:"none" placeholder:"FILE" help:"Show the model a picture. Repeatable."`
	InputFormat            string   `group:"Input and output" enum:"text,stream-json" default:"text" help:"text, or stream-json for JSON lines both ways."`
	OutputFormat           *string  `group:"Input and output" enum:"text,json,stream-json" placeholder:"FORMAT" help:"text (the answer, with progress on stderr), json (the result) or stream-json (every event)."`
	IncludePartialMessages bool     `group:"Input and output" help:"With stream-json, also write text as it arrives."`
	Background             bool     `group:"Input and output" name:"bg" help:"Detach the run and print its id, for blitz agents, logs, attach and stop."`

	junitFlag     `embed:""`
	runFlags      `embed:""`
	worktreeFlags `embed:""`

	ApprovalTimeout *streamio.Duration `group:"Permissions" placeholder:"10m" help:"Deny a request that has waited this long; 0 is never. Default: 10m on a pipe, otherwise never."`
}

func (*execCmd) Help() string {
	return `Examples:

	blitz exec "Why does TestSum fail?"
	git diff | blitz exec --json-schema verdict.json "Is this safe to merge?"
	blitz exec --permission-mode sandboxed --setup 'go mod download' \
	    --verify 'go test ./...' --max-cost-usd 1 --timeout 10m "Fix the tests."
	blitz exec --input-format stream-json < session.jsonl

Exit codes: 0 success, 1 failure, 2 usage, 3 a limit, 4 blocked or needs approval, 130 or 143 a signal.`
}

// Validate refuses the empty value that an unset variable leaves, where the run
// would otherwise succeed without its session or its checks.
func (c *execCmd) Validate(parsed *kong.Context) error {
	for _, given := range parsed.Path {
		if given.Flag == nil || !given.Flag.Tag.Has("filled") {
			continue
		}
		values, isList := given.Flag.Target.Interface().([]string)
		if !isList {
			values = []string{given.Flag.Target.String()}
		}
		if slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", given.Flag.Name)
		}
	}
	return nil
}

func (c *execCmd) Run(p *process) error {
	if c.Background {
		return c.inBackground(p)
	}
	if c.wantsREPL(p) {
		return c.withReport(p, c.typed().Name, c.converse)
	}
	return c.withReport(p, c.typed().Name, c.run)
}

// run is a headless run, from its flags and its prompt to its exit status.
func (c *execCmd) run(p *process) error {
	format, err := c.format()
	if err = cmp.Or(c.mistyped(), err); err != nil {
		return err
	}
	config, err := c.config(p, format)
	if err != nil {
		return err
	}
	// The deadline covers waiting for stdin and for the reader of stdout too.
	ctx, clock := limits.WithTimeout(p.ctx, config.Timeout, "raise --timeout")
	defer clock.Stop()

	var prompt *streamio.User
	if !config.Attended {
		if prompt, err = c.readPrompt(ctx, p); err != nil {
			return err
		}
	}
	ctx, out := openOutput(ctx, p, format)
	session, leave, err := c.openSession(ctx, config, p.stderr)
	if err != nil {
		return err
	}
	defer leave()
	if timeout := session.Timeout(); timeout > 0 { // It may come from the settings.
		out.giveUpAfter(timeout)
	}
	if config.Attended {
		go feed(session, p.stdin)
	} else {
		if prompt != nil {
			session.Send(prompt)
		}
		session.CloseInput()
	}
	return out.finish(session.Run(c.collectResults(out.sink)))
}

// feed passes input lines to the session until they end.
func feed(session *runner.Session, lines io.Reader) {
	defer session.CloseInput()
	reader := streamio.NewReader(lines)
	for {
		input, err := reader.Read()
		bad, isBad := errors.AsType[*streamio.LineError](err)
		switch {
		case err == nil:
			session.Send(input)
		case isBad:
			session.Send(bad)
		case errors.Is(err, io.EOF):
			return
		default:
			session.Send(&streamio.LineError{Code: "bad_line", Message: "the input cannot be read: " + err.Error()})
			return
		}
	}
}

// mistyped refuses bare words, which are more likely a wrong command than a prompt.
func (c *execCmd) mistyped() error {
	if c.implied && c.Prompt == "" && len(c.Words) > 0 && c.Words[0] != "-" && !strings.HasPrefix(c.Words[0], "/") {
		if words := withoutDash(c.Words); len(words) > 1 || !strings.ContainsFunc(words[0], unicode.IsSpace) {
			return unknownCommand(words)
		}
	}
	return nil
}

// format settles the output format, and refuses flags that it would ignore.
func (c *execCmd) format() (string, error) {
	format := cmp.Or(valueOf(c.OutputFormat), c.InputFormat)
	switch {
	case c.InputFormat == "text":
		return format, nil
	case format != "stream-json":
		return "", usageError("--input-format stream-json writes stream-json, so that requests can be seen; leave out --output-format %s", format)
	case c.Prompt != "" || len(withoutDash(c.Words)) > 0 || len(c.Image) > 0:
		return "", usageError(`with --input-format stream-json, prompts and images are lines on stdin: {"type":"user","text":"…"}`)
	}
	return format, nil
}

func (c *execCmd) config(p *process, format string) (runner.Config, error) {
	config, err := c.runFlags.config(p)
	config.Attended = c.InputFormat == "stream-json"
	config.ApprovalTimeout = c.approvalTimeout(10 * time.Minute)
	if config.Ephemeral && config.PauseForApproval {
		err = cmp.Or(err, usageError("--pause-for-approval keeps a request in the stored session; leave out --no-session-persistence"))
	}
	config.PartialText = c.IncludePartialMessages && format == "stream-json"
	if c.amend != nil {
		c.amend(&config)
	}
	return config, err
}

func (c *execCmd) approvalTimeout(byDefault time.Duration) time.Duration {
	if c.ApprovalTimeout == nil {
		return byDefault
	}
	return time.Duration(*c.ApprovalTimeout)
}
