package dialects_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// An editor has one session open.
type editor struct {
	*peer
	session string
}

func connect(t *testing.T, p *bt.Project, can object, args ...string) *editor {
	e := &editor{peer: start(t, p, append([]string{"acp"}, args...)...)}
	want(t, e.call("initialize", object{"protocolVersion": 1, "clientCapabilities": can}), "result.protocolVersion=1", "result.agentInfo.name=blitz")
	return e
}

func edit(t *testing.T, p *bt.Project, args ...string) *editor {
	return connect(t, p, object{}, args...).open(p)
}

func (e *editor) open(p *bt.Project, servers ...object) *editor {
	e.t.Helper()
	opened := e.call("session/new", object{"cwd": p.Dir, "mcpServers": append([]object{}, servers...)})
	want(e.t, opened, "error=<nil>")
	e.session = opened.text("result.sessionId")
	return e
}

// begin sends a request, and returns what waits for its response.
func (e *editor) begin(method string, params object) func() line {
	e.sent++
	id := fmt.Sprint("e", e.sent)
	if params["sessionId"] == nil && e.session != "" {
		params["sessionId"] = e.session
	}
	e.send(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	return func() line { return e.next("id=" + id) }
}

func (e *editor) call(method string, params object) line { return e.begin(method, params)() }

func (e *editor) prompt(text string, attached ...object) func() line {
	return e.begin("session/prompt", object{"prompt": append([]object{{"type": "text", "text": text}}, attached...)})
}

func (e *editor) answer(request line, result object) {
	e.send(object{"jsonrpc": "2.0", "id": request["id"], "result": result})
}

func (e *editor) choose(request line, option string) {
	e.answer(request, object{"outcome": object{"outcome": "selected", "optionId": option}})
}

func (e *editor) asked() line { return e.next("method=session/request_permission") }

func (e *editor) updates(kind string, conditions ...string) []line {
	return matching(e.seen, append(conditions, "params.update.sessionUpdate="+kind)...)
}

func (e *editor) said(kind string) (text string) {
	for _, chunk := range e.updates(kind) {
		text += chunk.text("params.update.content.text")
	}
	return text
}

const endTurn = "result.stopReason=end_turn"

func TestAnEditorSeesThePlanTheDiffAndTheAnswer(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"a.txt": "one\n-- two\nthree\n"})
	change := bt.Call("edit_file", bt.Args{"path": "a.txt", "old_string": "two", "new_string": "2"})
	change.Text = "Editing."
	p.Script(bt.Call("todo", bt.Args{"tasks": []object{{"content": "Edit", "status": "done"}}}), bt.Call("read_file", bt.Args{"path": "a.txt"}), change, bt.Write("a.txt", "all new\n"), bt.Shell("touch b"), bt.Say("Done."))
	e := edit(t, p)
	done := e.prompt("Go.")
	asked := e.asked()
	want(t, asked, "params.toolCall.kind=edit", "params.toolCall.content.0.path="+p.Path("a.txt"),
		"params.toolCall.content.0.oldText=one\n-- two\nthree\n", "params.toolCall.content.0.newText=one\n-- 2\nthree\n")
	e.choose(asked, "session")
	asked = e.asked()
	want(t, asked, "params.toolCall.title=touch b")
	e.choose(asked, "an option that was not offered")
	want(t, done(), endTurn)
	want(t, e.updates("plan")[0], "params.update.entries.0.status=completed")
	if said := e.said("agent_message_chunk"); said != "Editing.Done." || p.Read("a.txt") != "all new\n" || p.Exists("b") ||
		len(e.updates("tool_call_update", "params.update.status=failed")) != 1 || len(e.updates("tool_call_update", "params.update.status=completed")) != 3 {
		t.Errorf("%q\n%s", said, e.Stdout())
	}
	e.Finish().WantCode(0)
}

func TestWhatTheEditorAttachesReachesTheModel(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	s := served(t, p, modeltest.Reply{Text: "A streamed answer.", DeltaBytes: 1})
	e := edit(t, p)
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	want(t, e.prompt("Explain",
		object{"type": "resource", "resource": object{"uri": "file:///w/my%20file.md#L2:3", "text": "```go\nselected\n```"}},
		object{"type": "resource_link", "name": "b", "uri": "file:///w/open.go"},
		object{"type": "image", "mimeType": "image/png", "data": pixel})(), endTurn)
	request := s.Requests()[0]
	bt.Contains(t, request.Newest(), "/w/my file.md#L2:3", "````\n```go\nselected\n```\n````", "/w/open.go")
	if said := e.said("agent_message_chunk"); len(request.Texts(modeltest.KindImage)) != 1 || said != "A streamed answer." {
		t.Errorf("the image is missing, or the answer is %q", said)
	}
}

