package models_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// A sent is a Chat Completions request, as far as a picky server looks at it.
type sent struct {
	text      string
	MaxTokens int `json:"max_tokens"`
	Messages  []struct{ Role string }
}

func (s sent) has(text string) bool { return strings.Contains(s.text, text) }

func (s sent) roles() (roles string) {
	for _, message := range s.Messages {
		roles += message.Role + " "
	}
	return roles
}

// A picky is a compatible server with one thing that it does not take.
type picky struct {
	refuses func(sent) bool
	// status and body are its refusal.
	status int
	body   string
	// replies are the streams that it answers with; the last one repeats.
	replies []string
	models  string

	mu                sync.Mutex
	accepted, refused []sent
}

func (s *picky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		io.WriteString(w, s.models)
		return
	}
	body, _ := io.ReadAll(r.Body)
	request := sent{text: string(body)}
	json.Unmarshal(body, &request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refuses != nil && s.refuses(request) {
		s.refused = append(s.refused, request)
		w.WriteHeader(s.status)
		io.WriteString(w, s.body)
		return
	}
	io.WriteString(w, s.replies[min(len(s.accepted), len(s.replies)-1)])
	s.accepted = append(s.accepted, request)
}

func (s *picky) project(t *testing.T) *blitztest.Project {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	p := blitztest.New(t, blitztest.Files{"a.txt": "apple\n", "sub/b.txt": "banana\n", "sub/AGENTS.md": "Peel it first.\n"})
	p.Setenv("OPENAI_BASE_URL", server.URL)
	p.Setenv("BLITZ_MODEL", "openai/local")
	p.Setenv("BLITZ_MAX_RETRIES", "1")
	return p
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func reading(id, path string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"function":{"name":"read_file","arguments":"{\"path\":\"%s\"}"}}]`, id, path))
}

func whole(data ...string) string {
	return events(append(data, `{"choices":[{"finish_reason":"stop"}]}`, "[DONE]")...)
}

func words(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

func having(text string) func(sent) bool { return func(s sent) bool { return s.has(text) } }

func above(tokens int) func(sent) bool { return func(s sent) bool { return s.MaxTokens > tokens } }

const fruits = `"content":"Two fruits."`

// The refusals are in the servers' own words, as their users have reported them.
func TestARefusalOfARequestsFormIsLearnedFromOnce(t *testing.T) {
	userAfterTool := func(s sent) bool { return strings.Contains(s.roles(), "tool user") }
	twoUsers := func(s sent) bool { return userAfterTool(s) || strings.Contains(s.roles(), "user user") }
	oddID := func(s sent) bool {
		return strings.Count(s.text, `id":"`) != len(regexp.MustCompile(`id":"[[:alnum:]]{9}"`).FindAllString(s.text, -1))
	}
	unreasoned := func(s sent) bool {
		return strings.Count(s.text, `"reasoning_content"`) < strings.Count(s.roles(), "assistant")
	}
	for name, server := range map[string]*picky{
		"Mistral's roles":     {refuses: userAfterTool, status: 400, body: words("Unexpected role 'user' after role 'tool'")},
		"llama.cpp's roles":   {refuses: twoUsers, status: 500, body: words("Jinja Exception: After the optional system message, conversation roles must alternate user and assistant roles")},
		"LM Studio's roles":   {refuses: twoUsers, status: 200, body: events(words("conversation roles must alternate user and assistant roles except for tool calls and results"))},
		"Mistral's ids":       {refuses: oddID, status: 400, body: words("Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.")},
		"stream_options":      {refuses: having("stream_options"), status: 400, body: words("Unrecognized request argument supplied: stream_options")},
		"cache markers":       {refuses: having("cache_control"), status: 422, body: `{"detail":[{"loc":["body","messages",0,"cache_control"],"msg":"Extra inputs are not permitted"}]}`},
		"Cerebras' reasoning": {refuses: having("reasoning_content"), status: 400, body: `{"message":"messages.2.assistant.reasoning_content: property 'messages.2.assistant.reasoning_content' is unsupported"}`},
		"missing reasoning":   {refuses: unreasoned, status: 400, body: words("thinking is enabled but reasoning_content is missing in assistant tool call message at index 4")},
		"Ollama's effort":     {refuses: having("reasoning_effort"), status: 400, body: words(`"granite4:3b" does not support thinking`)},
		"the limit's name":    {refuses: having(`"max_tokens"`), status: 400, body: words("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")},
		"OpenAI's ceiling":    {refuses: above(4096), status: 400, body: words("max_tokens is too large: 8192. This model supports at most 4096 completion tokens, whereas you provided 8192.")},
		"a range":             {refuses: above(2000), status: 400, body: words("Invalid max_tokens value, the valid range of max_tokens is [1, 2000]")},
		"OpenRouter's credit": {refuses: above(3100), status: 402, body: words("This request requires more credits, or fewer max_tokens. You requested up to 8192 tokens, but can only afford 3100.")},
		"vLLM's window":       {refuses: above(5000), status: 400, body: words("max_tokens=8192 cannot be greater than max_model_len=max_total_tokens=8000. Please request fewer output tokens.")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server.replies = []string{
				whole(delta(`"reasoning_content":"Look."`), reading("call_1", "sub/b.txt")), whole(reading("call_2", "a.txt")), whole(delta(fruits)),
			}
			out := server.project(t).Exec("--model", "openai/team-sonnet", "--effort", "low", "Which fruits?")
			blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "Two fruits.")
			blitztest.Equal(t, "refusals", len(server.refused), 1)
			blitztest.Contains(t, strings.Join(notices(out, "retry"), ""), "asking again")
			blitztest.Contains(t, server.accepted[2].text, "Which fruits?", "banana", "Peel it first.", "apple")
			blitztest.Equal(t, "charged calls", len(blitztest.All[*streamio.Usage](out)), 3)
		})
	}
}

