//go:build unix

package hooks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAHookBlocksACallAndTheTurnGoesOn(t *testing.T) {
	for name, hook := range map[string]string{
		"exit 2":           on("pre_tool", "echo not today >&2; exit 2"),
		"block":            replying("pre_tool", `{"decision":"block","reason":"not today"}`),
		"after other text": on("pre_tool", `echo checking; echo '{"decision":"Deny","reason":"not today"}'`),
		"another agent's":  replying("pre_tool", `{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"not today"}}`),
		"after an allow":   replying("pre_tool", `{"decision":"allow"}`) + on("pre_tool", "echo not today >&2; exit 2"),
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, hook, blitztest.Write("b.txt", "x"), say("Stopped.").After("not today"))
			result := p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success)
			same(t, p.Exists("b.txt"), false)
			contains(t, result.Denials[0].Reason, "pre_tool hook at", ".env.toml:")
		})
	}
}

func TestAPromptHookBlocksBeforeAnySpend(t *testing.T) {
	p := project(t, on("prompt_submit", "grep -qv 'password' || { echo 'no secrets' >&2; exit 2; }"), say("Hello."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "My password is in the file."}, &streamio.User{Text: "Say hello."})
	out := live.Finish().WantCode(4)
	out.Want(streamio.Blocked, streamio.Success)
	blocked := blitztest.All[*streamio.Result](out)[0]
	contains(t, blocked.Error, "no secrets")
	same(t, blocked.Usage.ModelCalls, 0)
}

func TestASteeringPromptPassesTheHooksToo(t *testing.T) {
	p := project(t, on("prompt_submit", "! grep -q password || exit 2"), shell("touch b.txt"), say("Done."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Go on."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	live.Send(&streamio.User{Text: "The password is x.", Steer: true}, &streamio.Approval{ID: request.ID, Decision: streamio.Once})
	live.Finish().Want(streamio.Success, streamio.Blocked)
}

func TestHooksGiveContextToTheAgentAndMessagesToTheUser(t *testing.T) {
	for name, c := range map[string]struct{ hook, first, second string }{
		"session_start": {on("session_start", "echo sprint 12"), "sprint 12", ""},
		"prompt_submit": {on("prompt_submit", `echo '{"ticket": 12}'`), `{"ticket": 12}`, ""},
		"pre_tool":      {replying("pre_tool", `{"additional_context":"it is generated"}`), "", "it is generated"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, c.hook+replying("stop", `{"system_message":"for your eyes"}`), read("a.txt").After(c.first), say("Done.").After(c.second))
			out := p.Exec("Go on.")
			out.Want(streamio.Success)
			contains(t, out.Notices(), "hook: for your eyes")
		})
	}
}

func TestAnAllowSkipsOnlyTheModesQuestion(t *testing.T) {
	allow := replying("pre_tool", `{"decision":"allow"}`)
	for name, c := range map[string]struct {
		settings string
		flags    []string
		call     blitztest.Reply
		runs     bool
	}{
		"default mode":     {allow, nil, shell("touch b.txt"), true},
		"dont-ask mode":    {allow, []string{"--permission-mode", "dont-ask"}, shell("touch b.txt"), true},
		"plan mode":        {allow, []string{"--plan"}, shell("touch b.txt"), false},
		"a deny rule":      {allow, []string{"--deny", "shell(touch *)"}, shell("touch b.txt"), false},
		"an ask rule":      {allow + "[permissions]\nask = ['shell(touch *)']", nil, shell("touch b.txt"), false},
		"a protected path": {allow, nil, blitztest.Write(".blitz/settings.toml", "#"), false},
		"beyond its if":    {allow + "if = 'shell(mkdir *)'", nil, shell("mkdir d && touch b.txt"), false},
		"another's ask":    {allow + replying("pre_tool", `{"decision":"ask"}`), []string{"--allow", "shell(*)"}, shell("touch b.txt"), false},
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, c.settings, c.call, say("Done."))
			result := blitztest.One[*streamio.Result](p.Exec(append(c.flags, "Go on.")...))
			same(t, p.Exists("b.txt") || p.Exists(".blitz/settings.toml"), c.runs)
			same(t, len(result.Denials) == 0, c.runs)
		})
	}
}

