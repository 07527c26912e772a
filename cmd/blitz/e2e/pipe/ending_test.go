//go:build unix

package pipe_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// slowPatch returns a run whose turns cannot end until the test has read their
// patch, which is larger than a pipe holds. hold waits until one is that far.
func slowPatch(t *testing.T) (live *bt.Live, hold func() (release func())) {
	p := project(t, bt.Call("write_file", bt.Args{"path": "big.txt", "content": strings.Repeat("line\n", 50_000)}), bt.Say("One."), bt.Say("Two."))
	fifo := filepath.Join(p.Home, "patch")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	return p.Drive("--permission-mode", "accept-edits", "--patch", fifo), func() func() {
		patch, err := os.Open(fifo)
		if err != nil {
			t.Fatal(err)
		}
		// The next turn gets a pipe of its own, or a slow reader would take its patch too.
		if err := errors.Join(os.Remove(fifo), syscall.Mkfifo(fifo, 0o600)); err != nil {
			t.Fatal(err)
		}
		return func() {
			_, _ = io.Copy(io.Discard, patch)
			_ = patch.Close()
		}
	}
}

// heard waits until the run has read all that was sent.
func heard(live *bt.Live) {
	live.Send(&streamio.Answer{ID: "none", Answer: []string{"yes"}})
	bt.Next[*streamio.Error](live)
}

func TestAnInterruptBeforeAResultSparesTheNextPrompt(t *testing.T) {
	live, hold := slowPatch(t)
	live.Send(user("One."), user("Two."))
	release := hold()
	live.Send(&streamio.Interrupt{})
	heard(live)
	release()
	bt.Next[*streamio.Result](live)
	hold()()
	live.Finish().Want(streamio.Success, streamio.Success)
}

func TestASignalAfterTheLastAnswerAddsNoResult(t *testing.T) {
	live, hold := slowPatch(t)
	live.Send(user("One."))
	live.CloseInput()
	release := hold()
	live.Signal(syscall.SIGTERM)
	release()
	live.Wait().WantCode(0).Want(streamio.Success)
}

func TestSteeringThatCannotJoinCostsTheTurnNoStep(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	asked := make(chan struct{}, 8)
	answer := make(chan struct{})
	server := modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply {
		asked <- struct{}{}
		<-answer
		return modeltest.Reply{Text: "7"}
	})
	p.Env = append(p.Env, server.Env()...)
	live := p.Drive("--model", server.Model())
	live.Send(user("Count."))
	<-asked
	live.Send(
		&streamio.User{Text: "As a number.", Steer: true, JSONSchema: []byte(`{"type":"number"}`)},
		&streamio.User{Text: "Cheaply.", Steer: true, Limits: streamio.Limits{MaxCostUSD: 1e-9}},
		&streamio.User{Text: "Look.", Steer: true, Images: []streamio.Image{{Path: "missing.png"}}},
	)
	heard(live)
	close(answer)
	out := live.Finish()
	out.Want(streamio.Success, streamio.Success, streamio.MaxCost, streamio.UsageError)
	results := bt.All[*streamio.Result](out)
	bt.Equal(t, "steps of the first turn", results[0].Usage.ModelCalls, 1)
	bt.Equal(t, "value", string(results[1].StructuredResult), "7")
}
