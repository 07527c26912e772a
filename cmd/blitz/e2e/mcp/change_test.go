//go:build unix

package mcp_test

import (
	"maps"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAServerHasTheWorkspaceAsItsRootUnlessItWasGivenAFolder(t *testing.T) {
	for name, c := range map[string]struct {
		more   object
		rooted bool
	}{
		"by default":    {object{}, true},
		"with a folder": {object{"args": []string{"--dir=./data"}}, false},
		"if it is told": {object{"args": []string{"./data"}, "roots": "workspace"}, true},
		"with none":     {object{"roots": "none"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Write("data/a.txt", "")
			server := w.server("rooted")
			maps.Copy(server, c.more)
			w.Script(use("roots"), bt.Say("Done."))
			roots := w.Exec(flags(server, "Go.")...).ToolOutputs()[0]
			if c.rooted {
				bt.Contains(t, roots, `"uri":"file://`+w.Dir+`"`)
			} else {
				bt.Lacks(t, roots, "file:")
			}
		})
	}
}

func TestTheMCPCommandChangesTheServersOfARunningSession(t *testing.T) {
	w := newWorld(t)
	w.Script(use("echo"), bt.Say("One.").After("echo got"), use("echo"), bt.Say("Two.").After("turned it off"), use("echo"), bt.Say("Three.").After("echo got"))
	live := w.Drive()
	command := func(args string) {
		t.Helper()
		live.Send(&streamio.Command{Name: "mcp", Args: []string{args}, Now: true})
		if result := bt.Next[*streamio.CommandResult](live); result.IsError {
			t.Fatal(result.Text)
		}
	}
	turn := func(beforeApproval func()) {
		live.Send(&streamio.User{Text: "Go."})
		request := bt.Next[*streamio.ApprovalRequest](live)
		beforeApproval()
		live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
		bt.Next[*streamio.Result](live)
	}
	command("set " + file(object{"db": w.server("plain")}))
	turn(func() { command("set " + file(object{"db": w.server("plain")})) })
	turn(func() { command("disable db") })
	command("enable db")
	turn(func() {})
	live.Finish().Want(streamio.Success, streamio.Success, streamio.Success)
	w.wantLogged("start", 2)
	w.wantLogged("call echo", 2)
}

func TestTheToolsOfADefinitionRestrictTheServer(t *testing.T) {
	w := newWorld(t)
	w.Script(use("echo"), bt.Say("Done."), bt.Say("Done."))
	server := w.server("plain")
	for refusal, tools := range map[string]any{
		"no tool named":          []string{"other"},
		"deny rule mcp(db:echo)": []object{{"name": "echo", "permission_policy": "always_deny"}},
	} {
		server["tools"] = tools
		bt.Contains(t, w.Exec(flags(server, "Go.")...).ToolOutputs()[0], refusal)
	}
	w.wantLogged("call echo", 0)
	server["tools"] = []object{{"name": "echo", "permission_policy": "never"}}
	bt.Contains(t, w.Exec(flags(server, "Go.")...).Want(streamio.UsageError).Error, "always_deny")
	server["tools"] = []string{"*"}
	bt.Contains(t, w.Exec(flags(server, "Go.")...).ToolOutputs()[0], "echo got")
}
