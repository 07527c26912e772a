// Package ext is the seam between Blitz's kernel and its features.
//
// A feature is a function of the workspace that returns its [Parts]. The kernel
// knows features only through these, and runner/features.go lists them in order.
// Deny rules, the budget, masking, the sandbox and the transcript are never
// features, so no feature can get round them.
package ext

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// A Feature serves one run. What it keeps in Open's closure outlasts a move to
// another workspace.
type Feature struct {
	// Tools names its tools, offered or not, so that rules can name them.
	Tools []string
	// Settings are its own tables in the settings, which it reads with [config.Get].
	Settings []config.Declaration
	// NeedTrust, if set, names the project's files that would have it run code or
	// loosen policy. asked are the project's settings.
	NeedTrust func(project Project, asked config.Settings) []string
	// AskedFor, if set, describes what those files ask for.
	AskedFor func(project fs.FS) []config.Value

	// Open is called for each workspace that the run enters, in the order of the
	// features. It starts no process, and may use the session only later.
	Open func(*workspace.Workspace, *Session) (Parts, error)
	// Close, if set, is called when the run has ended.
	Close func()
}

// A Project is the files that trust is decided on.
type Project struct {
	Dir string
	// Files refuses links that lead out of it. Markdown has the same files, and
	// suits a walk through many.
	Files    fs.FS
	Markdown fs.FS
}

// Parts are what a feature adds to a workspace. Any of them may be left out.
type Parts struct {
	// Sources are further places that hand-written files come from.
	Sources []*markdown.Source
	// Files are the hand-written files to keep fresh. They are read before each prompt.
	Files []Kind

	// Tools returns an agent's tools. It is called for each turn, and again when
	// the agent's model or profile changes.
	Tools func(Agent) []tool.Tool
	// Wrap may change the tools of the features before this one.
	Wrap func(Agent, []tool.Tool) []tool.Tool
	// Checks returns an agent's checks. It is called once for each turn.
	Checks func(Agent) []check.Check
	// Censor returns what decides how much of an agent's text is shown.
	Censor func(Agent) check.Censor
	// Caps bounds each turn.
	Caps func() limits.Caps

	// System is added to an agent's system prompt. A change to it costs the cache.
	System func(Agent) string
	// Snapshot is for facts that age. It ends a new system prompt, and is not
	// looked at again while that prompt lasts.
	Snapshot func(Agent) string
	// Notes are the guidance that an agent must know at all times. The kernel tells
	// it of changes, and again after a compaction.
	Notes func() []Note
	// News returns the messages that an agent gets once, before its next step.
	News func(Agent) []*model.Message
	// Await holds an agent that has answered while news is still to come. It
	// reports whether the agent has more to hear.
	Await func(context.Context, Agent, Wait) (more bool, err error)

	// Retry is asked when the main agent's work has failed. If it says so, the agent
	// works again; see [Control.StartOver]. An error takes the failure's place.
	Retry func(ctx context.Context, failure error) (again bool, err error)

	// Profile finds an agent by name; "" is the default one.
	Profile func(name string) (*Profile, error)
	// Prompts are what "/name" can stand for.
	Prompts Resolver
	// RefusedPrompts are names that must not pass for text if they stand for nothing.
	RefusedPrompts []string
	// Timer starts turns while the session is idle.
	Timer    Timer
	Commands []Command
	// Status adds to the status command.
	Status func(*Status)

	// Observe is told of each [Event]. What an error does is said at the event.
	Observe func(context.Context, Event) error
	// Lines sees each line as it is written. It must not block, or emit another.
	Lines func(streamio.Event)
	// Close is called when the run leaves the workspace, after its commands have ended.
	Close func()
}

// Fixed returns a feature whose parts need nothing opened.
func Fixed(tools []string, parts Parts) Feature {
	return Feature{Tools: tools, Open: func(*workspace.Workspace, *Session) (Parts, error) { return parts, nil }}
}

// A Kind is one sort of hand-written file.
type Kind struct {
	// Name is a plural, such as "skills".
	Name  string
	Files interface {
		Refresh(sources []*markdown.Source, force bool) (changed bool)
		Problems() []error
	}
	// Vital makes a broken file stop the run, or the prompt, before any spend.
	// Otherwise it is left out, with a notice.
	Vital bool
	// Changed, if set, is called after each refresh that found a change.
	Changed func()
	// Named, if set, lists the files that go by a name, so that the user hears of two
	// that share one. Winner returns the one that has it, and is nil for what "/name" runs.
	Named  func() []*markdown.File
	Winner func(name string) *markdown.File
	// Hooks says that the frontmatter of those files may hold hooks.
	Hooks bool
}

// A Note is one text of guidance for the agent.
type Note struct {
	// From is a file, or a name such as "notes". No two notes share one.
	From string
	Text string
	// Paths, if set, are the files that the note is about.
	Paths []string
	// Dormant says that the agent has touched none of those files yet.
	Dormant bool
}

// A Wait lets something else end the wait for news.
type Wait struct {
	// Arrived reports whether the agent has something to hear already, and Wake
	// signals that this may have changed.
	Arrived func() bool
	Wake    <-chan struct{}
}

// A Timer starts turns of its own.
type Timer interface {
	// Due is when the next is, or the zero time for never.
	Due() time.Time
	// Begin returns its prompt, and the budget that it spends.
	Begin() (*streamio.User, *limits.Budget)
}

// Status is the answer of the status command.
type Status struct {
	// Data is for programs, by JSON name, and Lines are for people.
	Data  map[string]any
	Lines []string
}

// Add adds a line for people.
func (s *Status) Add(label, text string) {
	s.Lines = append(s.Lines, fmt.Sprintf("%-10s %s", label, text))
}
