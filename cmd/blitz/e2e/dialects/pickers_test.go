package dialects_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAnEditorPicksTheModelAndSeesItsThoughts(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Reasoning: "Let me think.", Text: r.Model + " " + r.Effort}
	})
	p.Env = append(p.Env.With("BLITZ_MODEL", s.Model()), s.Env()...)
	e := connect(t, p, object{})
	opened := e.call("session/new", object{"cwd": p.Dir, "mcpServers": []any{}})
	want(t, opened, "result.configOptions.1.category=model", "result.configOptions.1.currentValue="+s.Model(), "result.configOptions.1.options~opus")
	e.session = opened.text("result.sessionId")
	thinking := e.prompt("Think.")
	e.next("params.update.sessionUpdate=agent_thought_chunk", "params.update.content.text~Let me think.")
	want(t, thinking(), endTurn)

	pick := func(id, value string) line {
		return e.call("session/set_config_option", object{"configId": id, "value": value})
	}
	want(t, pick("model", "anthropic/claude-opus-4-6"), "result.configOptions.1.currentValue=anthropic/claude-opus-4-6")
	want(t, pick("effort", "low"), "result.configOptions.2.currentValue=low")
	want(t, pick("model", "nobody/knows"), "error.message~nobody")
	want(t, pick("cd", ".."), "error.message~the options are")
	e.prompt("Who?")
	e.next("params.update.content.text=claude-opus-4-6 low")
	e.prompt("/effort high")
	e.next("params.update.sessionUpdate=config_option_update", "params.update.configOptions.2.currentValue=high")
}

func TestAnEditorIsToldThatAKeyIsMissing(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	e := connect(t, p, object{})
	const authRequired = "error.code=-32000"
	want(t, e.call("session/new", object{"cwd": p.Dir, "mcpServers": []any{}}), authRequired, "error.message~ANTHROPIC_API_KEY")
	want(t, e.call("authenticate", object{"methodId": "key"}), authRequired)
	p.Settings("[llm.anthropic]\napi_key = 'dummy'\nbase_url = 'http://127.0.0.1:1'\n")
	want(t, e.call("authenticate", object{"methodId": "key"}), "error=<nil>")
	e.open(p)
}
