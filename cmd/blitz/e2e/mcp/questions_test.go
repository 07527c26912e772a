//go:build unix

package mcp_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func answer(live *bt.Live, first int, texts ...string) {
	for i, text := range texts {
		live.Send(&streamio.Answer{ID: fmt.Sprint("question-", first+i), Answer: streamio.Strings{text}})
	}
}

func TestAServersFormIsAskedAsQuestions(t *testing.T) {
	for _, protocol := range []string{"plain", "newest"} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.Script(use("deploy"), use("deploy").After(`accept {"copies":3,"dry":true,"region":"eu"}`),
				use("deploy").After(`accept {"copies":2,"region":"us"}`), bt.Say("Done.").After("decline"))
			live := w.Drive(flags(w.server(protocol))...)
			live.Send(&streamio.User{Text: "Go."})
			answer(live, 1, "europe", "9", "Yes", "3", "us", "", "", "decline", "", "")
			out := live.Finish()
			out.Want(streamio.Success)
			questions := bt.All[*streamio.Question](out)
			bt.Contains(t, questions[0].Question, "The MCP server db asks: Where to?", "region")
			bt.Contains(t, questions[3].Question, "copies", "did not fit")
			if !slices.Equal(questions[0].Options, []string{"Europe", "America"}) {
				t.Errorf("the options are %q", questions[0].Options)
			}
		})
	}
}

func TestAFormIsDeclinedWhenNobodyCanAnswer(t *testing.T) {
	w := newWorld(t)
	w.Script(use("deploy"), bt.Say("Done.").After("nobody is there to answer"))
	out := w.Exec(flags(w.server("plain"), "--pause-for-approval", "Go.")...)
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[0], "decline")
}

func TestACallCutWhileItAskedIsNotRunAgainOnResume(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.Script(use("deploy"))
			live := w.Drive(flags(w.server("plain"), "--pause-for-approval")...)
			live.Send(&streamio.User{Text: "Go."})
			bt.Next[*streamio.Question](live)
			live.Signal(signal)
			live.Wait()

			w.Script(bt.Say("Done."))
			out := w.Exec(flags(w.server("plain", "FAKE_LOG", w.Path("resumed.log")), "--continue")...)
			out.Want(streamio.Success)
			bt.Lacks(t, w.Read("resumed.log")+out.Stdout, "call deploy", `"type":"question"`)
		})
	}
}
