package model_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// chatCalls is a Chat Completions stream with a chunk for each list of call deltas.
func chatCalls(finish string, deltas ...string) fake.Reply {
	var events []string
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":{"content":null,"tool_calls":[`+delta+`]},"finish_reason":null}],"usage":null}`)
	}
	return raw(append(events, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`, "[DONE]")...)
}

func TestEachServersCallDeltasGiveTheSameCalls(t *testing.T) {
	// In these deltas, A and B stand for whole arguments, and A1, A2 for halves.
	expand := strings.NewReplacer(
		"A1", `"arguments":"{\"p\":"`, "A2", `"arguments":"{\"q\":\"}\"}}"`, "B1", `"arguments":"{\"p\""`, "B2", `"arguments":":2}"`,
		"A", `"arguments":"{\"p\":{\"q\":\"}\"}}"`, "B", `"arguments":"{\"p\":2}"`, "N", `"name":"read"`, "F", `"function":`, "I", `"index":`)
	for name, deltas := range map[string][]string{
		"OpenAI":                     {`{I0,"id":"a",F{N,"arguments":""}}`, `{I0,F{A1}}`, `{I0,F{A2}}`, `{I1,"id":"b",F{N,"arguments":""}}`, `{I1,F{B}}`},
		"arguments in the first":     {`{I0,"id":"a",F{N,A1}}`, `{I0,F{A2}}`, `{I1,"id":"b",F{N,B}}`},
		"all in one chunk":           {`{I0,"id":"a",F{N,A}},{I1,"id":"b",F{N,B}}`},
		"interleaved":                {`{I0,"id":"a",F{N,A1}}`, `{I1,"id":"b",F{N,B1}}`, `{I0,F{A2}}`, `{I1,F{B2}}`},
		"interleaved by id":          {`{"id":"a",F{N,A1}}`, `{"id":"b",F{N}}`, `{"id":"a",F{A2}}`, `{"id":"b",F{B}}`},
		"no index":                   {`{"id":"a",F{N,A1}}`, `{F{A2}}`, `{"id":"b",F{N,B1}}`, `{F{B2}}`},
		"one index":                  {`{I0,"id":"a",F{N,A}}`, `{I0,"id":"b",F{N,B1}}`, `{I0,F{B2}}`},
		"indexes from 1":             {`{I1,"id":"a",F{N,A}}`, `{I2,"id":"b",F{N,B}}`},
		"an index for each delta":    {`{I0,"id":"a",F{N,A1}}`, `{I1,F{A2}}`, `{I2,"id":"b",F{N,B}}`},
		"no id":                      {`{I0,F{N,A1}}`, `{I0,F{A2}}`, `{I1,F{N,B}}`},
		"no id, one index":           {`{I0,F{N,A}}`, `{I0,F{N,B}}`},
		"no id, no index":            {`{F{N}}`, `{F{A}}`, `{F{N}}`, `{F{B}}`},
		"one id":                     {`{I0,"id":"a",F{N,A}}`, `{I1,"id":"a",F{N,B}}`},
		"one id, one index":          {`{I0,"id":"a",F{N,A}}`, `{I0,"id":"a",F{N,B}}`},
		"id and name repeated":       {`{I0,"id":"a",F{N,A1}}`, `{I0,"id":"a",F{N,A2}}`, `{I0,"id":"a",F{N,"arguments":""}}`, `{I1,"id":"b",F{N,B}}`},
		"an id for each delta":       {`{I0,"id":"a",F{N,A1}}`, `{I0,"id":"x",F{A2}}`, `{I1,"id":"b",F{N,B1}}`, `{I1,"id":"y",F{N,B2}}`},
		"empty and null fields":      {`{I0,"id":"a",F{N,"arguments":null}}`, `{I0,"id":"",F{"name":"",A}}`, `{I1,"id":"b",F{N}}`, `{I1,"id":null,F{"name":null,B}}`, `{I2,Fnull}`},
		"the name late, in pieces":   {`{I0,"id":"a",F{"name":"re"}}`, `{I0,F{"name":"ad"}}`, `{I0,F{A}}`, `{I1,"id":"b"}`, `{I1,F{N,B}}`},
		"objects as arguments":       {`{I0,"id":"a",F{N,"arguments":{"p":{"q":"}"}}}}`, `{I1,"id":"b",F{N,"arguments":{"p": 2}}}`},
		"a placeholder first":        {`{I0,"id":"a",F{N,"arguments":"{}"}}`, `{I0,F{A1}}`, `{I0,F{A2}}`, `{I1,"id":"b",F{N,B}}`},
		"the whole again at the end": {`{I0,"id":"a",F{N,A1}}`, `{I0,F{A2}}`, `{I0,"id":"a",F{N,A}}`, `{I1,"id":"b",F{N,B}}`},
		"encoded twice":              {`{I0,"id":"a",F{N,A}}`, `{I1,"id":"b",F{N,"arguments":"\"{\\\"p\\\":2}\""}}`},
	} {
		for i := range deltas {
			deltas[i] = expand.Replace(deltas[i])
		}
		for _, finish := range []string{"tool_calls", "stop"} {
			reply := converse(t, fake.New(t, fake.Chat, chatCalls(finish, deltas...))).step()
			equal(t, name, callsOf(reply), []string{`read{"p":{"q":"}"}}`, `read{"p":2}`})
			equal(t, name, reply.Stop, model.Finished)
		}
	}
}

func TestServersOwnWaysOfEndingAReply(t *testing.T) {
	const hello = `{"choices":[{"delta":{"content":"hello"}}]}`
	for name, test := range map[string]struct {
		api    fake.API
		reply  fake.Reply
		stop   model.Stop // empty for a broken stream
		tokens *streamio.Tokens
	}{
		"no [DONE]":        {fake.Chat, raw(hello, `{"choices":[{"finish_reason":"eos"}]}`), model.Finished, nil},
		"[DONE] alone":     {fake.Chat, raw(hello, "[DONE]"), model.Finished, nil},
		"aborted":          {fake.Chat, raw(hello, `{"choices":[{"finish_reason":"abort"}]}`, "[DONE]"), "", nil},
		"an error at last": {fake.Chat, raw(hello, `{"choices":[{"finish_reason":"stop"}]}`, `{"error":{"message":"lost"}}`), "", nil},
		"cut in the usage": {fake.Chat, raw(hello, `{"choices":[{"finish_reason":"stop"}]}`, `{"usage":{"prom`), model.Finished, nil},
		"parts as content": {fake.Chat, raw(`{"choices":[{"delta":{"content":[{"type":"thinking"},{"type":"text","text":"hello"}]},"finish_reason":"stop"}]}`), model.Finished, nil},
		"a refusal":        {fake.Chat, raw(`{"choices":[{"delta":{"refusal":"hello"},"finish_reason":"stop"}]}`), model.Refused, nil},
		"reasoning only in the total": {
			fake.Chat, raw(hello, `{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":50,"prompt_tokens_details":null}}`),
			model.Finished, &streamio.Tokens{Input: 9, Output: 41},
		},
		"a cut call that claims to be whole": {
			fake.Chat, raw(hello, `{"choices":[{"delta":{"tool_calls":[{"function":{"name":"x","arguments":"{\"a"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":9,"completion_tokens":30000}}`),
			model.Truncated, &streamio.Tokens{Input: 9, Output: 30000},
		},
		"all in the last event": {
			fake.Responses, raw(`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"output_text","text":"hello"}]}]}}`), model.Finished, nil,
		},
		"a cut text that claims to be whole": {fake.Responses, raw(`{"type":"response.output_text.delta","item_id":"m","delta":"hello"}`,
			`{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":9,"output_tokens":30000}}}`,
		), model.Truncated, &streamio.Tokens{Input: 9, Output: 30000}},
		"a flat error": {fake.Responses, raw(`{"type":"error","code":"server_error","message":"lost"}`), "", nil},
		"usage only at the end": {fake.Anthropic, raw(`{"type":"message_start","message":{"usage":{"input_tokens":0}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"hello"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":3,"cache_read_input_tokens":7,"output_tokens":2}}`,
		), model.Finished, &streamio.Tokens{Input: 3, CachedInput: 7, Output: 2}},
		"a stop with no reason": {fake.Anthropic, raw(`{"type":"message_start"}`, `{"type":"message_stop"}`), "", nil},
		"thoughts shown":        {fake.Gemini, raw(`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"hello"}]},"finishReason":"STOP"}]}`), model.Finished, nil},
		"a malformed call":      {fake.Gemini, raw(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := converse(t, fake.New(t, test.api, test.reply))
			if test.stop == "" {
				c.fail(t.Context(), model.Broken)
				return
			}
			reply := c.step()
			equal(t, "reply", []any{reply.Message.Text(), reply.Stop, reply.Tokens, len(callsOf(reply))}, []any{"hello", test.stop, test.tokens, 0})
		})
	}
}

func TestWhatAServerWantsBackGoesBack(t *testing.T) {
	const call = `{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"x"},"extra_content":{"google":{"thought_signature":"c2ln"}}}]},"finish_reason":"stop"}]}`
	for _, test := range []struct {
		api   fake.API
		reply fake.Reply
		want  string
	}{
		{fake.Chat, raw(`{"choices":[{"delta":{"reasoning_content":"one "}}]}`, `{"choices":[{"delta":{"reasoning_content":"two"}}]}`, call), `"reasoning_content":"one two"`},
		{fake.Chat, raw(`{"choices":[{"delta":{"reasoning":"one"}}]}`, call), `"reasoning":"one"`},
		{fake.Chat, raw(call), `"extra_content":{"google":{"thought_signature":"c2ln"}}`},
		{
			fake.Chat, raw(`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.encrypted","data":"1"},{"type":"reasoning.encrypted","data":"2"}]}}]}`, call),
			`"reasoning_details":[{"data":"1","type":"reasoning.encrypted"},{"data":"2","type":"reasoning.encrypted"}]`,
		},
		{fake.Anthropic, raw(`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"c2ln"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"x","input":{"whole":true}}}`,
			`{"type":"content_block_stop","index":1}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`,
		), `{"type":"redacted_thinking","data":"c2ln"},{"type":"tool_use","id":"a","name":"x","input":{"whole":true}}`},
		{fake.Responses, fake.Reply{Text: "Soon.", Commentary: true}, `"phase":"commentary"`},
	} {
		server := fake.New(t, test.api, test.reply, fake.Say("ok"))
		server.ExpectRefusals = true // these fields are other servers'
		c := converse(t, server)
		c.step()
		_, _ = c.model.Provider.Generate(t.Context(), &c.Request)
		if body := string(last(server).Body); !strings.Contains(body, test.want) {
			t.Errorf("%s lacks %s", body, test.want)
		}
	}
}

// The words are those of each vendor's SDK, and for compatible servers of LiteLLM's table of them.
func TestEveryReasonForAnEndHasItsMeaning(t *testing.T) {
	const (
		anthropic = `{"type":"message_delta","delta":{"stop_reason":"WORD","stop_details":{"explanation":"WORD"}}}`
		chat      = `{"choices":[{"finish_reason":"WORD"}]}`
		gemini    = `{"candidates":[{"finishReason":"WORD"}]}`
		failed    = `{"type":"response.failed","response":{"status":"failed","error":{"code":"WORD","message":"WORD"},"usage":{"input_tokens":9}}}`
		cut       = `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"WORD"}}}`
		routed    = `{"error":{"code":403,"message":"WORD","metadata":{"error_type":"WORD"}},"choices":[{"finish_reason":"error"}]}`
	)
	for _, test := range []struct {
		api          fake.API
		event, words string
		stop         model.Stop // empty for a broken stream
	}{
		{fake.Anthropic, anthropic, "end_turn stop_sequence tool_use", model.Finished},
		{fake.Anthropic, anthropic, "max_tokens pause_turn model_context_window_exceeded", model.Truncated},
		{fake.Anthropic, anthropic, "refusal", model.Refused},
		{fake.Anthropic, anthropic, "schema_enforcement_failed server_timeout", ""},
		{fake.Chat, chat, "stop tool_calls function_call eos_token STOP", model.Finished},
		{fake.Chat, chat, "length model_length model_context_window_exceeded MAX_TOKENS", model.Truncated},
		{fake.Chat, chat, "content_filter content_filtered refusal sensitive guardrail_intervened SAFETY", model.Refused},
		{fake.Chat, chat, "error ERROR network_error MALFORMED_FUNCTION_CALL", ""},
		{fake.Chat, routed, "content_policy_violation refusal", model.Refused},
		{fake.Gemini, gemini, "MAX_TOKENS CONTINUATION", model.Truncated},
		{fake.Gemini, gemini, "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION PUP_LIMITED_DISABLED MODEL_ARMOR", model.Refused},
		{fake.Gemini, gemini, "OTHER MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MISSING_THOUGHT_SIGNATURE", ""},
		{fake.Responses, cut, "max_output_tokens max_messages reasoning_deadline_exceeded", model.Truncated},
		{fake.Responses, failed, "bio_policy cyber_policy misalignment_policy_violation image_content_policy_violation", model.Refused},
		{fake.Responses, failed, "server_error", ""},
	} {
		for word := range strings.FieldsSeq(test.words) {
			t.Run(string(test.api)+" "+word, func(t *testing.T) {
				c := converse(t, fake.New(t, test.api, raw(strings.ReplaceAll(test.event, "WORD", word))))
				if test.stop == "" {
					c.fail(t.Context(), model.Broken, word)
					return
				}
				reply := c.step()
				equal(t, "stop", reply.Stop, test.stop)
				if test.stop == model.Refused {
					equal(t, "reason", reply.Reason, word)
				}
			})
		}
	}
}
