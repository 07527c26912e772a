package report

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// All calls together show about textBudget bytes, and each argument or result between these bounds.
const textBudget, leastShown, mostShown = 4 << 20, 300, 6000

type turn struct {
	Number int
	Prompt string
	Status streamio.Status
	transcript.Outcome
	Answer  string
	Took    time.Duration
	Cost    cost
	Steps   []*step
	replies int
}

// A step is a reply with its calls or, if it has a Label, something else that happened.
type step struct {
	Number int
	Label  string
	Text   string
	Calls  []*call
	Cost   cost
}

type call struct {
	ID, Name string
	// Detail is the argument that says most.
	Detail string
	Args   []argument
	Result *model.Result
	// Shown is how many bytes of each argument and of the result the page has room for.
	Shown int
	// Asked is the id of its approval request, if it had one.
	Asked   string
	started bool
	// Below are the steps of the sub-agent that it started, and Cost is theirs.
	Below []*step
	Cost  cost
}

type argument struct{ Name, Value string }

// A cost sums model calls.
type cost struct {
	Calls    int
	knownUSD float64
	unpriced bool
	// Context and Output are the tokens of the last call.
	Context, Output int64
}

func (c *cost) add(paid *transcript.Settlement) {
	c.Calls++
	c.Context = paid.Tokens.Input + paid.Tokens.CachedInput + paid.Tokens.CacheWrite
	c.Output = paid.Tokens.Output
	if paid.CostUSD == nil {
		c.unpriced = true
	} else {
		c.knownUSD += *paid.CostUSD
	}
}

// USD is nil if a price is not known.
func (c cost) USD() *float64 {
	if c.unpriced {
		return nil
	}
	return &c.knownUSD
}

// Verdict says in a word how the call went, or is "" if it simply ran.
func (c *call) Verdict() string {
	switch {
	case c.Result == nil && c.Asked != "" && !c.started:
		return "waiting"
	case c.Result == nil:
		return "unfinished"
	case c.Result.IsError && !c.started && strings.HasPrefix(c.Result.Output, "Denied: "):
		return "denied"
	case c.Result.IsError:
		return "failed"
	}
	return ""
}

// Approved reports whether the call asked for approval and then ran.
func (c *call) Approved() bool { return c.Asked != "" && c.started }

// A story is a transcript as the page tells it.
type story struct {
	turns []*turn
	calls map[string]*call
	// paid has every model call, and spentUSD their sum with the unsettled ones at their worst.
	paid     []payment
	spentUSD float64
	reserved map[int]float64
	// unclaimed are the model calls since the last reply. The last is the next reply's own.
	unclaimed []int
	// ofAgents has the model calls of each sub-agent, and asked the approval of each of their calls.
	ofAgents map[string][]*transcript.Settlement
	asked    map[string]string
	last     time.Time
}

type payment struct {
	*transcript.Settlement
	// own says that it was a step of the main agent, so its tokens are the conversation's.
	own bool
}

func newStory(history *transcript.History) *story {
	s := &story{calls: map[string]*call{}, reserved: map[int]float64{}, ofAgents: map[string][]*transcript.Settlement{}, asked: map[string]string{}}
	for _, entry := range history.Entries {
		s.read(entry)
	}
	s.settleUp(0)
	for _, worst := range s.reserved {
		s.spentUSD += worst
	}
	return s
}

// tell reads a session. below returns the conversation of a call's sub-agent, or nil.
func tell(history *transcript.History, below func(callID string) *transcript.History) *story {
	s := newStory(history)
	calls := slices.Collect(maps.Values(s.calls))
	for i := 0; i < len(calls); i++ {
		parent := calls[i]
		for _, paid := range s.ofAgents[parent.ID] {
			parent.Cost.add(paid)
		}
		conversation := below(parent.ID)
		if conversation == nil {
			continue
		}
		inner := newStory(conversation)
		for id, child := range inner.calls {
			child.Asked = s.asked[id]
			if strings.HasPrefix(id, parent.ID+".") {
				calls = append(calls, child)
			}
		}
		for _, turn := range inner.turns {
			parent.Below = append(parent.Below, turn.Steps...)
			shareOut(turn, s.ofAgents[parent.ID])
		}
	}
	for _, call := range calls {
		call.Shown = min(max(textBudget/len(calls), leastShown), mostShown)
	}
	return s
}

// shareOut gives each of a sub-agent's replies its model call. The session's log has
// those, so after a retry it cannot be told which is whose.
func shareOut(agent *turn, paid []*transcript.Settlement) {
	paid = slices.DeleteFunc(slices.Clone(paid), func(one *transcript.Settlement) bool { return one.Purpose != "" })
	if len(paid) != agent.replies {
		return
	}
	for _, step := range agent.Steps {
		if step.Number > 0 {
			step.Cost.add(paid[step.Number-1])
		}
	}
}

// turn returns the latest. What is paid before the first goes to one that is not shown.
func (s *story) turn() *turn {
	if len(s.turns) == 0 {
		return &turn{}
	}
	return s.turns[len(s.turns)-1]
}

func (s *story) add(step *step) *step {
	turn := s.turn()
	turn.Steps = append(turn.Steps, step)
	return step
}