func TestCancellingEndsTheTurnAndNotTheSession(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"), bt.Say("Back."))
	e := edit(t, p)
	done := e.prompt("Go.")
	asked := e.asked()
	e.send(object{"jsonrpc": "2.0", "method": "session/cancel", "params": object{"sessionId": e.session}})
	want(t, done(), "result.stopReason=cancelled")
	e.choose(asked, "once")
	want(t, e.prompt("Again.")(), endTurn)
	e.Finish().WantCode(0)
	if p.Exists("a") {
		t.Error("the call ran")
	}
}

func TestModesCommandsAndAPlansApproval(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/ship.md": "Ship $ARGUMENTS."})
	p.Script(bt.Call("exit_plan_mode", bt.Args{"plan": "# Steps"}), bt.Write("a", "x"), bt.Say("Done."), bt.Say("Shipped.").After("Ship v2."))
	e := edit(t, p)
	want(t, e.next("params.update.sessionUpdate=available_commands_update"), "params.update.availableCommands~name:ship", "params.update.availableCommands~name:compact")
	want(t, e.call("session/set_mode", object{"modeId": "wild"}), "error.message~permission mode")
	e.call("session/set_mode", object{"modeId": "plan"})
	done := e.prompt("Go.")
	asked := e.asked()
	want(t, asked, "params.toolCall.content.0.content.text=# Steps", "params.options.1.name~accept-edits", "params.options.2.kind=reject_once")
	e.choose(asked, "1")
	want(t, done(), endTurn)
	want(t, e.prompt("/ship v2")(), endTurn)
	want(t, e.prompt("/status")(), endTurn)
	bt.Contains(t, e.said("agent_message_chunk"), "Shipped.", e.session)
	if len(e.updates("current_mode_update", "params.update.currentModeId=accept-edits")) != 1 || !p.Exists("a") {
		t.Error(e.Stdout())
	}
}

func TestQuestionsUseAFormOrTheOptions(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Call("ask_user_question", bt.Args{"question": "Which?", "options": []string{"a", "b"}, "multi_select": true}), bt.Say("Done.").After("Answer: b"))
	e := edit(t, p)
	done := e.prompt("Go.")
	e.choose(e.asked(), "1")
	want(t, done(), endTurn)

	e = connect(t, p, object{"elicitation": object{"form": object{}}}).open(p)
	done = e.prompt("Go.")
	form := e.next("method=elicitation/create")
	want(t, form, "params.message=Which?", "params.sessionId="+e.session, "params.requestedSchema.properties.answer.items.enum.1=b")
	e.answer(form, object{"action": "accept", "content": object{"answer": []string{"b"}}})
	want(t, done(), endTurn)
}

func TestALoadedSessionIsReplayedAndGoesOn(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"a.txt": "content\n"})
	s := served(t, p, modeltest.Use("read_file", bt.Args{"path": "a.txt"}), modeltest.Say("First."), modeltest.Say("Second."))
	first := edit(t, p, "--plan")
	first.prompt("Read it.")()
	first.Finish().WantCode(0)

	e := connect(t, p, object{})
	want(t, e.call("session/list", object{"cwd": p.Dir}), "result.sessions.0.sessionId="+first.session, "result.sessions.0.title=Read it.")
	want(t, e.call("session/load", object{"sessionId": "none", "cwd": p.Dir, "mcpServers": []any{}}), "error.message~none")
	e.session = first.session
	want(t, e.call("session/load", object{"cwd": p.Dir, "mcpServers": []any{}}), "result.modes.currentModeId=default")
	if e.said("user_message_chunk") != "Read it." || e.said("agent_message_chunk") != "First." || len(e.updates("tool_call_update", "params.update.content~content")) != 1 {
		t.Error(e.Stdout())
	}
	want(t, e.call("session/resume", object{"cwd": p.Dir}), "error=<nil>")
	want(t, e.prompt("More.")(), endTurn)
	bt.Contains(t, strings.Join(s.Requests()[2].Texts(modeltest.KindText), " "), "Read it.", "First.")
	e.call("session/close", object{})
	want(t, e.prompt("More.")(), "error.message~not open")
}