func TestARefusalThatNoLessonAnswersStillFails(t *testing.T) {
	for _, message := range []string{"stream_options and the grammar are wrong", "This model supports at most 4096 completion tokens"} {
		server := &picky{refuses: above(0), status: 400, body: words(message)}
		blitztest.Contains(t, server.project(t).Exec("Hello there.").Want(streamio.Failed).Error, message)
		blitztest.Equal(t, "it gave up soon", len(server.refused) <= 4, true)
	}
}

func TestAnErrorThatNamesASmallWindowLeadsToCompaction(t *testing.T) {
	for _, message := range []string{
		"Cannot truncate prompt with n_keep (15028) >= n_ctx (9000)",
		"Trying to keep the first 14538 tokens when context the overflows. However, the model is loaded with context length of only 9000 tokens",
	} {
		long := func(s sent) bool { return len(s.text) > 30_000 }
		server := &picky{refuses: long, status: 200, body: events(words(message)), replies: []string{whole(reading("c", "long.txt")), whole(delta(fruits))}}
		p := server.project(t)
		p.Write("long.txt", strings.Repeat("apples and pears and plums\n", 1000))
		out := p.Exec("Which fruits?")
		out.Want(streamio.Success)
		blitztest.Equal(t, "compactions", len(notices(out, "compacted")), 1)
	}
}

func TestACallThatTheServerCannotParseIsPointedOutToTheModel(t *testing.T) {
	untold := func(s sent) bool { return !s.has("could not read your tool call") }
	for name, server := range map[string]*picky{
		"Groq":            {status: 400, body: `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`},
		"Ollama":          {status: 500, body: words("error parsing tool call: raw='1/2', err=invalid character '/' after top-level value")},
		"Ollama, mid-way": {status: 200, body: events(reading("c", "a.txt"), words("error parsing tool call: unexpected end of JSON input"))},
	} {
		t.Run(name, func(t *testing.T) {
			server.refuses = untold
			server.replies = []string{whole(delta(fruits))}
			p := server.project(t)
			out := p.Exec("Which fruits?")
			blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "Two fruits.")
			blitztest.Equal(t, "calls", calls(out), nil)
			server.refuses = above(0)
			blitztest.Contains(t, p.Exec("Again.").Want(streamio.Stuck).Error, "cannot read")
		})
	}
}