func (s *story) read(e *transcript.Entry) {
	if turn := s.turn(); turn.Status == unfinished && e.Run == nil && e.Turn == nil && e.Session == nil {
		turn.Took += e.Time.Sub(s.last)
	}
	s.last = e.Time
	switch {
	case e.Turn != nil:
		s.settleUp(0)
		s.turns = append(s.turns, &turn{Number: len(s.turns) + 1, Prompt: e.Turn.Message.Shown(), Status: unfinished})
	case e.Message != nil:
		s.readMessage(e.Message)
	case e.StepCall != nil:
		s.add(&step{Label: "Workflow", Calls: []*call{s.newCall(e.StepCall)}})
	case e.Reserve != nil && e.Reserve.CostUSD != nil:
		s.reserved[e.ID] = *e.Reserve.CostUSD
	case e.Release != 0:
		delete(s.reserved, e.Release)
	case e.Settle != nil:
		s.readPayment(e.Settle)
	case e.Request != nil && len(e.Request.IDs) > 0 && strings.HasPrefix(e.Request.IDs[0], "approval-"):
		s.asked[e.Request.Transient] = e.Request.IDs[0]
		if call := s.calls[cmp.Or(e.Request.CallID, e.Request.Transient)]; call != nil {
			call.Asked = e.Request.IDs[0]
		}
	case e.Start != "" && s.calls[e.Start] != nil:
		s.calls[e.Start].started = true
	case e.Compact != nil:
		s.add(&step{Label: "Compacted", Text: cmp.Or(e.Compact.Summary, "Old tool output was dropped.")})
	case e.Rung != nil:
		s.add(&step{Label: "Escalated", Text: e.Rung.Ended.Model + " ended as " + string(e.Rung.Ended.Status) + ", and the next model started over. " + e.Rung.Ended.Error})
	case e.Step != nil && e.Step.Status != transcript.StepBegun:
		s.add(&step{Label: "Workflow", Text: e.Step.ID + ": " + string(e.Step.Status)})
	case e.Undo != 0:
		s.add(&step{Label: "Undone", Text: "Changes to files were taken back."})
	case e.End != "":
		s.settleUp(0)
		s.turn().Status = e.End
		s.turn().Outcome = *cmp.Or(e.Outcome, &transcript.Outcome{})
	}
}

func (s *story) readPayment(paid *transcript.Settlement) {
	delete(s.reserved, paid.Reservation)
	s.spentUSD += *cmp.Or(paid.CostUSD, new(0.0))
	s.turn().Cost.add(paid)
	s.paid = append(s.paid, payment{Settlement: paid})
	switch {
	case paid.Agent != "":
		s.ofAgents[paid.Agent] = append(s.ofAgents[paid.Agent], paid)
	case paid.Purpose != "":
		s.add(&step{Label: "Model call", Text: strings.ReplaceAll(paid.Purpose, "_", " ") + ", by " + paid.Model}).Cost.add(paid)
	default:
		s.unclaimed = append(s.unclaimed, len(s.paid)-1)
	}
}

// settleUp shows the unclaimed model calls, but for the last few, as a step of their own.
func (s *story) settleUp(spare int) {
	others := s.unclaimed[:max(len(s.unclaimed)-spare, 0)]
	s.unclaimed = s.unclaimed[len(others):]
	if len(others) == 0 {
		return
	}
	step := s.add(&step{Label: "Model call", Text: "with no reply in this conversation"})
	for _, i := range others {
		step.Cost.add(s.paid[i].Settlement)
	}
}

func (s *story) readMessage(message *model.Message) {
	text := message.Shown()
	note, isNote := strings.CutPrefix(text, "<blitz>")
	switch result := message.Result(); {
	case result != nil:
		if call := s.calls[result.ID]; call != nil {
			call.Result = result
		}
	case message.Role == model.Assistant:
		s.readReply(message)
	case isNote:
		s.add(&step{Label: "Note", Text: strings.Replace(note, "</blitz>", "", 1)})
	default:
		s.add(&step{Label: "User", Text: text})
	}
}

func (s *story) readReply(message *model.Message) {
	s.settleUp(1)
	turn := s.turn()
	turn.replies++
	turn.Status = unfinished // It may have been taken up again.
	turn.Outcome = transcript.Outcome{}
	turn.Answer = cmp.Or(message.Answer(), turn.Answer)
	step := s.add(&step{Number: turn.replies, Text: message.Shown()})
	for _, i := range s.unclaimed {
		s.paid[i].own = true
		step.Cost.add(s.paid[i].Settlement)
	}
	s.unclaimed = nil
	for _, made := range message.Calls() {
		step.Calls = append(step.Calls, s.newCall(made))
	}
}

func (s *story) newCall(made *model.Call) *call {
	c := &call{ID: made.ID, Name: made.Name, Shown: leastShown}
	s.calls[made.ID] = c
	var args map[string]json.RawMessage
	_ = json.Unmarshal(made.Args, &args) // They are always an object.
	values := map[string]string{}
	// The model's own order reads best: a path, the old text, the new.
	place := func(name string) int { return bytes.Index(made.Args, []byte(`"`+name+`"`)) }
	for _, name := range slices.SortedFunc(maps.Keys(args), func(a, b string) int { return place(a) - place(b) }) {
		var value string
		if json.Unmarshal(args[name], &value) != nil {
			value = string(args[name])
		}
		values[name] = value
		c.Args = append(c.Args, argument{name, value})
	}
	for _, name := range []string{"command", "pattern", "path", "url", "query", "agent", "name"} {
		c.Detail = cmp.Or(c.Detail, values[name])
	}
	if c.Detail == "" && len(c.Args) > 0 {
		c.Detail = c.Args[0].Value
	}
	return c
}
