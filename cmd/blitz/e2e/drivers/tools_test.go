// Package drivers_test checks what programs that drive Blitz rely on.
package drivers_test

import (
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func declare(name, schema string) *streamio.Tools {
	return &streamio.Tools{Tools: []streamio.ToolSpec{{Name: name, Schema: []byte(schema)}}}
}

const deploySchema = `{"type":"object","properties":{"to":{"type":"string"}},"required":["to"]}`

func TestADriversToolPassesTheGateBeforeTheDriverHearsOfIt(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-value-0123456789"
	p := blitztest.New(t, nil)
	p.Setenv("DEPLOY_TOKEN", secret)
	p.Script(
		blitztest.Call("deploy", nil),
		blitztest.Call("deploy", blitztest.Args{"to": "production"}).After("do not fit"),
		blitztest.Call("deploy", blitztest.Args{"to": "production"}).After("Denied"),
		blitztest.Say("Done.").After("[masked:DEPLOY_TOKEN]"))
	live := p.Drive()
	live.Send(declare("deploy", deploySchema), &streamio.User{Text: "Ship it."},
		&streamio.Approval{ID: "approval-1", Decision: streamio.Deny},
		&streamio.Approval{ID: "approval-2", Decision: streamio.Once, Args: []byte(`{"to":"staging"}`)})
	request := blitztest.Next[*streamio.ToolRequest](live)
	if request.ID != "tool-1" || request.CallID != "call-3" || string(request.Args) != `{"to":"staging"}` {
		t.Errorf("got %+v", request)
	}
	live.Send(&streamio.ToolResponse{ID: request.ID, Output: "used " + secret})
	out := live.Finish()
	out.Want(streamio.Success)
	blitztest.Lacks(t, out.Stdout, secret)
}

func TestADriversToolIsNotAskedForTwice(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Call("deploy", blitztest.Args{"to": "x"}), blitztest.Say("Gave up.").After("nobody is there"))
	live := p.Drive("--allow", "mcp(driver:deploy)", "--pause-for-approval")
	live.Send(declare("deploy", deploySchema), &streamio.User{Text: "Ship it."})
	out := live.Finish()
	out.Want(streamio.Success)
	if closed := blitztest.One[*streamio.RequestClosed](out); closed.ID != "tool-1" || closed.Reason != "end_of_input" {
		t.Errorf("got %+v", closed)
	}
}

func TestABadDeclarationIsReportedAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Call("other", nil), blitztest.Say("Done.").After("deploy"))
	twice := declare("a", deploySchema)
	twice.Tools = append(twice.Tools, twice.Tools...)
	live := p.Drive()
	live.Send(declare("deploy", deploySchema), declare("read_file", deploySchema), declare("a b", deploySchema), declare("a", `{"type":"string"}`),
		declare("a", `{"type":"object","properties":{"x":{"$ref":"file:///etc/passwd"}}}`), twice, &streamio.User{Text: "Go."})
	out := live.Finish().WantCode(2)
	out.Want(streamio.Success)
	if errors := blitztest.All[*streamio.Error](out); len(errors) != 5 || errors[4].Line != 6 {
		t.Errorf("got %s", out)
	}
}

func TestCallsThatRunTogetherAreAnnouncedInOrder(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a.txt": "a\n"})
	var reply blitztest.Reply
	for range 30 {
		reply.Calls = append(reply.Calls, blitztest.ToolCall{Name: "read_file", Args: blitztest.Args{"path": "a.txt"}})
	}
	p.Script(reply, blitztest.Say("Done."))
	for i, call := range blitztest.All[*streamio.ToolCall](p.Exec("Read.").WantCode(0)) {
		if want := fmt.Sprint("call-", i+1); call.ID != want {
			t.Fatalf("got %s, want %s", call.ID, want)
		}
	}
}
