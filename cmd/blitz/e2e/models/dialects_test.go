package models_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestEachServersCallDeltasRunTheSameCalls(t *testing.T) {
	// A and B stand for whole arguments, and A1, A2 for halves.
	expand := strings.NewReplacer("A1", `"arguments":"{\"path\":"`, "A2", `"arguments":"\"a.txt\"}"`, "A", `"arguments":"{\"path\":\"a.txt\"}"`,
		"B", `"arguments":"{\"path\":\"b.txt\"}"`, "N", `"name":"read_file"`, "F", `"function":`, "I", `"index":`)
	for name, deltas := range map[string]string{
		"arguments after the name":   `{I0,"id":"a",F{N}} {I0,F{A1}} {I0,F{A2}} {I1,"id":"b",F{N}} {I1,F{B}}`,
		"interleaved":                `{I0,"id":"a",F{N,A1}} {I1,"id":"b",F{N,B}} {I0,F{A2}}`,
		"no index":                   `{"id":"a",F{N,A1}} {F{A2}} {"id":"b",F{N,B}}`,
		"one index and no id":        `{I0,F{N,A1}} {I0,F{A2}} {I0,F{N,B}}`,
		"an id for each delta":       `{I0,"id":"a",F{N,A1}} {I0,"id":"x",F{A2}} {I1,"id":"b",F{N,B}}`,
		"a placeholder first":        `{I1,"id":"a",F{N,"arguments":"{}"}} {I1,F{A}} {I2,"id":"b",F{N,B}}`,
		"the whole again at the end": `{I0,"id":"a",F{N,A1}} {I0,F{A2}} {I0,"id":"a",F{N,A}} {I1,"id":"b",F{N,B}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var stream strings.Builder
			for delta := range strings.FieldsSeq(expand.Replace(deltas)) {
				stream.WriteString(`data: {"choices":[{"delta":{"tool_calls":[` + delta + "]}}]}\n\n")
			}
			server := fake.New(t, fake.Chat, fake.Reply{Raw: stream.String() + `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n"}, fake.Say("Done."))
			out := project(t, server).Exec("Read them.")
			out.Want(streamio.Success)
			blitztest.Equal(t, "calls", calls(out), []string{`read_file{"path":"a.txt"}`, `read_file{"path":"b.txt"}`})
			blitztest.Contains(t, server.Requests()[1].Newest(), "apple", "banana")
		})
	}
}

func TestAToolThatAnAPIWouldRefuseIsAdaptedOrDropped(t *testing.T) {
	tools := &streamio.Tools{Tools: []streamio.ToolSpec{
		{Name: "union", Schema: []byte(`{"type":"object","oneOf":[{"properties":{"ids":{"type":"array"}},"required":["ids"]},{"properties":{"any":true},"required":["any"]}]}`)},
		{Name: "odata", Schema: []byte(`{"type":"object","properties":{"$top":{"type":"integer"}}}`)},
	}}
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Use("union", `{}`), fake.Use("union", `{"ids":[7]}`), fake.Say("Done."))
		run := project(t, server).Drive("--allow", "mcp(driver:*)")
		run.Send(tools, &streamio.User{Text: "Look it up."})
		request := blitztest.Next[*streamio.ToolRequest](run)
		blitztest.Equal(t, "the first call to meet the original schema", string(request.Args), `{"ids":[7]}`)
		run.Send(&streamio.ToolResponse{ID: request.ID, Output: "Found."})
		out := run.Finish()
		out.Want(streamio.Success)
		blitztest.Equal(t, "union is offered", server.Requests()[0].Offers("union"), true)
		blitztest.Equal(t, "odata is offered", server.Requests()[0].Offers("odata"), api != fake.Anthropic)
		if dropped := notices(out, "tool_dropped"); api == fake.Anthropic {
			blitztest.Equal(t, "notices", len(dropped), 1)
			blitztest.Contains(t, strings.Join(dropped, ""), "odata", "$top")
		} else {
			blitztest.Equal(t, "notices", dropped, nil)
		}
	})
}
