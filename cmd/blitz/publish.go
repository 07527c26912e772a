package main

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/publish"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

type publishCmd struct {
	Session string `arg:"" optional:"" help:"Its id, the start of its id, or its name. Default: the workspace's latest."`

	Branch        string            `placeholder:"NAME" help:"The branch, which later runs update. Default: blitz/ and the session's name, or the start of its prompt."`
	Base          string            `placeholder:"BRANCH" help:"The branch to propose the change for. Default: the one that is checked out, or the default one."`
	Title         string            `placeholder:"TEXT" help:"Default: the start of the session's prompt."`
	Body          string            `placeholder:"TEXT" help:"Default: the agent's last answer."`
	AllowPaths    []string          `sep:"none" placeholder:"PATTERN" help:"Let the change touch these pipeline or settings files. Repeatable."`
	MaxPatchBytes *int              `placeholder:"N" help:"Refuse a larger patch. Default: 1048576."`
	Expose        []string          `sep:"none" placeholder:"PATH" help:"Refuse a change that holds a value of this file. Repeatable."`
	SignedCommits bool              `help:"Commit through GitHub's API, which signs."`
	DryRun        bool              `help:"Check the change and keep its patch, but push nothing."`
	Timeout       streamio.Duration `default:"5m" help:"Give up after this long."`
	Dir           string            `short:"d" placeholder:"DIR" help:"The workspace. Default: the current folder."`
	JSON          bool              `name:"json" help:"Write JSON."`
}

func (*publishCmd) Help() string {
	return `It needs GITHUB_TOKEN, BLITZ_GITLAB_TOKEN or BLITZ_GITEA_TOKEN, and prints the request's address. A session that failed becomes a draft.

	blitz exec --name tidy --permission-mode accept-edits "Fix what the linter reports."
	blitz publish tidy`
}

func (c *publishCmd) Run(p *process) error {
	outcome, err := c.publish(p)
	if c.JSON {
		result := streamio.NewResult(err)
		return errors.Join(err, p.printJSON(struct {
			Status streamio.Status `json:"status"`
			Error  string          `json:"error,omitempty"`
			URL    string          `json:"pull_request_url,omitempty"`
			Branch string          `json:"branch,omitempty"`
			Base   string          `json:"base,omitempty"`
			Draft  bool            `json:"draft"`
			Files  []string        `json:"files"`
			Patch  string          `json:"patch,omitempty"`
			Notes  []string        `json:"notes,omitempty"`
		}{result.Status, result.Error, outcome.PullURL, outcome.Branch, outcome.Base, outcome.Draft != "", append([]string{}, outcome.Files...), outcome.Patch, outcome.Notes}))
	}
	notes := outcome.Notes
	switch {
	case outcome.Branch != "" && outcome.Draft != "":
		notes = append(notes, fmt.Sprintf("Pushed %s as a draft for %s, because %s.", outcome.Branch, outcome.Base, outcome.Draft))
	case outcome.Branch != "":
		notes = append(notes, fmt.Sprintf("Pushed %s for %s.", outcome.Branch, outcome.Base))
	case outcome.Patch != "":
		notes = append(notes, "Nothing was pushed. The change is kept in "+outcome.Patch)
	case err == nil:
		notes = append(notes, "The session changed nothing that could be published.")
	}
	for _, note := range notes {
		fmt.Fprintln(p.stderr, inert(note))
	}
	if outcome.PullURL != "" {
		_, unwritten := fmt.Fprintln(p.stdout, textout.Inert(outcome.PullURL))
		err = errors.Join(err, unwritten)
	}
	return err
}

func (c *publishCmd) publish(p *process) (outcome publish.Outcome, err error) {
	policy, err := publishPolicy(c.AllowPaths, c.MaxPatchBytes, c.SignedCommits)
	if err != nil {
		return outcome, err
	}
	policy.DryRun = c.DryRun
	var id string
	if workspace := pathpolicy.Resolve(p.path(c.Dir)); c.Session == "" {
		id, err = sessionStore(p).Latest(workspace)
	} else {
		id, err = sessionStore(p).Find(c.Session, workspace)
	}
	if err != nil {
		return outcome, usageError("%w", err)
	}
	ctx, clock := limits.WithTimeout(p.ctx, time.Duration(c.Timeout), "raise --timeout")
	defer clock.Stop()
	return publish.Session(ctx, publish.Request{
		SessionID: id, Env: p.env, Connect: p.connectForge, Branch: c.Branch, Base: c.Base, Title: c.Title, Body: c.Body, Expose: c.Expose,
		Policy: policy,
	})
}

// publishPolicy checks the flags that say what may be published.
func publishPolicy(allowPaths []string, maxPatchBytes *int, signed bool) (ci.Policy, error) {
	if err := positive("--max-patch-bytes", reflect.ValueOf(maxPatchBytes).Elem()); err != nil {
		return ci.Policy{}, err
	}
	for _, pattern := range allowPaths {
		if !doublestar.ValidatePattern(pattern) {
			return ci.Policy{}, usageError("--allow-paths %q is no pattern; give one such as '.github/workflows/*.yml'", pattern)
		}
	}
	return ci.Policy{AllowPaths: allowPaths, MaxPatchBytes: valueOf(maxPatchBytes), Sign: signed}, nil
}