func TestWhatAGuardrailHeldBackIsNeitherReplayedNorExported(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("aB3x9Q", 6)
	p := bt.New(t, nil)
	p.Script(bt.Say("It is " + token + "."))
	first := edit(t, p)
	want(t, first.prompt("Which token?")(), endTurn)
	first.Finish().WantCode(0)
	p.Write(".agents/guardrails/plans.md", "---\nstage: output\n---\nTelling of plans.")
	p.Script(bt.Say("We buy Initech."), bt.Say("FAIL: it tells"))
	p.Exec("--continue", "What next?").WantCode(4)

	e := connect(t, p, object{})
	e.session = first.session
	want(t, e.call("session/load", object{"cwd": p.Dir, "mcpServers": []any{}}), "error=<nil>")
	for _, shown := range []string{e.Stdout(), p.Run("sessions", "export", e.session).WantCode(0).Stdout} {
		bt.Contains(t, shown, "It is [redacted GitHub token].", "What next?")
		bt.Lacks(t, shown, token, "Initech")
	}
}

func TestAnEditorThatHangsUpIsAFailureOnlyIfItWasOwedAResponse(t *testing.T) {
	t.Parallel()
	for code, waitFor := range []string{"availableCommands", "session/request_permission"} {
		p := bt.New(t, nil)
		p.Script(bt.Write("a", "x"))
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		cmd := p.Command("acp")
		cmd.Stdout = writer
		e := &editor{peer: &peer{Live: p.StartCommand(cmd), t: t}}
		writer.Close()
		e.begin("session/new", object{"cwd": p.Dir, "mcpServers": []any{}})
		for lines := bufio.NewScanner(reader); lines.Scan() && !strings.Contains(lines.Text(), waitFor); {
			if id, opened := parse(t, lines.Text())[0].at("result.sessionId").(string); opened && code == 1 {
				e.session = id
				e.prompt("Go.")
			}
		}
		reader.Close()
		e.Wait().WantCode(code)
	}
}

func TestTheEditorsServersAreUsed(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "token"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("team is ", call.Extra.Header.Get("X-Team") == "infra")}}}, nil, nil
	})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listener.Close)
	p := bt.New(t, nil)
	p.Script(bt.Call("mcp__notes__token", nil), bt.Say("Done.").After("team is true"))
	e := connect(t, p, object{}, "--allow", "mcp(notes)").open(p,
		object{"type": "http", "name": "notes", "url": listener.URL, "headers": []object{{"name": "X-Team", "value": "infra"}}},
		object{"name": "broken", "command": p.Path("missing"), "args": []string{}, "env": []any{}})
	want(t, e.prompt("Go.")(), endTurn)
	bt.Contains(t, e.said("agent_thought_chunk"), "broken")
	e.Finish().WantCode(0)
}

func TestAnEditorsSessionsShareTheCaps(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("One."))
	e := edit(t, p, "--max-turns", "1")
	want(t, e.prompt("Go.")(), endTurn)
	e.session = ""
	want(t, e.open(p).prompt("Go.")(), "result.stopReason=max_turn_requests")
}

func TestBadMessagesAreAnsweredAndTheConnectionLasts(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	want(t, connect(t, p, object{}).call("session/new", object{"cwd": p.Dir, "mcpServers": []any{}}), "error.message~API_KEY")
	p.Script(bt.Say("Fine."))
	e := edit(t, p)
	e.Write("not JSON\r\n")
	e.next("error.code=-32700")
	want(t, e.prompt(strings.Repeat("a", 10<<20))(), "error.message~10 MiB")
	want(t, e.prompt(" ")(), "error.message~empty")
	want(t, e.call("session/new", object{"cwd": "relative", "mcpServers": []any{}}), "error.message~absolute")
	want(t, e.prompt("Go.")(), endTurn)
	want(t, e.prompt("The script has run out.")(), "error.data.status=error")
}

func TestASignalAnswersThePromptThatWasRunning(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("no signals")
	}
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"))
	e := edit(t, p)
	done := e.prompt("Go.")
	e.asked()
	e.Signal(syscall.SIGTERM)
	want(t, done(), "result.stopReason=cancelled")
	e.Wait().WantCode(143)
}
