package batch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

// A pullRequest is what a task's publish field asks for. All of it may be empty.
type pullRequest struct{ Branch, Base, Title, Body string }

// badBranch matches what git-check-ref-format(1) refuses.
var badBranch = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|^[-./]|[./]$|^(@|HEAD)$`)
})

func parsePublish(value json.RawMessage) (*pullRequest, error) {
	p := &pullRequest{}
	switch string(value) {
	case "", "false":
		return nil, nil
	case "true":
		return p, nil
	}
	fields := map[string]field{"branch": {&p.Branch, "text"}, "base": {&p.Base, "text"}, "title": {&p.Title, "text"}, "body": {&p.Body, "text"}}
	if err := decodeObject(value, `{"title":"Raise Go to 1.26"}, or true`, fields, nil); err != nil {
		return nil, err
	}
	for _, branch := range []string{p.Branch, p.Base} {
		if badBranch().MatchString(branch) {
			return nil, fmt.Errorf("git allows no branch named %.100q; give one such as blitz/raise-go", branch)
		}
	}
	return p, nil
}

// base is the branch that a task names for its pull request, or "".
func (t *entry) base() string {
	if t.Publish == nil {
		return ""
	}
	return t.Publish.Base
}

// destinations checks, before any spend, where the tasks are to be published.
type destinations struct {
	*batch
	// lines has the task that publishes to each branch of each repository.
	lines map[digest]int
	// asked has the servers for which a token has been looked for.
	asked map[string]bool
}

func newDestinations(b *batch) *destinations {
	return &destinations{batch: b, lines: map[digest]int{}, asked: map[string]bool{}}
}

// claim refuses a task that would replace another's pull request, also that of another shard.
func (d *destinations) claim(t *entry) error {
	if t.Publish == nil {
		return nil
	}
	address := identityOf(d.addressOf(t))
	key := digestOf(address + " " + d.branchOf(t))
	if first, taken := d.lines[key]; taken && address != "" {
		return fmt.Errorf("publish: line %d publishes to the branch %s of this repository too; give each task its own", first, d.branchOf(t))
	}
	d.lines[key] = t.line
	return nil
}

// check finds what no retry would mend. Any other fault of a repository or a forge fails only its tasks.
func (d *destinations) check(ctx context.Context, t *entry, run runner.Config) error {
	if t.Publish == nil && !needsToken(t.Repository) {
		return nil
	}
	address := d.addressOf(t)
	switch {
	case t.Publish == nil:
	case address == "":
		return errors.New(`publish: give the task a "repository", or a folder in a repository that has a remote origin`)
	case run.Ephemeral:
		return errors.New("publish: the change comes from the task's session; leave out --no-session-persistence")
	case !d.mayEdit(t, run) && d.Run.Agent == "" && !run.TrustProject:
		return errors.New("publish: the task could change no file; add --permission-mode accept-edits, or sandboxed")
	}
	if d.asked[serverOf(address)] {
		return nil
	}
	d.asked[serverOf(address)] = true
	if _, err := d.Connect(ctx, address); isUsageError(err) {
		return err
	}
	return nil
}

func isUsageError(err error) bool { return streamio.NewResult(err).Status == streamio.UsageError }
