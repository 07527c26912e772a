// Package transcript stores a session as an append-only log, one JSON line an
// entry.
//
// Everything else is a view of the log: the same fold serves a live session
// and a resumed one, so the two cannot disagree. What costs money or has side
// effects is written before it happens. A torn last line is dropped; damage
// anywhere else is a [*DamageError], and the file is left as it is.
package transcript

import (
	"encoding/json"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// Format is the version of the stored format that this package writes.
const Format = 1

// An Entry is one line of the log. Beside ID, Time and Run it has one field set.
type Entry struct {
	// ID is the line's number, from 1.
	ID   int       `json:"id"`
	Time time.Time `json:"time"`
	// Run comes with the first entry that a run writes, whichever that is.
	Run *RunStart `json:"run,omitempty"`

	Session    *Identity      `json:"session,omitempty"`
	Epoch      *Epoch         `json:"epoch,omitempty"`
	Turn       *Prompt        `json:"turn,omitempty"`
	Message    *model.Message `json:"message,omitempty"`
	Reserve    *Reservation   `json:"reserve,omitempty"`
	Settle     *Settlement    `json:"settle,omitempty"`
	Request    *Request       `json:"request,omitempty"`
	Tasks      *TaskList      `json:"tasks,omitempty"`
	Checkpoint *Checkpoint    `json:"checkpoint,omitempty"`
	Compact    *Compaction    `json:"compact,omitempty"`
	Repeat     *Repeat        `json:"repeat,omitempty"`
	Step       *Step          `json:"step,omitempty"`
	Rung       *Rung          `json:"rung,omitempty"`
	// Reinstated sets [Turn.Reinstated].
	Reinstated *bool `json:"reinstated,omitempty"`
	// Opening says that a prompt's own commands are about to run. What they change
	// belongs to the turn that follows.
	Opening bool `json:"opening,omitempty"`
	// StepCall is a call that a workflow's step, or a prompt, makes.
	StepCall *model.Call `json:"aside,omitempty"`
	// ChecksChanged are the tests and check files that the latest turn changed.
	ChecksChanged []string `json:"checks_changed,omitempty"`
	// Goal is the latest turn's, from here on. An empty one clears it.
	Goal *string `json:"goal,omitempty"`
	// Terms are the latest turn's, from here on.
	Terms *Terms `json:"terms,omitempty"`
	// Release is the id of a Reserve entry whose call cost nothing.
	Release int `json:"release,omitempty"`
	// Start is the id of a call that is about to run.
	Start string `json:"start,omitempty"`
	// Closed is the id of a call that no longer waits for its requests.
	Closed string `json:"closed,omitempty"`
	// End is the status that the latest turn ended with.
	End streamio.Status `json:"end,omitempty"`
	// Outcome comes with End.
	Outcome *Outcome `json:"outcome,omitempty"`
	// Rewind is the id of a Turn entry. The conversation is again what it was
	// before that entry; spend, numbering and checkpoints stay.
	Rewind int `json:"rewind,omitempty"`
	// Undo is the id of a Turn entry whose changes to files, and those of all
	// later turns, were taken back.
	Undo int `json:"undo,omitempty"`
	// Redo takes back the latest Undo or Rewind. To bring a conversation back, it
	// comes with a Rewind to before that Rewind entry.
	Redo bool `json:"redo,omitempty"`
	// Seen holds, by absolute path, a digest of each file that the agent has just
	// read or written.
	Seen map[string]string `json:"seen,omitempty"`
	// Grant holds allow rules that the user approved for the session.
	Grant []string `json:"grant,omitempty"`
	// Revoke is a granted rule that the user has taken back.
	Revoke string `json:"revoke,omitempty"`
	// Exposed adds to the secrets that commands were let at.
	Exposed *Exposure `json:"exposed,omitempty"`
	// Imported says that the entries above came from elsewhere. Their
	// checkpoints are not here, their grants do not count, and their terms are
	// marked as imported.
	Imported bool `json:"imported,omitempty"`
}

// Identity is the first entry. A later one renames, moves or forks the session.
type Identity struct {
	Format    int    `json:"format"`
	ID        string `json:"id"`
	Name      string `json:"name,omitempty"`
	Workspace string `json:"workspace"`
}

// An Exposure names secrets, and holds none of their values.
type Exposure struct {
	// Files are absolute paths.
	Files     []string `json:"files,omitempty"`
	Variables []string `json:"variables,omitempty"`
}

// An Epoch is a stretch in which each request extends the one before it. A new
// one makes all earlier signed reasoning stale.
type Epoch struct {
	// Fingerprint covers the model, the tools and the instructions.
	Fingerprint string `json:"fingerprint"`
	Model       string `json:"model"`
	System      string `json:"system"`
	// Shared is [model.Request.SharedSystem].
	Shared int `json:"shared,omitempty"`
}

// A Prompt starts a turn.
type Prompt struct {
	// ID is the id of the user line.
	ID      string          `json:"id,omitempty"`
	Message *model.Message  `json:"message"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	// Overrides are kept so that a resumed turn stays within them.
	Overrides *Overrides `json:"overrides,omitempty"`
	Workflow  *Workflow  `json:"workflow,omitempty"`
	// Terms are those that the turn began with. [Turn] has the present ones.
	Terms *Terms `json:"terms,omitempty"`
}

// Overrides are what a file sets for one turn. What is empty stays as it is.
type Overrides struct {
	// From names the file.
	From  string `json:"from"`
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// Tools, unless nil, are rules that every call must fall under.
	Tools []string `json:"tools"`
	// Disallowed are rules that no call may fall under.
	Disallowed []string `json:"disallowed,omitempty"`
	// Skill is the name of the skill, if the file is one.
	Skill string `json:"skill,omitempty"`
}

// A Reservation is the most that a model call can cost. If the process dies
// before the call is settled, the session is charged all of it.
type Reservation struct {
	CostUSD *float64 `json:"cost_usd"`
}

// A Settlement is what a model call did cost.
type Settlement struct {
	// Reservation is the id of the entry that it replaces.
	Reservation int             `json:"reservation"`
	Model       string          `json:"model"`
	Tokens      streamio.Tokens `json:"tokens"`
	CostUSD     *float64        `json:"cost_usd"`
	// Counted says that Tokens are the provider's count of the conversation so far.
	Counted bool `json:"counted,omitempty"`
	// Purpose is that of the usage line, and Agent the call that started the sub-agent that paid.
	Purpose string `json:"purpose,omitempty"`
	Agent   string `json:"agent,omitempty"`
}

// A Request is the approval, or the questions, that a call waits for.
type Request struct {
	IDs    []string `json:"ids"`
	CallID string   `json:"call_id"`
	// Transient takes the place of CallID for a call that no resumed run will take
	// up, such as a sub-agent's.
	Transient string `json:"transient,omitempty"`
}

// TaskList replaces the agent's task list.
type TaskList struct {
	Tasks []streamio.Task `json:"tasks"`
}

// A Checkpoint is the workspace's files at the start or the end of a [Change] of
// the latest turn. A second one before the end replaces the first.
type Checkpoint struct {
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	AtEnd     bool   `json:"at_end,omitempty"`
	// Late marks an end that was taken after the turn's run had been killed.
	Late bool `json:"late,omitempty"`
	// Idle marks one that sets [Change.Idle], and is neither start nor end. It has no
	// ID if a call is about to run.
	Idle bool `json:"idle,omitempty"`
}

// A Compaction shortens the messages from index From up to To. It replaces
// them with Summary or, if there is none, drops their tool output.
type Compaction struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Summary string `json:"summary,omitempty"`
	// Calls, if any, are the ids of the only calls whose output is dropped.
	Calls []string `json:"calls,omitempty"`
	// Images also drops the images of all messages but the latest prompt.
	Images bool `json:"images,omitempty"`
}
