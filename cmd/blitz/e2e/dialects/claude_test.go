package dialects_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio/claude"
)

func client(t *testing.T, p *bt.Project, args ...string) *peer {
	return start(t, p, append([]string{"claude", "--output-format", "stream-json", "--input-format", "stream-json", "--permission-prompt-tool", "stdio"}, args...)...)
}

func (p *peer) say(text string) {
	p.send(object{"type": "user", "message": object{"role": "user", "content": text}})
}

func (p *peer) control(request object) line {
	p.t.Helper()
	p.sent++
	id := fmt.Sprint("r", p.sent)
	p.send(object{"type": "control_request", "request_id": id, "request": request})
	return p.next("response.request_id=" + id)
}

func (p *peer) reply(request line, reply object) {
	p.send(object{"type": "control_response", "response": object{"subtype": "success", "request_id": request["request_id"], "response": reply}})
}

func (p *peer) hook(event string, matcher object) line {
	matcher["hookCallbackIds"] = []string{"h"}
	return p.control(object{"subtype": "initialize", "hooks": object{event: []object{matcher}}})
}

func TestAnApprovalCanRewriteAndGrant(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"), bt.Write("c", "x"), bt.Shell("tee d"), bt.Say("Done.").After("not that"))
	c := client(t, p)
	c.say("Go.")
	c.reply(c.next("request.tool_name=Write"), object{
		"behavior": "allow", "updatedInput": object{"file_path": "b", "content": "y"}, "updatedPermissions": []object{{"type": "setMode", "mode": "acceptEdits"}},
	})
	asked := c.next("request.subtype=can_use_tool")
	want(t, asked, "request.tool_name=Bash")
	c.reply(asked, object{"behavior": "deny", "message": "not that"})
	want(t, c.next("type=result"), "subtype=success", "permission_denials.0.tool_use_id="+asked.text("request.tool_use_id"))
	c.Finish().WantCode(0)
	if p.Exists("a") || p.Read("b") != "y" || !p.Exists("c") || p.Exists("d") {
		t.Error("the files are not those that were approved")
	}
}

func TestOnlyAClearYesAllows(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*peer, line){
		"an empty reply": func(c *peer, asked line) { c.reply(asked, object{}) },
		"a bad input":    func(c *peer, asked line) { c.reply(asked, object{"behavior": "allow", "updatedInput": 7}) },
		"an update that is not supported": func(c *peer, asked line) {
			c.reply(asked, object{"behavior": "allow", "updatedPermissions": []object{{"type": "replaceRules"}}})
		},
		"an error": func(c *peer, asked line) {
			c.send(object{"type": "control_response", "response": object{"subtype": "error", "request_id": asked["request_id"]}})
		},
		"the end of input": func(c *peer, asked line) {
			c.CloseInput()
			c.next("type=control_cancel_request", "request_id="+asked.text("request_id"))
		},
		"an answer after an interrupt": func(c *peer, asked line) {
			c.send(object{"type": "control_request", "request_id": "i", "request": object{"subtype": "interrupt"}})
			c.next("type=control_cancel_request")
			c.reply(asked, object{"behavior": "allow"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := bt.New(t, nil)
			p.Script(bt.Write("a", "x"), bt.Say("Done."))
			c := client(t, p)
			c.say("Go.")
			answer(c, c.next("request.subtype=can_use_tool"))
			c.next("message.content.0.is_error=true")
			c.next("type=result")
			if c.Finish() != nil && p.Exists("a") {
				t.Error("the call ran")
			}
		})
	}
}

