package loop

import (
	"errors"
	"hash/maphash"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// A cycle of up to longestCycle steps is pointed out in its third round,
	// and ends the turn in its fifth.
	longestCycle           = 3
	warnRounds, stopRounds = 3, 5
	// maxCutReplies in a row end the turn.
	maxCutReplies = 3
)

// progress notices a model that gets nowhere. Its methods return what to tell
// the model, or the error that ends the turn.
type progress struct {
	// recent holds a hash of each recent step's calls and their results, and
	// echoes[n] how many steps in a row have equalled the one n+1 before.
	recent       [longestCycle]uint64
	echoes       [longestCycle]int
	hash         maphash.Hash
	empties, cut int
	// deferred and doom came from a reply whose calls had to be answered first.
	deferred string
	doom     error
}

func (p *progress) afterCalls(calls []*model.Call, outputs map[string]string) (advice string, err error) {
	if len(calls) == 0 {
		return "", nil
	}
	hash := &p.hash
	hash.Reset()
	for _, call := range calls {
		_, _ = hash.Write(call.Args)
		_, _ = hash.WriteString(call.Name + call.Malformed + "\x00")
		_, _ = hash.WriteString(outputs[call.ID])
	}
	advice, err = p.deferred, p.doom
	for i := range longestCycle {
		if p.echoes[i]++; p.recent[i] != hash.Sum64() {
			p.echoes[i] = 0
		}
		switch length := i + 1; p.echoes[i] {
		case length * (warnRounds - 1):
			// One call repeated is a longer cycle too, and has been pointed out.
			if i == 0 || p.echoes[0] == 0 {
				advice = "You keep repeating the same call and getting the same result. Try something else, or answer with what stands in your way."
			}
		case length * (stopRounds - 1):
			err = streamio.Fail(streamio.Stuck, "the agent kept repeating %s with the same result, even after it was told; reword the prompt, or try another model", calls[0].Name)
		}
	}
	copy(p.recent[1:], p.recent[:])
	p.recent[0] = hash.Sum64()
	return advice, err
}

func (p *progress) afterReply(empty, cut bool) (advice string, err error) {
	if p.cut++; !cut {
		p.cut = 0
	}
	if p.empties++; !empty || cut {
		p.empties = 0
	}
	switch {
	case p.cut == maxCutReplies:
		return "", errors.New("the model's replies keep passing its output limit; ask for less at once, or lower --effort")
	case cut:
		return "Your reply was cut off at the output limit, and an unfinished call was not run. Work in smaller pieces, or give a shorter, whole answer.", nil
	case p.empties > 1:
		return "", streamio.Fail(streamio.Stuck, "the model keeps sending empty replies; try another model")
	case empty:
		return "Your reply was empty. Go on with the task, or give your answer.", nil
	}
	return "", nil
}
