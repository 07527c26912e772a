package transcript

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// State is what a log's entries add up to.
type State struct {
	Identity         Identity
	Created, Updated time.Time
	Epoch            Epoch
	// Messages is the conversation as the model sees it. Messages are only ever
	// appended to this slice; any other change replaces it.
	Messages []*model.Message
	// Open holds the calls of the latest reply, until all have results.
	Open  []OpenCall
	Tasks []streamio.Task
	Turns []Turn
	// Skills are the active ones, the latest last.
	Skills []Skill
	// Changes lists the stretches of turns that may have changed files, oldest first.
	Changes []Change
	// Undone lists what redo can bring back, the latest last.
	Undone []Undone
	Spend  Spend
	// Count is the latest one, if there is any.
	Count *Count
	// Grants are the rules approved for the session, in its present workspace.
	Grants  []string
	Exposed Exposure

	// numbers holds the highest N of the ids of the form kind-N, by kind.
	numbers map[string]int
	wireIDs map[string]bool
	// seen sums up the Seen entries.
	seen    map[string]string
	opening opening
	// lent says that a copy of the state shares Turns and Changes.
	lent bool
}

// lend returns a copy that later entries do not change. Turns and Changes grow with
// the session and are read far more often than changed, so they are copied only then.
func (s *State) lend() *State {
	s.lent = true
	state := *s
	state.Turns = slices.Clip(s.Turns)
	state.Changes = slices.Clip(s.Changes)
	state.Open = slices.Clone(s.Open)
	state.Undone = slices.Clone(s.Undone)
	state.Spend.reserved = maps.Clone(s.Spend.reserved)
	return &state
}

// own must come before a change to an item of Turns or Changes.
func (s *State) own() {
	if s.lent {
		s.Turns = append(make([]Turn, 0, len(s.Turns)+1), s.Turns...)
		s.Changes = slices.Clone(s.Changes)
		s.lent = false
	}
}

// editLastTurn returns the latest turn, to be changed.
func (s *State) editLastTurn() *Turn {
	s.own()
	return &s.Turns[len(s.Turns)-1]
}

// An OpenCall is a call whose reply is not fully answered yet.
type OpenCall struct {
	Call *model.Call
	// Requests are the ids of the approval or the questions that it waits for.
	Requests []string
	Started  bool
	Result   *model.Message
	// StepCall marks a call that is no part of the conversation.
	StepCall bool
}

// A Turn is a prompt of the conversation.
type Turn struct {
	// Entry is the id of the entry that began it.
	Entry  int
	Time   time.Time
	Prompt Prompt
	// Index is the prompt's place in Messages, or -1 once it is summarised.
	Index int
	// Status is empty for a turn that never ended.
	Status        streamio.Status
	Error         string
	Goal          string
	ChecksChanged []string
	Terms         Terms
	// Steps are a workflow's attempts so far, in order.
	Steps []Step
	// Rungs are the attempts that another model followed, and SpentBeforeRungUSD is
	// what the session had spent when the present attempt began.
	Rungs              []streamio.Rung
	SpentBeforeRungUSD float64
	// Reinstated says that the files hold the last of Rungs, for want of newer work.
	Reinstated bool
}

// A Change is a pair of checkpoints around a turn or, if someone else changed files
// between its calls, around a part of it. After is empty if the run was killed first.
type Change struct {
	Turn          int
	Workspace     string
	Before, After string
	// Late says that After may hold others' edits too.
	Late bool
	// Idle holds all of the change so far, for as long as no call runs.
	Idle string
}