func TestQuestionsComeTogetherAndAPlanIsApproved(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	plan := bt.Call("exit_plan_mode", bt.Args{"plan": "Do it."})
	p.Script(
		bt.Call("ask_user_question", bt.Args{"questions": []object{{"question": "Colour?", "options": []string{"red"}}, {"question": "Size?"}}}),
		plan.After("Answer: red"), plan.After("Not approved"), bt.Say("Done.").After("approved the plan"), bt.Say("Again."))
	c := client(t, p, "--permission-mode", "plan")
	c.say("Go.")
	asked := c.next("request.tool_name=AskUserQuestion")
	want(t, asked, "request.input.questions.0.options.0.label=red", "request.input.questions.1.question=Size?")
	c.reply(asked, object{"behavior": "allow", "updatedInput": object{"answers": object{"Colour?": "red", "Size?": "big"}}})
	c.reply(c.next("request.tool_name=ExitPlanMode", "request.input.plan=Do it."), object{"behavior": "deny", "message": "execute"})
	c.reply(c.next("request.tool_name=ExitPlanMode"), object{"behavior": "allow"})
	want(t, c.next("type=result"), "subtype=success")
	c.control(object{"subtype": "mcp_status"})
	c.say("More.")
	want(t, c.next("subtype=init"), "permissionMode=default")
	c.Finish().WantCode(0)
}

func TestAGuardThatCannotAnswerRefuses(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*peer, line){
		"it has gone": func(c *peer, _ line) { c.CloseInput() },
		"it defers": func(c *peer, asked line) {
			c.reply(asked, object{"hookSpecificOutput": object{"permissionDecision": "defer"}})
		},
		"it stops the turn": func(c *peer, asked line) { c.reply(asked, object{"continue": false}) },
	} {
		t.Run(name, func(t *testing.T) {
			p := bt.New(t, nil)
			p.Script(bt.Write("a", "x"), bt.Say("Done."))
			c := client(t, p, "--permission-mode", "acceptEdits")
			c.hook("PreToolUse", object{"matcher": "Wri.*"})
			c.say("Go.")
			answer(c, c.next("request.input.tool_input.file_path="+p.Path("a")))
			want(t, c.next("type=result"), fmt.Sprint("is_error=", name == "it stops the turn"))
			c.Finish()
			if p.Exists("a") {
				t.Error("the call ran")
			}
		})
	}
}

func TestAHookThatCouldRefuseIsNeverDropped(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	for event, matcher := range map[string]string{"PreUnheardOf": "", "PreToolUse": "^(?!Read)"} {
		c := client(t, p)
		want(t, c.hook(event, object{"matcher": matcher}), "response.subtype=error", "response.error~"+event)
		c.Wait().WantCode(2)
	}
	c := client(t, p)
	want(t, c.hook("FileChanged", object{}), "response.subtype=success")
	bt.Contains(t, c.Finish().WantCode(0).Stderr, "FileChanged")
}

func TestEveryRequestAndEveryPromptIsAnswered(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/ship.md": "Ship it."})
	p.Script(bt.Say("One."), bt.Say("Two."))
	c := client(t, p)
	want(t, c.control(object{"subtype": "initialize"}), "response.response.commands~name:ship", "response.response.agents~name:explorer")
	for subtype, outcome := range map[string]string{"initialize": "success", "rewind_files": "error", "interrupt": "success", "get_context_usage": "success"} {
		want(t, c.control(object{"subtype": subtype}), "response.subtype="+outcome)
	}
	want(t, c.control(object{"subtype": "initialize", "appendSystemPrompt": "More."}), "response.subtype=error")
	want(t, c.control(object{"subtype": "set_permission_mode", "mode": "wild"}), "response.subtype=error")
	want(t, c.control(object{"subtype": "set_model", "model": "nobody/none"}), "response.subtype=error")
	c.Write("\ufeff\r\nnot JSON\r\n")
	c.next("subtype=notice", "code=bad_line")
	c.say("")
	want(t, c.next("type=result"), "blitz_status=usage_error")
	c.Write(`{"type":"user","uuid":"u1","message":{"content":"1"}}` + "\n" + `{"type":"user","uuid":"u2","message":{"content":"2"}}`)
	results := fmt.Sprint(matching(parse(t, c.Finish().WantCode(2).Stdout), "subtype=success"))
	if strings.Count(results, "u1") != 1 || strings.Count(results, "u2") != 1 {
		t.Errorf("want each prompt in one result: %s", results)
	}
}

