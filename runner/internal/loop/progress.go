package loop

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// A cycle of up to longestCycle steps is pointed out in its third round,
	// and ends the turn in its fifth.
	longestCycle = 3
	warnRounds   = 3
	stopRounds   = 5
)

// A flaw is what keeps a reply from being taken as it is.
type flaw struct {
	// advice is what the model is told.
	advice string
	// The turn ends with failure when limit replies in a row have the flaw.
	limit   int
	failure error
}

var (
	cutReply = &flaw{
		advice:  "Your reply was cut off at the output limit, and an unfinished call was not run. Work in smaller pieces, or give a shorter, whole answer.",
		limit:   3,
		failure: errors.New("the model's replies keep passing its output limit; ask for less at once, or lower --effort"),
	}
	emptyReply = &flaw{
		advice:  "Your reply was empty. Go on with the task, or give your answer.",
		limit:   2,
		failure: streamio.Fail(streamio.Stuck, "the model keeps sending empty replies; try another model"),
	}
	thoughtOnly = &flaw{
		advice:  "Your reply had neither a call nor an answer. Go on with the task, or give your final answer.",
		limit:   4,
		failure: streamio.Fail(streamio.Stuck, "the model keeps sending thoughts with neither a call nor an answer; try another model"),
	}
	unreadableCall = &flaw{
		advice:  "The server could not read your tool call, so nothing ran. Make it again, with an offered tool's name and its arguments as one JSON object.",
		limit:   4,
		failure: streamio.Fail(streamio.Stuck, "the model keeps writing calls that its server cannot read; try another model"),
	}
	callAsText = &flaw{
		advice:  "You wrote a tool call as text, so nothing ran. Make it as a real tool call.",
		limit:   3,
		failure: streamio.Fail(streamio.Stuck, "the model keeps writing its calls as text; turn on the server's tool-call parser for this model, or try another model"),
	}
)

// progress notices a model that gets nowhere. Its methods return what to tell
// the model, or the error that ends the turn.
type progress struct {
	// recent holds a hash of each recent step's calls and their results, and
	// echoes[n] how many steps in a row have equalled the one n+1 before.
	recent [longestCycle]uint64
	echoes [longestCycle]int
	hash   maphash.Hash
	// flaws counts the replies with each flaw since the last sound one.
	flaws map[*flaw]int
	// deferredAdvice and deferredErr came from a reply whose calls had to be answered first.
	deferredAdvice string
	deferredErr    error
}

func (p *progress) afterCalls(calls []*model.Call, outcomes map[string]gate.Outcome) (advice string, err error) {
	if len(calls) == 0 {
		return "", nil
	}
	advice = p.deferredAdvice
	err = p.deferredErr
	// Waiting for a quiet build looks the same each time, and is no cycle.
	if !slices.ContainsFunc(calls, func(call *model.Call) bool { return !outcomes[call.ID].Waiting }) {
		return advice, err
	}
	p.hash.Reset()
	for _, call := range calls {
		_, _ = p.hash.Write(call.Args)
		_, _ = p.hash.WriteString(call.Name + call.Malformed + "\x00")
		_, _ = p.hash.WriteString(outcomes[call.ID].Output)
	}
	step := p.hash.Sum64()
	for i := range longestCycle {
		p.echoes[i]++
		if p.recent[i] != step {
			p.echoes[i] = 0
		}
		switch length := i + 1; p.echoes[i] {
		case length * (warnRounds - 1):
			// One call repeated is a longer cycle too, and has been pointed out.
			if i == 0 || p.echoes[0] == 0 {
				advice = "You keep repeating the same call and getting the same result. Try something else, or call give_up with what stands in your way."
			}
		case length * (stopRounds - 1):
			err = streamio.Fail(streamio.Stuck, "the agent kept repeating %s with the same result, even after it was told; reword the prompt, or try another model", calls[0].Name)
		}
	}
	copy(p.recent[1:], p.recent[:])
	p.recent[0] = step
	return advice, err
}

// afterReply takes the flaw of the latest reply, which is nil for a sound one.
func (p *progress) afterReply(found *flaw) (advice string, err error) {
	if found == nil {
		p.flaws = nil
		return "", nil
	}
	if p.flaws == nil {
		p.flaws = map[*flaw]int{}
	}
	p.flaws[found]++
	if p.flaws[found] >= found.limit {
		return "", found.failure
	}
	return found.advice, nil
}
