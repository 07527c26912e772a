// Package tool says what a tool is. Every call of one passes the gate.
package tool

import (
	"context"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
)

// MaxOutput is the most text, in bytes, that one call gives the model. A tool
// cuts its own output to fit and says how to get the rest; the gate cuts
// whatever is still longer.
const MaxOutput = 30_000

// A Tool is something that a model can call.
type Tool struct {
	model.ToolSpec
	// Plan turns arguments that met the schema into an action. It changes
	// nothing and reveals no file's content: the rules have not been read yet.
	Plan func(args []byte) (*Action, error)
	// Foreign says that another program checks the arguments too, so a schema
	// that Blitz cannot compile is no obstacle.
	Foreign bool
	// Closed says that Plan reads only the arguments that the schema names. The gate
	// refuses a call with any other, which would be dropped.
	Closed bool
	// Aliases are what other agents call the tool and its arguments.
	Aliases Aliases
	// Unlisted keeps the tool out of requests. It can still be called.
	Unlisted bool
	// ListWhen, if set, lists an unlisted tool once a message of the conversation calls for it.
	ListWhen func(*model.Message) bool
	// Inert says that the tool acts on nothing but the conversation, or on work that was
	// allowed before. A file's list of allowed tools then need not name it, and a call
	// that describes no effect does not ask.
	Inert bool
	// Forward, if set, reads the arguments as a call of another tool, which
	// passes the gate in this one's place. Plan gets only a call that names none.
	Forward func(args []byte) (name string, itsArgs []byte)
}

// An Action is one call, described and ready to run.
type Action struct {
	// Effect is what the rules read. Left empty by a tool of Config.Tools that is
	// not Inert, it counts as unknown.
	Effect permission.Effect
	// Detail is the call in a few words, for people: its command, path or pattern.
	Detail string
	// Preview, if set, returns the diff that Run would apply. It is called only
	// before an approval, and Run then refuses files that changed meanwhile.
	Preview func() (diff string, err error)
	// Run does the work, and returns soon after ctx ends. An error's text goes
	// to the model, unless it is a *streamio.Failure, which also ends the turn.
	Run func(ctx context.Context) (Result, error)
}

// Result is what a call gives the model.
type Result struct {
	Output string
	Images []model.Image
	// IsError marks a failure that has output worth reading.
	IsError bool
	// ExitCode is set for a command that ran to its end.
	ExitCode *int
	// Waiting says that the call only waited for work that still runs, so the
	// same result again is no sign that the agent is stuck.
	Waiting bool
	// Skill, if set, names the skill whose instructions Output is. They are not
	// cut, and stay when the conversation is compacted.
	Skill string
	// Diff, if set, returns what the call changed. It is for the user, not the model.
	Diff func() (string, error)
}

// New makes a tool whose arguments are decoded into A. The schema is written
// out, not derived, because every byte of it is paid for on every step.
func New[A any](name, description, schema string, plan func(A) (*Action, error)) Tool {
	return Tool{
		ToolSpec: model.ToolSpec{Name: name, Description: description, Schema: []byte(schema)},
		Closed:   true,
		Plan: func(raw []byte) (*Action, error) {
			var args A
			if err := json.Unmarshal(raw, &args); err != nil {
				return nil, fmt.Errorf("the arguments do not fit %s: %w", name, err)
			}
			if err := checkSpellings(raw); err != nil {
				return nil, fmt.Errorf("the arguments do not fit %s: %w", name, err)
			}
			return plan(args)
		},
	}
}

// AsInert returns the tool with Inert set.
func (t Tool) AsInert() Tool {
	t.Inert = true
	return t
}

// checkSpellings refuses "path" beside "Path". Decoding ignores letter case, so
// a hook would look at the one and the tool act on the other.
func checkSpellings(raw []byte) error {
	var args map[string]json.RawMessage
	_ = json.Unmarshal(raw, &args) // What is no object has no names.
	seen := map[string]bool{}
	for name := range args {
		if name = strings.ToLower(name); seen[name] {
			return fmt.Errorf("%.40q is given twice; give it once", name)
		}
		seen[name] = true
	}
	return nil
}