func TestADeniedCallNeverReachesAHook(t *testing.T) {
	p := project(t, on("pre_tool", record)+on("post_tool_failure", record), shell("touch b.txt"), say("Done."))
	p.Exec("--deny", "shell(touch *)", "Go on.").Want(streamio.Success)
	same(t, p.Exists(p.Home+"/events"), false)
}

func TestChangedArgumentsStartAgainAtTheTop(t *testing.T) {
	rewrite := replying("pre_tool", `{"updated_args":{"path":"b.txt","content":"changed"}}`)
	t.Run("they run", func(t *testing.T) {
		p := project(t, on("pre_tool", record)+rewrite, blitztest.Write("c.txt", "x"), say("Done.").After("A hook changed the arguments"))
		p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success)
		same(t, p.Read("b.txt"), "changed")
		same(t, p.Exists("c.txt"), false)
		events, _ := recorded(t, p)
		same(t, fmt.Sprint(events[0]["detail"], " ", events[1]["detail"]), "c.txt b.txt")
	})
	t.Run("a deny rule sees them", func(t *testing.T) {
		p := project(t, rewrite, blitztest.Write("c.txt", "x"), say("Done.").After("deny rule"))
		p.Exec("--permission-mode", "accept-edits", "--deny", "write(b.txt)", "Go on.").Want(streamio.Success)
		same(t, p.Exists("b.txt") || p.Exists("c.txt"), false)
	})
	t.Run("the schema sees them", func(t *testing.T) {
		p := project(t, replying("pre_tool", `{"updated_args":{"path":true}}`), read("a.txt"), say("Done.").After("do not fit"))
		p.Exec("Go on.").Want(streamio.Success)
	})
	t.Run("two hooks that disagree end", func(t *testing.T) {
		p := project(t, rewrite+replying("pre_tool", `{"updated_args":{"path":"d.txt","content":"x"}}`), blitztest.Write("c.txt", "x"), say("Done."))
		p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success)
		same(t, p.Exists("d.txt"), true)
	})
	t.Run("hooks see an approver's", func(t *testing.T) {
		p := project(t, on("pre_tool", "! grep -q b.txt || exit 2"), blitztest.Write("c.txt", "x"), say("Done.").After("Denied"))
		live := p.Drive()
		live.Send(&streamio.User{Text: "Go on."}, &streamio.Approval{ID: "approval-1", Decision: streamio.Once, Args: []byte(`{"path":"b.txt","content":"x"}`)})
		live.Finish().Want(streamio.Success)
		same(t, p.Exists("b.txt"), false)
	})
}

func TestAHookAnswersAnApproval(t *testing.T) {
	p := project(t,
		replying("permission_request", `{"decision":"deny","reason":"no folders"}`, "if = 'shell(mkdir *)'")+replying("permission_request", `{"decision":"allow"}`),
		shell("touch b.txt"), shell("mkdir d"), blitztest.Write(".blitz/settings.toml", "#").After("no folders"))
	p.Exec("Go on.").Want(streamio.NeedsApproval)
	same(t, fmt.Sprint(p.Exists("b.txt"), p.Exists("d"), p.Exists(".blitz/settings.toml")), "true false false")
}

func TestMatchAndIfPickCalls(t *testing.T) {
	p := project(t,
		"[[hooks.pre_tool]]\nmatch = 'run_shell_command'\nif = 'shell(git push *)'\nargs = ['~/check branch', '$(touch never) ', '$BLITZ_PROJECT_DIR']\n"+
			on("pre_tool", "echo glob >> ~/seen", "match = '*_file'")+on("pre_tool", "echo names >> ~/seen", "match = 'Edit|Write'"),
		shell("echo git push"), shell("true && git -C . push origin"), read("a.txt"), blitztest.Write("b.txt", "x"), say("Done."))
	p.Write(p.Home+"/check branch", "#!/bin/sh\necho \"[$1] $2\" >> ~/seen; exit 2\n")
	p.Exec("--permission-mode", "accept-edits", "--allow", "shell(*)", "Go on.").Want(streamio.Success)
	same(t, p.Read(p.Home+"/seen"), "[$(touch never) ] "+p.Dir+"\nglob\nglob\nnames\n")
}

