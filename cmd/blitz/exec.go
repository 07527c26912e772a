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

	Words []string `arg:"" optional:"" name:"prompt" help:"What to do. Without it, stdin is the prompt; with it, stdin is appended. A - waits for stdin however long it takes."`

	Prompt                 string   `group:"Input and output" short:"p" placeholder:"TEXT" help:"The prompt, as a flag."`
	Image                  []string `group:"Input and output" sep:"none" placeholder:"FILE" help:"Show the model a picture. Repeatable."`
	InputFormat            string   `group:"Input and output" enum:"text,stream-json" default:"text" help:"text, or stream-json for JSON lines both ways."`
	OutputFormat           *string  `group:"Input and output" enum:"text,json,stream-json" placeholder:"FORMAT" help:"text (the answer, with progress on stderr), json (the result) or stream-json (every event)."`
	IncludePartialMessages bool     `group:"Input and output" help:"With stream-json, also write text as it arrives."`
	Patch                  string   `group:"Input and output" placeholder:"FILE" help:"Write the session's changes as a patch for git apply."`
	Background             bool     `group:"Input and output" name:"bg" help:"Detach the run and print its id, for blitz agents, logs, attach and stop."`

	JSONSchema string   `group:"What counts as success" name:"json-schema" placeholder:"FILE|JSON" help:"The answer must be JSON that meets this schema."`
	Verify     []string `group:"What counts as success" sep:"none" placeholder:"COMMAND" help:"This must exit 0; if not, the agent gets its output and tries again. Repeatable."`
	Protect    []string `group:"What counts as success" sep:"none" placeholder:"GLOB" help:"The checks always see these files as they were before the turn. Repeatable."`
	Goal       *string  `group:"What counts as success" placeholder:"CONDITION" help:"A judge must find this met; until then the agent is sent back, 10 times at most."`

	Setup []string `group:"Workspace" sep:"none" placeholder:"COMMAND" help:"Run this first, in the sandbox, with the network and without keys. Repeatable."`

	junitFlag     `embed:""`
	runFlags      `embed:""`
	worktreeFlags `embed:""`

	ApprovalTimeout  *streamio.Duration `group:"Permissions" placeholder:"10m" help:"Deny a request that has waited this long; 0 is never. Default: 10m on a pipe, otherwise never."`
	PauseForApproval bool               `group:"Permissions" help:"End the run on an unanswered request, and ask again on --resume."`

	Resume               string `group:"Sessions" placeholder:"ID|NAME" xor:"resume" help:"Go on with a stored session."`
	Continue             bool   `group:"Sessions" xor:"resume" help:"Go on with this workspace's latest session."`
	Fork                 bool   `group:"Sessions" help:"Go on in a copy, and leave the original as it is."`
	Name                 string `group:"Sessions" placeholder:"NAME" help:"Name the session, for --resume."`
	NoSessionPersistence bool   `group:"Sessions" help:"Do not store the session. The audit log is still written."`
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
	values := map[string][]string{"resume": {c.Resume}, "json-schema": {c.JSONSchema}, "verify": c.Verify, "protect": c.Protect, "setup": c.Setup}
	for _, given := range parsed.Path {
		if given.Flag != nil && slices.ContainsFunc(values[given.Flag.Name], func(value string) bool { return strings.TrimSpace(value) == "" }) {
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
		return c.withReport(p, c.Name, c.converse)
	}
	return c.withReport(p, c.Name, c.run)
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
	config.JSONSchema = c.JSONSchema
	config.Setup = c.Setup
	config.Verify = c.Verify
	config.Protect = c.Protect
	config.PatchFile = p.optionalPath(c.Patch)
	if config.Goal = strings.TrimSpace(valueOf(c.Goal)); c.Goal != nil && config.Goal == "" {
		err = cmp.Or(err, usageError("--goal is empty; state a condition, or leave it out"))
	}
	config.Attended = c.InputFormat == "stream-json"
	config.ApprovalTimeout = c.approvalTimeout(10 * time.Minute)
	config.PauseForApproval = c.PauseForApproval
	config.Resume = c.Resume
	config.Continue = c.Continue
	config.Fork = c.Fork
	config.Name = c.Name
	if config.Ephemeral = c.NoSessionPersistence; config.Ephemeral && c.PauseForApproval {
		err = cmp.Or(err, usageError("--pause-for-approval keeps a request in the stored session; leave out --no-session-persistence"))
	}
	config.PartialText = c.IncludePartialMessages && format == "stream-json"
	return config, err
}

func (c *execCmd) approvalTimeout(byDefault time.Duration) time.Duration {
	if c.ApprovalTimeout == nil {
		return byDefault
	}
	return time.Duration(*c.ApprovalTimeout)
}
