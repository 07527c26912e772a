//go:build unix

package pipe_test

import (
	"slices"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func question(text string) bt.Reply { return bt.Call("ask_user_question", bt.Args{"question": text}) }

func TestAQuestionWaitsForItsAnswer(t *testing.T) {
	p := project(t,
		bt.Call("ask_user_question", bt.Args{"question": "Which?", "options": []string{"red", "green", "blue"}, "multi_select": true}),
		question("Why?").After("blue"), bt.Say("Thanks.").After("for contrast"))
	live := p.Drive()
	live.Send(user("Paint it."))
	first := bt.Next[*streamio.Question](live)
	bt.Equal(t, "question", []any{first.ID, first.Question, first.Options, first.MultiSelect},
		[]any{"question-1", "Which?", []string{"red", "green", "blue"}, true})
	live.Write(`{"type":"answer","id":"question-1","answer":["red","blue"]}` + "\n")

	bt.Equal(t, "id", bt.Next[*streamio.Question](live).ID, "question-2")
	live.Write(`{"type":"answer","id":"question-2","answer":"for contrast"}` + "\n")
	live.Finish().Want(streamio.Success)
}

func TestQuestionsAreOfferedOnlyWhenSomeoneCanAnswer(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	offered := func(out *bt.Output) bool {
		return slices.Contains(bt.One[*streamio.Session](out).Tools, "ask_user_question")
	}
	bt.Equal(t, "on a pipe", offered(drive(t, p, nil)), true)
	bt.Equal(t, "for one prompt", offered(p.Exec("Say hello.")), false)
}

func TestAtTheEndOfInputTheAgentGoesOnWithoutAnAnswer(t *testing.T) {
	live := project(t, question("Which?"), bt.Say("I chose.")).Drive()
	live.Send(user("Paint it."))
	bt.Next[*streamio.Question](live)
	out := live.Finish()
	bt.Equal(t, "reason", bt.One[*streamio.RequestClosed](out).Reason, "end_of_input")
	bt.Equal(t, "answer", out.Want(streamio.Success).Result, "I chose.")
}

func TestWaitingForAnAnswerIsNotCountedAgainstATurn(t *testing.T) {
	const limit = 5 * time.Second // Ample for the work itself, on a busy machine too.
	live := project(t, question("Which?"), bt.Say("Thanks.")).Drive()
	live.Send(&streamio.User{Text: "Paint it.", Limits: streamio.Limits{Timeout: streamio.Duration(limit)}})
	asked := bt.Next[*streamio.Question](live)
	time.Sleep(limit)
	live.Send(&streamio.Answer{ID: asked.ID, Answer: streamio.Strings{"red"}})
	live.Finish().Want(streamio.Success)
}