func TestAMessageJoinsTheRunningTurn(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"), bt.Say("Both.").After("And this."))
	c := client(t, p)
	c.say("Go.")
	asked := c.next("request.subtype=can_use_tool")
	c.say("And this.")
	c.reply(asked, object{"behavior": "allow", "updatedInput": asked.at("request.input")})
	results := matching(parse(t, c.Finish().WantCode(0).Stdout), "type=result")
	if len(results) != 1 || results[0].at("user_message_uuids.1") == nil {
		t.Errorf("want one result for both: %v", results)
	}
	bt.Lacks(t, c.Stdout(), "changed the arguments")
}

func TestNoLineIsLongerThanClientsRead(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("é\"\x01 ", 120_000)
	p := bt.New(t, nil)
	p.Script(bt.Write("a", huge), bt.Say("No.").After("does not fit"), bt.Say(huge).After("Is the task done?"))
	c := client(t, p, "--include-partial-messages")
	c.say("Go.")
	want(t, c.next("type=result"), "subtype=success", "result~more bytes do not fit", "permission_denials.0.tool_name=Write")
	for text := range strings.Lines(c.Finish().Stdout) {
		if len(text) > claude.MaxLine {
			t.Errorf("a line has %d bytes: %.100s", len(text), text)
		}
	}
	var whole strings.Builder
	for _, l := range matching(c.seen, "type=assistant", "message.content.0.type=text") {
		whole.WriteString(l.text("message.content.0.text"))
	}
	if whole.String() != "No."+huge || p.Exists("a") {
		t.Errorf("the text came as %d bytes of %d, or a call ran that nobody saw", whole.Len(), len(huge))
	}

	p.Script(bt.Say(`"` + strings.Repeat("a", claude.MaxLine) + `"`))
	_, result := script(t, p, 1, "--json-schema", `{"type":"string"}`)
	want(t, result, "is_error=true", "errors.0~too many for a line")
}

func TestABrokenReplyLeavesTheStreamWellFormed(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	served(t, p, modeltest.Reply{Text: "This breaks off, in the middle.", DeltaBytes: 4, Fault: modeltest.Cut}, modeltest.Reply{Text: "Whole.", DeltaBytes: 2})
	lines, result := script(t, p, 0, "--include-partial-messages")
	var order []string
	for _, l := range matching(lines, "type=stream_event") {
		if kind := l.text("event.type"); kind != "content_block_delta" {
			order = append(order, kind)
		}
	}
	const message = "message_start content_block_start content_block_stop message_delta message_stop"
	if got := strings.Join(order, " "); got != message+" "+message || len(matching(lines, "type=assistant")) != 1 {
		t.Errorf("the events are %s", got)
	}
	want(t, result, "result=Whole.")
}

func TestARunEndsWhileTheClientIsSilent(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"), bt.Say("Done."))
	c := client(t, p, "--timeout", "0.1")
	want(t, c.next("type=result"), "blitz_status=timeout")
	c.Wait().WantCode(3)
	if runtime.GOOS == "windows" {
		return
	}

	c = client(t, p)
	c.say("Go.")
	c.next("request.subtype=can_use_tool")
	c.Signal(syscall.SIGTERM)
	id := c.next("type=result", "blitz_status=interrupted").text("session_id")
	c.Wait().WantCode(143)

	// The request that was left open does not become a turn that nobody asked for.
	if out := client(t, p, "--resume", id).Finish().WantCode(0); out.Stdout != "" {
		t.Error(out)
	}
}

func TestARunStopsWhenItsReaderGoes(t *testing.T) {
	t.Parallel()
	// An editor that hangs up between prompts has lost nothing.
	for args, code := range map[string]int{"claude --input-format stream-json": 1, "acp": 0} {
		p := bt.New(t, nil)
		p.Script(bt.Say("Hello."))
		reader, writer, _ := os.Pipe()
		cmd := p.Command(strings.Fields(args)...)
		cmd.Stdout = writer
		live := p.StartCommand(cmd)
		writer.Close()
		reader.Close()
		live.Wait().WantCode(code)
	}
}
