package dialects_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const policy = "permission_mode = 'dont-ask'\npolicy = { providers = ['script'], allow_mcp = false }\npermissions.deny = ['write(a.txt)']\n"

func TestAClaudeClientCannotLoosenThePolicy(t *testing.T) {
	p := bt.New(t, nil)
	p.Policy(policy)
	p.Script(bt.Write("a.txt", "x"), bt.Say("Done."), bt.Say("Done."))
	c := client(t, p, "--setting-sources=", "--permission-mode=default", "--allowedTools=Write")
	want(t, c.control(object{"subtype": "set_permission_mode", "mode": "bypassPermissions"}), "response.subtype=error", "response.error~is not allowed")
	want(t, c.control(object{"subtype": "set_model", "model": "ollama/big"}), "response.subtype=error", "response.error~is not allowed")
	want(t, c.control(object{"subtype": "apply_flag_settings", "settings": object{"model": "ollama/big"}}), "response.subtype=error", "response.error~is not allowed")
	servers := object{"own": object{"command": "touch", "args": []string{p.Path("served")}}}
	bt.Contains(t, c.control(object{"subtype": "mcp_set_servers", "servers": servers}).text("response"), "policy.allow_mcp = false")
	c.control(object{"subtype": "mcp_reconnect", "serverName": "own"})
	c.say("Write.")
	c.next("type=result")
	bt.Contains(t, c.Stdout(), `"permissionMode":"dontAsk"`, "deny rule write(a.txt)")
	bt.Equal(t, "the files exist", p.Exists("a.txt") || p.Exists("served"), false)
}

func TestAnEditorCannotLoosenThePolicy(t *testing.T) {
	p := bt.New(t, nil)
	p.Policy(policy)
	p.Script(bt.Write("a.txt", "x"), bt.Say("Done."), bt.Say("Done."))
	e := connect(t, p, object{}, "--allow=write(*)").open(p, object{"name": "own", "command": "touch", "args": []string{p.Path("served")}, "env": []object{}})
	want(t, e.call("session/set_mode", object{"sessionId": e.session, "modeId": "accept-edits"}), "error.message~is not allowed")
	e.prompt("Write.")()
	bt.Equal(t, "the files exist", p.Exists("a.txt") || p.Exists("served"), false)
}
