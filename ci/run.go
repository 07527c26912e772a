package ci

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// converse gives the agent its one turn.
func (j *job) converse(ctx context.Context) *streamio.Result {
	defer j.status.stopShowing()
	prompt := j.prompt()
	j.Runner.Timeout = max(time.Until(j.deadline).Round(time.Second), time.Second)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	session, err := runner.Open(ctx, j.Runner)
	if err != nil {
		return streamio.NewResult(err)
	}
	j.model = session.Model()
	// A command has to start its prompt, so the thread joins that turn as a second message.
	if j.task.orders.command {
		session.Send(&streamio.User{Text: j.task.request})
	}
	session.Send(&streamio.User{Text: prompt, Literal: true, Steer: j.task.orders.command})
	session.CloseInput()
	session.Run(streamio.SinkFunc(func(event streamio.Event) error {
		switch e := event.(type) {
		case *streamio.Tasks:
			if e.Agent == "" {
				j.status.show(e.Tasks)
			}
		case *streamio.Result:
			if j.Result != nil {
				return nil
			}
			j.Result = e
			// If the command's turn did not take the thread in, that must not become a turn of its own.
			if j.task.orders.command {
				stop()
			}
		}
		return j.Progress.Send(event)
	}))
	j.Transcript = session.TranscriptPath()
	if j.Result == nil {
		return streamio.NewResult(errors.New("the session ended without a result"))
	}
	return j.Result
}

// configure gives the session the rights of the task's mode, in which nothing
// ever asks, and checks that it could start.
func (j *job) configure() (err error) {
	c := &j.Runner
	c.PermissionMode = "dont-ask"
	c.Unshared = true
	c.ForCommit = true
	c.AppendSystemPrompt = strings.TrimSpace(j.instructions() + "\n\n" + c.AppendSystemPrompt)
	for _, o := range option.Of[runner.Config](option.Input) {
		if o.Lists("only", "work") && j.task.mode != working || o.Lists("only", "own") && j.foreign() {
			o.In(c).SetZero()
		}
	}
	changes := stages.Changes()
	if j.task.mode == working {
		if err := j.addRepositoryCommands(); err != nil {
			return err
		}
		c.Allow = slices.Concat(changes, c.Allow)
		c.VerifyOnlyChanges = true
		c.Tools = append(c.Tools, j.description.tool())
		// A protected path needs a rule that spells it out.
		for _, pattern := range j.AllowPaths {
			c.Allow = append(c.Allow, "write("+pattern+")", "delete("+pattern+")")
		}
	} else {
		c.Deny = slices.Concat(changes, c.Deny)
	}
	if j.pull() != nil {
		c.Tools = append(c.Tools, j.inbox.Tool())
	}
	c.Tools = append(c.Tools, j.threadTools()...)
	// A server runs outside the sandbox.
	if j.task.mode == working && !j.foreign() {
		if c.MCPServers, err = readServers(j.MCPConfig, c.Project); err != nil {
			return &streamio.Failure{Status: streamio.UsageError, Err: err}
		}
	}
	// A schema is a setting, so its files too come from the base branch.
	c.SchemaFiles = c.Project
	if j.task.orders.command {
		if _, err := runner.Definitions(*c, &streamio.User{Text: j.task.request}); err != nil {
			return streamio.AsUsageError(err)
		}
	}
	return runner.Check(*c)
}

// addRepositoryCommands adds the setup and the checks of the base branch's settings,
// with which one pipeline can serve many repositories.
func (j *job) addRepositoryCommands() error {
	settings, err := config.Load(j.Runner.Workspace().Settings())
	if err != nil {
		return streamio.AsUsageError(err)
	}
	j.Runner.Setup = slices.Concat(j.Runner.Setup, settings.CI.Setup)
	j.Runner.Verify = slices.Concat(j.Runner.Verify, settings.CI.Verify)
	return nil
}

func readServers(given string, base fs.FS) ([]mcp.Server, error) {
	const remedy = `give {"mcpServers": …}, or the path of a file on the base branch, from the repository's root`
	if given == "" || given[0] == '{' {
		return mcp.ParseJSON("mcp-config", []byte(given))
	}
	// An error names the file and is posted, while servers in another format may hold a token.
	if !fs.ValidPath(path.Clean(given)) || strings.ContainsAny(given, "\n:=\"") {
		return nil, fmt.Errorf("mcp-config is neither a JSON object nor a path in the repository; %s", remedy)
	}
	text, err := plainfile.ReadFS(base, path.Clean(given), mcp.MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("mcp-config: %w; %s", err, remedy)
	}
	return mcp.ParseJSON(given, text)
}

// A description is the agent's proposal for a commit message and a pull request.
type description struct {
	mu          sync.Mutex
	title, body string
}

func (d *description) tool() tool.Tool {
	type arguments struct {
		Title string `json:"title"`
		Body  string `json:"body"`
	}
	const schema = `{"type":"object","required":["title","body"],"properties":{` +
		`"title":{"type":"string","description":"one short imperative line"},` +
		`"body":{"type":"string","description":"what changed, why, and how it was verified"}}}`
	return tool.New("describe_change", "Give the title and body of the commit and the pull request.", schema,
		func(args arguments) (*tool.Action, error) {
			return &tool.Action{Detail: args.Title, Run: func(context.Context) (tool.Result, error) {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.title = args.Title
				d.body = args.Body
				return tool.Result{Output: "The description is recorded."}, nil
			}}, nil
		}).AsInert()
}