func TestAStreamWithoutAFinishReasonIsWholeOnlyIfItEnds(t *testing.T) {
	server := &picky{replies: []string{events(reading("c", "a.txt"), "[DONE]"), events(delta(fruits), "[DONE]")}}
	out := server.project(t).Exec("Which fruits?")
	blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "Two fruits.")
	blitztest.Equal(t, "retries", notices(out, "retry"), nil)
	halfCall := delta(`"tool_calls":[{"id":"c","function":{"name":"read_file","arguments":"{\"pa"}}]`)
	for _, cut := range []string{events(delta(fruits)), events(halfCall, "[DONE]")} {
		server := &picky{replies: []string{cut}}
		blitztest.Contains(t, server.project(t).Exec("Which fruits?").Want(streamio.Failed).Error, "before the model had finished")
	}
}

func TestARateLimitInsideAStreamIsAFreeRefusal(t *testing.T) {
	limited := map[fake.API]string{
		fake.Anthropic: events(`{"type":"message_start","message":{"usage":{"input_tokens":900}}}`, `{"type":"error","error":{"type":"overloaded_error","message":"Try again in 12ms"}}`),
		fake.Responses: events(`{"type":"response.created"}`, `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Please try again in 0.012s."}}}`),
		fake.Chat:      ": PROCESSING\n\n" + events(delta(`"content":""`), `{"error":{"code":429,"message":"Try again in 12ms"}}`),
		fake.Gemini:    `{"error":{"code":429,"message":"Please retry in 12ms.","status":"RESOURCE_EXHAUSTED"}}`,
	}
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, append(slices.Repeat([]fake.Reply{{Raw: limited[api]}}, 4), fake.Say("At last."))...)
		out := project(t, server).Exec("Hello there.")
		blitztest.Equal(t, "usage", out.Want(streamio.Success).Usage.Tokens, server.Ledger())
		blitztest.Contains(t, strings.Join(notices(out, "retry"), ""), "retry 4 of 6 in 12ms")
	})
}

func TestADailyQuotaIsNotWaitedFor(t *testing.T) {
	const quota = `{"error":{"code":429,"message":"Quota exceeded","details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]}]}}`
	spare := fake.New(t, fake.Anthropic, fake.Say("Here."))
	out := project(t, fake.New(t, fake.Gemini, fake.Reply{Raw: quota}), spare).Exec("--fallback-model", spare.Model(), "Hello there.")
	out.Want(streamio.Success)
	blitztest.Contains(t, out.Notices(), "the quota is for a day")
}

func TestASafetyRefusalNamesItsCategoryAndGoesToTheFallback(t *testing.T) {
	refused := events(`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"category":"cyber","explanation":null}}}`)
	main := always(t, fake.Anthropic, fake.Reply{Raw: refused})
	spare := fake.New(t, fake.Gemini, fake.Say("Patched."), fake.Reply{Refused: true}, fake.Say("Patched too."))
	p := project(t, main, spare)
	blitztest.Contains(t, p.Exec("Fix the overflow.").Want(streamio.Failed).Error, "(cyber)")
	out := p.Exec("--fallback-model", spare.Model(), "Fix the overflow.")
	blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "Patched.")
	blitztest.Contains(t, strings.Join(notices(out, "fallback"), ""), "cyber")
	blitztest.Contains(t, p.Exec("--fallback-model", spare.Model(), "Fix the overflow.").Want(streamio.Failed).Error, "SAFETY")

	azure := &picky{refuses: above(0), status: 400, body: `{"error":{"code":"content_filter","message":"The prompt was filtered"}}`}
	p = azure.project(t)
	p.Env = append(p.Env, spare.Env()...)
	blitztest.Equal(t, "answer", p.Exec("--fallback-model", spare.Model(), "Fix the overflow.").Want(streamio.Success).Result, "Patched too.")
}

