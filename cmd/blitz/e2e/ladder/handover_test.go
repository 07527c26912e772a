package ladder_test

import (
	"bytes"
	"math"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheNextModelHearsWhatTheHooksSaidAtTheStart(t *testing.T) {
	w := newWorld(t, []modeltest.Reply{giveUp()}, []modeltest.Reply{say("Done.")})
	w.Settings("[[hooks.session_start]]\ncommand = 'echo the schema is frozen'")
	w.Exec(climbing("Find the answer.")...).Want(streamio.Success)
	bt.Contains(t, string(w.asked(strong)[0].Body), "the schema is frozen")
}

func TestARungPaysForTheSubAgentThatItLeftRunning(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	working := make(chan struct{})
	server := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		switch {
		case "anthropic/"+r.Model == strong:
			return say("Done.")
		case bytes.Contains(r.Body, []byte("Another agent has handed you")):
			close(working)
			return modeltest.Reply{Text: "I am still looking.", Fault: modeltest.Stall}
		case !bytes.Contains(r.Body, []byte("Look around.")):
			return modeltest.Use("invoke_agent", bt.Args{"agent": "explorer", "prompt": "Look around.", "background": true})
		}
		<-working
		return giveUp()
	})
	p.Env = append(p.Env, server.Env()...)
	result := p.Exec(climbing("--model", cheap, "Find the answer.")...).Want(streamio.Success)
	if sum := *result.Rungs[0].CostUSD + *result.Rungs[1].CostUSD; math.Abs(sum-*result.CostUSD) > 1e-9 {
		t.Errorf("the rungs cost %v, and the turn %v", sum, *result.CostUSD)
	}
}
