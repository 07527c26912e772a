package pipe_test

import (
	"fmt"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAPromptThatCannotBeReadGetsAResultWithItsID(t *testing.T) {
	lines := []string{
		`{"type":"user","id":"0","text":"a","limits":{"max_cost_usd":NaN}}`,
		`{"text":"\"id\": \"no\", {", "limits": {"id": "no",}, "id" : "1", "type" : "user"}`,
		`{"type":"user","id":"2","text":"cut`,
		`{"type":"user","id":3,"text":"a"}`,
		strings.Join(strings.Split(`{"type":"user","id":"4","text":"UTF-16"}`, ""), "\x00"),
		`{"type":"user","text":"` + strings.Repeat("x", streamio.MaxLine+1<<16) + `","id":"5"}`,
	}
	out := project(t, bt.Say("Unused.")).Pipe(strings.Join(lines, "\n"), "exec", "--input-format", "stream-json")
	results := bt.All[*streamio.Result](out.WantCode(2))
	bt.Equal(t, "results", len(results), len(lines))
	for i, result := range results {
		bt.Equal(t, result.Error, []any{result.ID, result.Status}, []any{fmt.Sprint(i), streamio.UsageError})
	}
}

func TestASessionGoesOnFromTheEntryOfALine(t *testing.T) {
	p := project(t, bt.Write("new.txt", "one\n"), bt.Say("First."), bt.Say("Second."))
	out := drive(t, p, []streamio.Input{user("One."), user("Two.")}, "--include-details", "--permission-mode", "accept-edits")
	bt.Contains(t, bt.One[*streamio.ToolResult](out).Diff, "+one")
	first := bt.All[*streamio.Prompt](out)[0]

	p.Script(bt.Say("Instead."))
	at := fmt.Sprint(bt.All[*streamio.Text](out)[0].Entry)
	rewind := &streamio.Command{Name: "rewind", Args: []string{fmt.Sprintf("@%d code", first.Entry)}}
	out = drive(t, p, []streamio.Input{user("Three."), &streamio.Command{Name: "rewind"}, rewind}, "--continue", "--resume-at", at)
	bt.Equal(t, "prompts", bt.All[*streamio.CommandResult](out)[0].Text, "1. One.\n2. Three.")
	bt.Equal(t, "new.txt exists", p.Exists("new.txt"), false)
	bt.Contains(t, p.Exec("--continue", "--resume-at", "9999", "Go.").Want(streamio.UsageError).Error, "no entry")
}

func TestThoughtsAreMaskedAndComeBeforeTheirText(t *testing.T) {
	const secret = "s3cr3t-value-0123456789"
	for _, api := range modeltest.APIs() {
		t.Run(string(api), func(t *testing.T) {
			p := project(t)
			server := modeltest.New(t, api, modeltest.Reply{Reasoning: "It is " + secret, Text: "Done.", DeltaBytes: 4})
			p.Env = append(p.Env.With("DEPLOY_TOKEN", secret), server.Env()...)
			out := p.Exec("--model", server.Model(), "--include-details", "--thought-summaries", "--include-partial-messages", "Go.")
			thought := bt.One[*streamio.Thought](out)
			bt.Equal(t, "thought", thought.Text, "It is [masked:DEPLOY_TOKEN]")
			bt.Equal(t, "the thought is first", thought.Seq < bt.All[*streamio.Text](out)[0].Seq, true)
		})
	}
}
