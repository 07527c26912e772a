package ext

import (
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// An Event is one of the types below. Unless a type says otherwise, an observer's
// error is ignored.
type Event any

type (
	// Opened comes once, when the files have first been read. An error is a usage error.
	Opened struct{}
	// Starting comes before the session line, and after a move. Programs are
	// started here. An error stops the run.
	Starting struct {
		// Line is nil after a move.
		Line *streamio.Session
	}
	// Started comes next, when notices can be written. An error stops the run.
	Started struct {
		// Reason is "startup", "resume", "new" or "cd".
		Reason string
	}
	// Leaving comes before the run leaves a workspace.
	Leaving struct {
		// Reason is "exit" or "cd".
		Reason string
	}
	// Reloaded comes when the hand-written files have been looked at again.
	Reloaded struct{}
	// Rewound comes when the conversation has been taken back, or forward again.
	Rewound struct{}
	// ToolsDeclared brings a driver's tools line. An error refuses the line.
	ToolsDeclared struct{ Line *streamio.Tools }

	// Preparing comes before each turn is put together. An error fails the turn.
	Preparing struct{}
	// TurnOpened comes when a turn has become the running one. An error fails it.
	TurnOpened struct{ Turn *Turn }
	// Composed comes when a prompt has passed its checks. Observers may add to its
	// message. An error fails the turn.
	Composed struct {
		Turn    *Turn
		Message *model.Message
	}
	// Resuming comes for a stored turn that had a [Program], which an observer must
	// set again. An error fails the turn.
	Resuming struct {
		Turn   *Turn
		Stored transcript.Turn
	}
	// TurnStarted comes when the turn is in the transcript, before any spend. An error fails it.
	TurnStarted struct{ Turn *Turn }
	// StepFailed comes when the agent has failed a program's step. Another may follow.
	StepFailed struct{ Agent Agent }
	// AttemptFailed comes before a turn starts over. All that the turn has started must end.
	AttemptFailed struct{ Turn *Turn }
	// WorkKept comes when a started turn has its last checkpoint. An error fails it.
	WorkKept struct{ Turn *Turn }
	// TurnEnded comes just before the turn's result is written.
	TurnEnded struct {
		Turn   *Turn
		Result *streamio.Result
		Err    error
		// Last says that no turn will follow.
		Last bool
	}

	// Waiting comes with an approval request or a question.
	Waiting struct{ Request streamio.Event }
	// Recalled names the folders whose guidance a conversation already holds.
	Recalled struct{ Folders []string }
	// Compacting and Compacted are around a compaction of the main conversation.
	// An error of Compacted fails the turn.
	Compacting struct{ Trigger string }
	Compacted  struct{ Trigger string }
	// SubAgentStarted and SubAgentEnded are around a sub-agent's task.
	SubAgentStarted struct{ Name, Prompt string }
	SubAgentEnded   struct{ Name, Answer string }
)