func TestClaudeBehindAGatewayKeepsItsCacheAndItsThinking(t *testing.T) {
	server := &picky{replies: []string{
		whole(
			delta(`"reasoning_content":"Lo","thinking_blocks":[{"type":"thinking","thinking":"Lo"}]`),
			delta(`"reasoning_content":"ok.","thinking_blocks":[{"type":"thinking","thinking":"ok."}]`),
			delta(`"thinking_blocks":[{"type":"thinking","thinking":"","signature":"c2ln"},{"type":"redacted_thinking","data":"ZGF0YQ"}]`),
			reading("c", "a.txt")),
		whole(delta(fruits)),
	}}
	p := server.project(t)
	p.Exec("--model", "openai/claude-opus-5-5", "Which fruits?").Want(streamio.Success)
	second := server.accepted[1].text
	blitztest.Contains(t, second, `"thinking_blocks":[{"signature":"c2ln","thinking":"Look.","type":"thinking"},{"data":"ZGF0YQ","type":"redacted_thinking"}]`)
	blitztest.Lacks(t, second, `"content":""`)
	blitztest.Equal(t, "markers", strings.Count(second, "cache_control"), 3)
	p.Exec("--continue", "--model", "openai/qwen3", "And now?").Want(streamio.Success)
	blitztest.Lacks(t, server.accepted[2].text, "cache_control", "thinking_blocks")
}

func TestASignatureInACallsIDGoesBackOnlyToItsModel(t *testing.T) {
	id := "call_1__thought__" + strings.Repeat("c2ln+/", 20)
	server := &picky{replies: []string{whole(reading(id, "a.txt")), whole(delta(fruits))}}
	p := server.project(t)
	p.Exec("Which fruits?").Want(streamio.Success)
	p.Exec("--continue", "And now?").Want(streamio.Success)
	blitztest.Equal(t, "the id, in the call and its result", strings.Count(server.accepted[2].text, id), 2)
	p.Exec("--continue", "--model", "openai/other", "And you?").Want(streamio.Success)
	blitztest.Lacks(t, server.accepted[3].text, "__thought__")
}

func TestALongRunThatReadsNothingFromTheCacheSaysSoOnce(t *testing.T) {
	for cached, want := range map[int64]int{0: 1, 30_000: 0} {
		server := fake.Serve(t, fake.Chat, func(req *fake.Request) fake.Reply {
			reply := fake.Reply{Text: "Step.", Usage: &streamio.Tokens{Input: 40_000 - cached, CachedInput: cached, Output: 9}}
			if req.Index < 7 {
				reply.Calls = []fake.Call{read(fmt.Sprint(req.Index))}
			}
			return reply
		})
		out := project(t, server).Exec("Read on.")
		out.Want(streamio.Success)
		blitztest.Equal(t, "notices", len(notices(out, "no_cache")), want)
	}
}

func TestClaudesNotesBetweenCallsAreShownAndItsThinkingIsNot(t *testing.T) {
	server := fake.New(t, fake.Anthropic, fake.Reply{Reasoning: "Private.", Note: "I will read the list first.", Calls: []fake.Call{read("a.txt")}}, fake.Say("An apple."))
	out := project(t, server).Exec("Which fruit?")
	blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "An apple.")
	blitztest.Equal(t, "first text", blitztest.All[*streamio.Text](out)[0].Text, "I will read the list first.")
	blitztest.Lacks(t, out.Stdout, "Private.")
	blitztest.Equal(t, "sent back", server.Requests()[1].Texts(fake.KindReasoning), []string{"Private.", "I will read the list first."})
}

