package claude

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/blitz-runner/blitz/streamio"
)

type queue chan streamio.Input

func (q queue) Send(input streamio.Input) { q <- input }
func (q queue) CloseInput()               { close(q) }

// Each line that is written is JSON, each prompt gets one result, and each
// control request one response.
func FuzzLines(f *testing.F) {
	f.Add(`{"type":"control_request","request_id":"0","request":{"subtype":"initialize","jsonSchema":{"type":"object"},"hooks":{"Stop":[{"hookCallbackIds":["h"],"timeout":1}]}}}` + "\n" +
		`{"type":"user","uuid":"u","message":{"content":[{"type":"text","text":"Go."}]}}` + "\n" +
		`{"type":"control_request","request_id":"1","request":{"subtype":"set_model","model":"m"}}`)
	f.Add(`{"type":"user"}` + "\n" + `{"type":"control_request","request_id":"2","request":{"subtype":"mcp_status"}}` + "\n" + `{"type":"control_response","response":{"request_id":"x"}}`)
	f.Add(`{"uuid":7,"type":"user","message":{"content":"Go."}}` + "\n" + `{"type":"control_request","request_id":"3","request":{"subtype":"interrupt"},"uuid":7}`)
	f.Add(`{"type":"control_request","request":{"subtype":"initialize"}}`)
	f.Fuzz(func(t *testing.T, lines string) {
		var out bytes.Buffer
		if !converse(t, lines, &out) {
			return
		}
		owed := map[string]int{}
		for reader := streamio.NewReader(strings.NewReader(lines)); ; {
			text, err := reader.Line()
			if err != nil {
				break
			}
			var line struct{ Type string }
			if json.Unmarshal(text, &line) != nil {
				owed = nil // Whether such a line meant to be a prompt is anyone's guess.
				break
			}
			owed[line.Type]++
		}
		for text := range bytes.Lines(out.Bytes()) {
			var line struct{ Type string }
			if err := json.Unmarshal(text, &line); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			if owed != nil {
				owed[map[string]string{"result": "user", "control_response": "control_request"}[line.Type]]--
			}
		}
		if owed["user"] != 0 || owed["control_request"] != 0 {
			t.Errorf("%d results and %d responses are missing:\n%s", owed["user"], owed["control_request"], &out)
		}
	})
}

// converse plays a session that serves all at once. It reports whether the greeting was accepted.
func converse(t *testing.T, lines string, out *bytes.Buffer) (began bool) {
	synctest.Test(t, func(t *testing.T) {
		launch, err := ParseFlags(strings.Fields("--input-format stream-json --output-format stream-json --replay-user-messages"))
		if err != nil {
			t.Fatal(err)
		}
		c := NewConn(launch, strings.NewReader(lines), out)
		session := make(queue, 8)
		if began = c.Greet(t.Context()) == nil; !began {
			for range c.lines {
			}
			return
		}
		c.Send(&streamio.Session{SessionID: "s"})
		c.Attach(session, nil)
		for input := range session {
			switch input := input.(type) {
			case *streamio.User:
				c.Send(&streamio.Result{ID: input.ID})
			case *streamio.Command:
				c.Send(&streamio.CommandResult{ID: input.ID, Name: input.Name})
			case *streamio.LineError:
				c.Send(&streamio.Error{Code: input.Code, Message: input.Message})
			}
		}
	})
	return began
}