// apply folds in one entry. An entry that a later rewind took back is dead:
// only what it cost, used up or did to files still counts.
func (s *State) apply(e *Entry, dead bool) error {
	s.account(e)
	switch {
	case dead:
		return nil
	case e.Epoch != nil:
		s.Epoch = *e.Epoch
		s.Messages = withoutReasoning(s.Messages)
	case e.Turn != nil:
		if e.Turn.Message == nil {
			return errors.New("a turn has no prompt")
		}
		turn := Turn{Entry: e.ID, Time: e.Time, Prompt: *e.Turn, Index: len(s.Messages), SpentBeforeRungUSD: s.Spend.KnownUSD()}
		if e.Turn.Terms != nil {
			turn.Terms = *e.Turn.Terms
		}
		s.Turns = append(s.Turns, turn)
		if overrides := e.Turn.Overrides; overrides != nil && overrides.Skill != "" {
			s.activate(overrides.Skill, e.Turn.Message.Text())
		}
		err := s.add(e.Turn.Message)
		s.opening = opening{messages: slices.Clip(s.Messages)}
		return err
	case e.Rung != nil:
		return s.climb(e.Rung)
	case e.Reinstated != nil && len(s.Turns) > 0:
		s.editLastTurn().Reinstated = *e.Reinstated
	case e.Message != nil:
		s.opening.note(e.Message)
		s.noteSkill(e.Message.Result())
		return s.add(e.Message)
	case e.Settle != nil && e.Settle.Counted:
		s.count(e.Settle)
	case e.Seen != nil:
		if s.seen == nil {
			s.seen = map[string]string{}
		}
		maps.Copy(s.seen, e.Seen)
	case e.Tasks != nil:
		s.Tasks = e.Tasks.Tasks
	case e.Compact != nil:
		s.opening.beforeCompaction(s.Turns)
		return s.compact(e.Compact)
	case e.Repeat != nil:
		return s.repeat(e.Repeat)
	case e.End != "" && len(s.Turns) > 0:
		turn := s.editLastTurn()
		turn.Status = e.End
		if e.Outcome != nil {
			turn.Error = e.Outcome.Error
		}
	case e.ChecksChanged != nil && len(s.Turns) > 0:
		s.editLastTurn().ChecksChanged = e.ChecksChanged
	case e.Goal != nil && len(s.Turns) > 0:
		s.editLastTurn().Goal = *e.Goal
	case e.Terms != nil && len(s.Turns) > 0:
		s.editLastTurn().Terms = *e.Terms
	case e.Step != nil && len(s.Turns) > 0:
		turn := s.editLastTurn()
		// A resumed workflow is under way again, however its last run ended.
		turn.Steps = append(turn.Steps, *e.Step)
		turn.Status = ""
	case e.StepCall != nil:
		s.Open = append(s.Open, OpenCall{Call: e.StepCall, StepCall: true})
	default:
		s.track(e)
	}
	return nil
}

func (s *State) account(e *Entry) {
	s.Updated = e.Time
	if e.ID == 1 {
		s.Created = e.Time
		s.numbers = map[string]int{}
		s.wireIDs = map[string]bool{}
	}
	switch {
	case e.Session != nil:
		if e.Session.Workspace != s.Identity.Workspace {
			s.Grants = nil
		}
		s.Identity = *e.Session
	case e.Grant != nil:
		s.Grants = append(s.Grants, e.Grant...)
	case e.Revoke != "":
		s.Grants = slices.DeleteFunc(slices.Clone(s.Grants), func(rule string) bool { return rule == e.Revoke })
	case e.Exposed != nil:
		s.Exposed = Exposure{slices.Concat(s.Exposed.Files, e.Exposed.Files), slices.Concat(s.Exposed.Variables, e.Exposed.Variables)}
	case e.Imported:
		s.Count = nil // A count that is too low would let a step pass the cap.
		s.Changes = nil
		s.Grants = nil
		s.Exposed = Exposure{}
		s.forgetUndoneChanges()
		s.own()
		for i := range s.Turns {
			s.Turns[i].Terms.Imported = true
		}
	case e.Reserve != nil:
		s.Spend.reserve(e.ID, e.Reserve)
	case e.Settle != nil:
		s.Spend.settle(e.Settle)
	case e.Release != 0:
		delete(s.Spend.reserved, e.Release)
	case e.Request != nil:
		for _, id := range e.Request.IDs {
			s.useID(id)
		}
	case e.Message != nil:
		for _, call := range e.Message.Calls() {
			s.useID(call.ID)
			s.wireIDs[call.WireID] = true
		}
	case e.StepCall != nil:
		s.useID(e.StepCall.ID)
	case e.Opening:
		s.numbers["opening"] = e.ID
		s.numbers["turn"] = e.ID
	case e.Turn != nil:
		for i := len(s.Changes) - 1; i >= 0 && s.numbers["opening"] > 0 && s.Changes[i].Turn == s.numbers["opening"]; i-- {
			s.own()
			s.Changes[i].Turn = e.ID
		}
		s.numbers["turn"] = e.ID
		s.forgetRewinds()
	case e.Checkpoint != nil:
		s.checkpoint(e.Checkpoint)
	case e.Undo != 0:
		s.undo(e)
	case e.Redo:
		s.redo()
	case e.Rewind != 0:
		s.noteRewind(e)
	}
}