func TestAGatewayThatRefusesTheRequestForNotesIsAskedWithoutIt(t *testing.T) {
	server := fake.Serve(t, fake.Anthropic, func(req *fake.Request) fake.Reply {
		if req.Header.Get("Anthropic-Beta") != "" {
			return fake.Reply{Status: 400, Error: "Unexpected value(s) for the `anthropic-beta` header"}
		}
		return fake.Say("Hello.")
	})
	project(t, server).Exec("Hello there.").Want(streamio.Success)
	blitztest.Equal(t, "requests", len(server.Requests()), 2)
}

func TestXhighIsSentAsTheNearestEffortThatAModelTakes(t *testing.T) {
	for _, test := range []struct {
		api         fake.API
		model, want string
	}{
		{fake.Anthropic, "claude-sonnet-5-5", "xhigh"}, {fake.Anthropic, "claude-opus-4-6", "high"}, {fake.Anthropic, "claude-haiku-4-5", "18432"},
		{fake.Responses, "gpt-6.1-sol", "xhigh"}, {fake.Chat, "gpt-5.1", "high"},
		{fake.Gemini, "gemini-4-neon", "xhigh"}, {fake.Gemini, "gemini-3.8-flash", "high"},
	} {
		server := fake.New(t, test.api, fake.Say("Hello."))
		project(t, server).Exec("--model", test.model, "--effort", "xhigh", "Hello there.").Want(streamio.Success)
		blitztest.Equal(t, test.model, server.Requests()[0].Effort, test.want)
	}
}

func TestXhighCanBeSetInTheSettings(t *testing.T) {
	server := fake.New(t, fake.Responses, fake.Say("Hello."))
	p := project(t, server)
	p.Settings("effort = 'xhigh'")
	p.Exec("Hello there.").Want(streamio.Success)
	blitztest.Equal(t, "effort", server.Requests()[0].Effort, "xhigh")
}

func TestGoogleAPIKeyChoosesGeminiAndYieldsToItsOwnKey(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Setenv("GOOGLE_GEMINI_BASE_URL", always(t, fake.Gemini, fake.Say("Hello.")).URL)
	p.Setenv("GOOGLE_API_KEY", fake.Key)
	p.Exec("Hello there.").Want(streamio.Success)
	p.Setenv("GOOGLE_API_KEY", "a-key-for-maps-0123456789")
	p.Setenv("GEMINI_API_KEY", fake.Key)
	p.Exec("Hello there.").Want(streamio.Success)
}

func replyLimits(server *fake.Server) (limits []int) {
	for _, request := range server.Requests() {
		limits = append(limits, request.MaxTokens)
	}
	return limits
}

func TestTheReplyLimitSuitsTheModelAndGrowsAfterACut(t *testing.T) {
	for model, want := range map[string][]int{
		"claude-sonnet-5-5": {64_000, 128_000},
		"claude-sonnet-4-5": {32_000, 64_000},
		"anthropic/unknown": {8_192, 32_000},
	} {
		server := fake.New(t, fake.Anthropic, fake.Reply{Endless: true}, fake.Say("Short."))
		project(t, server).Exec("--model", model, "Tell a story.").Want(streamio.Success)
		blitztest.Equal(t, model, replyLimits(server), want)
	}
}

func TestAModelNewerThanTheBuildGetsItsLimitsFromTheProvider(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Say("Hello."))
		server.Described = fake.Description{ID: "next", Window: 500_000, MaxOutput: 20_000}
		prefix, _, _ := strings.Cut(server.Model(), "/")
		project(t, server).Exec("--model", prefix+"/next", "Hello there.").Want(streamio.Success)
		blitztest.Equal(t, "limits", replyLimits(server), []int{20_000})
	})
	vllm := &picky{models: `{"data":[{"id":"other","max_model_len":900000},{"id":"local","max_model_len":8000}]}`, replies: []string{whole(delta(fruits))}}
	vllm.project(t).Exec("Which fruits?").Want(streamio.Success)
	blitztest.Equal(t, "the reply fits the window", vllm.accepted[0].MaxTokens <= 4000, true)
}