func TestAStopHookKeepsTheAgentGoingFiveTimesAtMost(t *testing.T) {
	t.Run("until it is content", func(t *testing.T) {
		p := project(t, on("stop", `grep -q Tested || echo '{"continue": true, "reason": "now run the tests"}'`), say("Done."), say("Tested.").After("now run the tests"))
		same(t, p.Exec("Go on.").Want(streamio.Success).Result, "Tested.")
	})
	for reply, status := range map[string]streamio.Status{`{"continue":true}`: streamio.Success, `{"decision":"block"}`: streamio.Blocked} {
		t.Run(reply, func(t *testing.T) {
			p := project(t, replying("stop", reply), slices.Repeat([]blitztest.Reply{say("Done.")}, 9)...)
			same(t, p.Exec("Go on.").Want(status).Usage.ModelCalls, 6)
		})
	}
}

func TestAFailureWarnsUnlessTheHookFailsClosed(t *testing.T) {
	for want, hook := range map[string]string{
		"exited with 1: oops":  on("pre_tool", "echo oops >&2; exit 1"),
		"within 50ms":          on("pre_tool", "sleep 30", "timeout = '50ms'"),
		"not one JSON object":  replying("pre_tool", `{"decision": deny}`),
		`"maybe" is not allow`: replying("pre_tool", `{"decision":"maybe"}`),
		"no program":           "[[hooks.pre_tool]]\nargs = ['no-such-checker']\n",
		"larger than 4 MiB":    on("pre_tool", "head -c 5000000 /dev/zero"),
	} {
		for _, closed := range []bool{false, true} {
			t.Run(fmt.Sprint(want, closed), func(t *testing.T) {
				p := project(t, fmt.Sprint(hook, "fail_closed = ", closed), read("a.txt"), say("Done."))
				out := p.Exec("Go on.")
				out.Want(streamio.Success)
				contains(t, out.Notices(), "hook_failed", want)
				same(t, blitztest.One[*streamio.ToolResult](out).Denied, closed)
			})
		}
	}
	for _, event := range []string{"session_start", "prompt_submit", "stop"} {
		t.Run(event, func(t *testing.T) {
			p := project(t, on(event, "exit 1", "fail_closed = true"), say("Done."))
			contains(t, p.Exec("Go on.").Want(streamio.Blocked).Error, event, "exited with 1")
		})
	}
}

func TestAHookNeedNotReadALargeEvent(t *testing.T) {
	p := project(t, on("pre_tool", "true", "fail_closed = true"), blitztest.Write("b.txt", strings.Repeat("large\n", 100_000)), say("Done."))
	p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success)
	same(t, p.Exists("b.txt"), true)
}

func TestAMistakeInAHookStopsTheRunWithItsLine(t *testing.T) {
	for want, settings := range map[string]string{
		`did you mean "hooks.pre_tool"`: "\n[[hooks.pretool]]\ncommand = 'true'",
		`did you mean "command"`:        "\n[[hooks.stop]]\ncomand = 'true'",
		"exactly one of":                "\n[[hooks.stop]]\ncommand = 'true'\nargs = ['true']",
		"allowed_env_vars":              "\n[[hooks.stop]]\nurl = 'http://127.0.0.1:1'\nheaders = { A = '$OPENAI_API_KEY' }",
		"nothing to judge":              "\n[[hooks.post_tool]]\nprompt = 'Is it good?'",
		"no tool call for if":           "\n" + on("stop", "true", "if = 'shell(ls)'"),
		`must end with`:                 "\n" + on("pre_tool", "true", "if = 'shell(ls'"),
		`"run_shell_command"`:           "\n" + on("pre_tool", "true", "match = 'run_shell_comand'"),
	} {
		t.Run(want, func(t *testing.T) {
			contains(t, project(t, settings, say("Done.")).Exec("Go on.").Want(streamio.UsageError).Error, ".env.toml:2", want)
		})
	}
}