func (s *State) checkpoint(c *Checkpoint) {
	s.own()
	last := &Change{}
	if len(s.Changes) > 0 {
		last = &s.Changes[len(s.Changes)-1]
	}
	switch {
	case c.Idle:
		last.Idle = c.ID
	case c.AtEnd:
		last.After = c.ID
		last.Late = c.Late
	case last.Before != "" && last.After == "" && last.Turn == s.numbers["turn"]:
		last.Before = c.ID
	default:
		s.Changes = append(s.Changes, Change{Turn: s.numbers["turn"], Workspace: c.Workspace, Before: c.ID})
	}
}

func (s *State) useID(id string) {
	kind, digits, _ := strings.Cut(id, "-")
	if n, err := strconv.Atoi(digits); err == nil {
		s.numbers[kind] = max(s.numbers[kind], n)
	}
}

// track follows an open call through its request and its start.
func (s *State) track(e *Entry) {
	for i := range s.Open {
		switch open := &s.Open[i]; {
		case e.Start == open.Call.ID:
			if !open.Started { // A resumed run's flags may have settled what it waited for.
				open.Requests = nil
			}
			open.Started = true
		case e.Request != nil && e.Request.CallID == open.Call.ID:
			open.Requests = e.Request.IDs
		case e.Closed == open.Call.ID:
			open.Requests = nil
		}
	}
}

// add appends a message. Results wait in Open until all are there, because
// they finish in any order and providers want them in the order of the calls.
func (s *State) add(message *model.Message) error {
	if len(message.Blocks) == 0 {
		return errors.New("a message is empty")
	}
	result := message.Blocks[0].Result
	if result == nil {
		if len(s.Open) > 0 {
			return errors.New("a message comes between a call and its result")
		}
		s.Messages = append(s.Messages, message)
		for _, call := range message.Calls() {
			s.Open = append(s.Open, OpenCall{Call: call})
		}
		return nil
	}
	i := slices.IndexFunc(s.Open, func(open OpenCall) bool { return open.Call.ID == result.ID && open.Result == nil })
	if i < 0 {
		return fmt.Errorf("the result of %s answers no open call", result.ID)
	}
	s.Open[i].Result = message
	s.Open[i].Requests = nil
	if !slices.ContainsFunc(s.Open, func(open OpenCall) bool { return open.Result == nil }) {
		for _, open := range s.Open {
			if !open.StepCall {
				s.Messages = append(s.Messages, open.Result)
			}
		}
		s.Open = nil
	}
	return nil
}

// Waiting reports whether a call waits for an approval or an answer.
func (s *State) Waiting() bool {
	return slices.ContainsFunc(s.Open, func(open OpenCall) bool { return len(open.Requests) > 0 })
}

// LastTurn returns the latest turn, or a zero one.
func (s *State) LastTurn() Turn {
	if len(s.Turns) == 0 {
		return Turn{}
	}
	return s.Turns[len(s.Turns)-1]
}
