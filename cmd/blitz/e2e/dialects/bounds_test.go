package dialects_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestClaudeAnswersWhatAFullQueueDrops(t *testing.T) {
	p := bt.New(t, nil)
	p.Script(bt.Write("a.txt", "x"))
	c := client(t, p)
	c.say("Write.")
	c.next("request.subtype=can_use_tool")
	c.Write(strings.Repeat(`{"type":"user","message":{"content":"Next."}}`+"\n", streamio.MaxWaiting))
	c.send(object{"type": "user", "uuid": "last", "message": object{"content": "One too many."}})
	want(t, c.next("type=result"), "is_error=true", "user_message_uuids.0=last", "errors.0~line 10002: it was dropped")
	want(t, c.control(object{"subtype": "mcp_status"}), "response.subtype=error", "response.error~send it again")
}

func TestAFloodOfNotificationsDoesNotEndAnEditorsConnection(t *testing.T) {
	p := bt.New(t, nil)
	p.Script(bt.Write("a.txt", "x"), bt.Say("Done."))
	e := edit(t, p)
	done := e.prompt("Write.")
	asked := e.asked()
	e.Write(strings.Repeat(`{"jsonrpc":"2.0","method":"document/didFocus","params":{}}`+"\n", 5000))
	e.Write(strings.Repeat(`{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"other"}}`+"\n", 5000))
	e.choose(asked, "once")
	want(t, done(), "result.stopReason=end_turn")
}
