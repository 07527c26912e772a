package model_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTextAndParallelCallsMakeARoundTrip(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		const text = "Reading <both> \"files\" — 日本語 🙂\n"
		server := fake.New(t, api, fake.Reply{Text: text, Calls: reads("a.go", "b.go")}, fake.Say("Done."))
		c := converse(t, server)
		reply := c.step()
		equal(t, "text", reply.Message.Text(), text)
		equal(t, "deltas", c.deltas.String(), text)
		equal(t, "calls", callsOf(reply), []string{`read_file{"path":"a.go"}`, `read_file{"path":"b.go"}`})
		equal(t, "stop", reply.Stop, model.Finished)
		equal(t, "last text", c.step().Message.Text(), "Done.")

		sent := last(server)
		equal(t, "system", sent.System, c.System)
		equal(t, "limit", sent.MaxTokens, c.MaxTokens)
		equal(t, "tools", sent.Tools, []fake.Tool{{Name: "read_file", Description: "Read.", Schema: c.Tools[0].Schema}})
		equal(t, "texts", sent.Texts(fake.KindText), []string{"Fix the test.", text})
		equal(t, "results", sent.Texts(fake.KindResult), []string{`result of {"path":"a.go"}`, `result of {"path":"b.go"}`})
		equal(t, "connections", server.Connections(), 1)
	})
}

func TestUsageEqualsTheLedgerAndEachRequestHitsTheCache(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		// 15 calls and their results are more blocks than Anthropic looks back.
		many := reads(strings.Split("abcdefghijklmno", "")...)
		server := fake.New(t, api, fake.Reply{Reasoning: "Where is it?", Calls: reads("a")}, fake.Reply{Calls: many}, fake.Say("Found."), fake.Say("Done."))
		c := converse(t, server)
		c.System = strings.Repeat("Be careful. ", 500)
		var total streamio.Tokens
		for step := range 4 {
			c.MaxTokens -= 100 // as a budget runs down
			used := c.step().Tokens
			total = streamio.Tokens{
				Input: total.Input + used.Input, CachedInput: total.CachedInput + used.CachedInput,
				CacheWrite: total.CacheWrite + used.CacheWrite, Output: total.Output + used.Output,
			}
			if step == 0 {
				continue
			}
			previous := server.Requests()[step-1]
			current := server.Requests()[step]
			equal(t, "cached tokens", used.CachedInput, previous.Tokens())
			before := unmarked(previous.Body)
			after := unmarked(current.Body)
			before = bytes.TrimRight(before[:bytes.LastIndexByte(before, ']')], "]}")
			if !current.Extends(previous) || !bytes.HasPrefix(after, before) {
				t.Errorf("step %d does not extend the one before:\n%s\n%s", step, before, after)
			}
		}
		equal(t, "tokens", total, server.Ledger())
	})
}

func unmarked(body []byte) []byte {
	return bytes.ReplaceAll(body, []byte(`,"cache_control":{"type":"ephemeral"}`), nil)
}

func TestAOneOffRequestPaysForNoCacheWrite(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		c := converse(t, fake.New(t, api, fake.Say("Yes.")))
		c.System = strings.Repeat("Judge this. ", 500)
		c.Tools = nil
		c.CacheKey = ""
		equal(t, "cache write", c.step().Tokens.CacheWrite, 0)
	})
}

func TestImagesReachTheModelFromPromptsAndResults(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Reply{Calls: reads("1.png", "2.png", "a.go")}, fake.Say("I see."), fake.Say("Yes."))
		c := converse(t, server)
		c.Messages[0].Blocks = append(c.Messages[0].Blocks, model.Block{Image: new(png("0"))})
		c.step()
		c.Messages[2].Result().Images = []model.Image{png("1")}
		c.Messages[2].Result().IsError = true
		c.Messages[3].Result().Images = []model.Image{png("2"), png("3")}
		c.Messages[3].Result().Output = ""
		c.step()
		c.step()
		equal(t, "images", last(server).Texts(fake.KindImage), []string{picture + "0", picture + "1", picture + "2", picture + "3"})
		equal(t, "extends", last(server).Extends(server.Requests()[1]), true)
	})
}

func TestEffortIsSaidInEachModelsOwnWords(t *testing.T) {
	for _, test := range []struct {
		api  fake.API
		name string
		want string // for none, low, medium, high and max
	}{
		{fake.Anthropic, "anthropic/claude-sonnet-5-5", ",low,medium,high,max"},
		{fake.Anthropic, "anthropic/claude-haiku-4-5-20251001", ",1024,4096,12288,24576"},
		{fake.Responses, "openai/gpt-6.1-sol", ",low,medium,high,max"},
		{fake.Anthropic, "anthropic/anthropic/claude-haiku-4.5", ",1024,4096,12288,24576"},
		{fake.Responses, "openai/gpt-5.5-pro", ",medium,medium,high,xhigh"},
		{fake.Gemini, "gemini/gemini-4-neon", ",low,medium,high,xhigh"},
		{fake.Responses, "openai/gpt-4.1", ",,,,"},
		{fake.Chat, "openai/gpt-5.5", ",low,medium,high,xhigh"},
		{fake.Chat, "openai/qwen3:8b", ",low,medium,high,high"},
		{fake.Gemini, "gemini/gemini-3.8-flash", ",low,medium,high,high"},
		{fake.Gemini, "gemini/gemini-2.5-pro", ",1024,8192,16384,24576"},
	} {
		server := fake.Serve(t, test.api, func(*fake.Request) fake.Reply { return fake.Say("ok") })
		c := converseWith(t, test.name, server.Env()...)
		var got []string
		for _, effort := range []string{"", "low", "medium", "high", "max"} {
			c.Effort, c.MaxTokens = effort, c.model.MinTokens(effort)
			c.step()
			got = append(got, last(server).Effort)
			equal(t, test.name+" limit", last(server).MaxTokens, c.MaxTokens)
		}
		equal(t, test.name, strings.Join(got, ","), test.want)
	}
}

func signatures(req *fake.Request) (found []string) {
	for _, item := range req.Items {
		if item.Signature != "" && !strings.HasPrefix(item.Signature, "skip_") {
			found = append(found, item.Signature)
		}
	}
	return found
}

func reasonedReplies() []fake.Reply {
	return []fake.Reply{
		{Reasoning: "If a < b && \"c\",\n\tthen 思考.", Text: "Looking.", Calls: reads("a", "b")},
		{Signed: true, Calls: reads("c")},
		{Signed: true, Text: "Found it."},
		fake.Say("Done."),
	}
}

func TestSignedReasoningSurvivesSavingAndLoading(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, reasonedReplies()...)
		c := converse(t, server)
		for range 4 {
			c.step()
			c.reload()
		}
		equal(t, "signatures sent back", len(signatures(last(server))), 3)
	})
}

func TestAnotherModelGetsTheConversationWithoutItsReasoning(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, from fake.API) {
		first := converse(t, fake.New(t, from, reasonedReplies()...))
		for range 3 {
			first.step()
		}
		for _, to := range fake.APIs() {
			server := fake.New(t, to, fake.Say("Taking over."))
			second := converseWith(t, server.Model()+"-other", server.Env()...)
			second.Messages = first.Messages
			second.step()
			equal(t, "signatures", signatures(last(server)), nil)
			equal(t, "calls", len(last(server).Texts(fake.KindCall)), 3)
		}
	})
}

func TestReasoningThatWasStrippedLeavesAValidConversation(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, reasonedReplies()...)
		c := converse(t, server)
		for range 3 {
			c.step()
		}
		c.reload()
		for _, message := range c.Messages {
			for i := range message.Blocks {
				message.Blocks[i].Opaque = nil
			}
		}
		c.System = "A new prompt."
		c.step()
		equal(t, "signatures", signatures(last(server)), nil)
	})
}

func TestEmptyAndOddMessagesAreStillAccepted(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Reply{}, fake.Reply{Reasoning: "Only a thought."}, fake.Reply{Text: "\n\n", Calls: reads("a", "b")}, fake.Say(" "), fake.Say("ok"))
		c := converse(t, server)
		c.System = ""
		c.Messages = []*model.Message{model.UserText(" "), model.UserText("bad \xff bytes \x00")}
		for range 3 {
			c.step()
		}
		for i, message := range c.Messages[len(c.Messages)-2:] {
			message.Result().Output = ""
			message.Result().IsError = i == 0
		}
		c.Messages = append(c.Messages, model.UserText("A notice after the results."))
		c.step()
		equal(t, "text", c.step().Message.Text(), "ok")
	})
}

func TestAReplyCutByTheLimitHoldsNoPartOfACall(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		long := strings.Repeat("x", 400)
		server := fake.New(t, api, fake.Reply{Text: "Both.", Calls: reads("a", long)}, fake.Reply{Signed: true, Calls: reads(long)},
			fake.Reply{Reasoning: long}, fake.Reply{Endless: true}, fake.Say("ok"))
		c := converse(t, server)
		c.MaxTokens = 20
		whole := []string{`read_file{"path":"a"}`}
		// Gemini sends nothing of the call that was cut, so the one before it is the last.
		if api == fake.Gemini {
			whole = nil
		}
		for _, want := range [][]string{whole, nil, nil, nil} {
			reply := c.step()
			equal(t, "stop", reply.Stop, model.Truncated)
			equal(t, "calls", callsOf(reply), want)
			equal(t, "output tokens", reply.Tokens.Output, 20)
		}
		c.step()
	})
}

func TestARefusedReplyRunsNoCall(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		reply := converse(t, fake.New(t, api, fake.Reply{Text: "I will", Calls: reads("a"), Refused: true})).step()
		equal(t, "stop", reply.Stop, model.Refused)
		equal(t, "calls", callsOf(reply), nil)
	})
}

func TestMalformedArgumentsAreKeptApartAndDoNotSpoilTheHistory(t *testing.T) {
	for _, api := range []fake.API{fake.Anthropic, fake.Responses, fake.Chat} {
		for args, meant := range map[string]string{
			`{"path":`: `{}`, `[1]`: `{}`, `{"a":01}`: `{}`,
			`{"a":1}}`: `{"a":1}`, "{\"a\":\"\n\"}": `{"a":"\n"}`, `{"a":1,}`: `{"a":1}`,
		} {
			c := converse(t, fake.New(t, api, fake.Use("read_file", args), fake.Say("Sorry.")))
			equal(t, string(api), callsOf(c.step()), []string{"read_file" + meant + strings.TrimSpace(args)})
			c.step()
		}
	}
}

func TestMissingOrZeroUsageIsUnknownNotFree(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		c := converse(t, fake.New(t, api, fake.Reply{Text: "a", NoUsage: true}, fake.Reply{Text: "b", Usage: &streamio.Tokens{}},
			fake.Reply{Text: "c", Usage: &streamio.Tokens{Input: 50}}))
		for range 3 {
			equal(t, "tokens", c.step().Tokens, nil)
		}
	})
}

func TestAwkwardToolsAreAdaptedOrDroppedWithOneNotice(t *testing.T) {
	adapted := map[string]string{
		"none":       ``,
		"bare":       `{"type":"object"}`,
		"booleans":   `{"type":"object","properties":{"any":true,"none":false,"either":{"anyOf":[true,{"type":"null"}]}}}`,
		"bare_array": `{"type":"object","properties":{"list":{"type":"array"}}}`,
		"union":      `{"oneOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"type":"number"}}}]}`,
		"reference":  `{"$ref":"#/$defs/in","$defs":{"in":{"type":"object","properties":{"next":{"$ref":"#/$defs/in"}}}}}`,
		"draft4": `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"n":{"minimum":1,"exclusiveMinimum":true,"required":true},` +
			`"pair":{"type":"array","items":[{"type":"string"}]}}}`,
	}
	dropped := map[string]string{
		"has space": `{}`, strings.Repeat("n", 65): `{}`, "not_json": `{`, "not_object": `{"type":"string"}`,
		"remote": `{"properties":{"a":{"$ref":"https://example.com/a.json"}}}`,
	}
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Say("a"), fake.Say("b"))
		c := converse(t, server)
		want := map[string]bool{"read_file": true, "odd_key": api.Format() != fake.Anthropic, "1st": api.Format() != fake.Gemini}
		c.Tools = append(c.Tools, model.ToolSpec{Name: "odd_key", Schema: []byte(`{"properties":{"$top":{}}}`)}, model.ToolSpec{Name: "1st"})
		for offered, schemas := range map[bool]map[string]string{true: adapted, false: dropped} {
			for name, schema := range schemas {
				c.Tools = append(c.Tools, model.ToolSpec{Name: name, Schema: []byte(schema)})
				want[name] = offered
			}
		}
		c.step()
		c.step()
		for name, offered := range want {
			noticed := slices.ContainsFunc(c.notices, func(notice string) bool {
				return strings.HasPrefix(notice, fmt.Sprintf("tool_dropped: the tool %q", name))
			})
			equal(t, name+" offered and noticed", [2]bool{last(server).Offers(name), noticed}, [2]bool{offered, !offered})
		}
		equal(t, "notices", len(c.notices), len(c.Tools)-len(last(server).Tools))
	})
}

func TestConcurrentRequestsShareAProviderAndAHistory(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		c := converse(t, fake.Serve(t, api, func(req *fake.Request) fake.Reply { return fake.Say(req.Newest()) }))
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				req := c.Request
				req.OnText = nil
				req.Messages = []*model.Message{c.Messages[0], model.UserText(fmt.Sprint(i))}
				if reply, err := c.model.Provider.Generate(t.Context(), &req); err != nil || reply.Message.Text() != fmt.Sprint("Fix the test.\n", i) {
					t.Errorf("request %d got %v, %v", i, reply, err)
				}
			})
		}
		group.Wait()
	})
}

// The suite is worth only as much as the fakes' strictness.
func TestTheFakesRefuseWhatTheAPIsRefuse(t *testing.T) {
	spoilers := map[string]func(*conversation){
		"no result":    func(c *conversation) { c.Messages[2] = model.UserText("No result.") },
		"no open call": func(c *conversation) { c.Messages = append(c.Messages, c.Messages[2]) },
		"altered": func(c *conversation) {
			for _, block := range c.Messages[1].Blocks {
				if i := bytes.Index(block.Opaque, []byte(`=`)); i > 0 {
					block.Opaque[i] = 'A'
				}
			}
		},
	}
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		for name, spoil := range spoilers {
			t.Run(name, func(t *testing.T) {
				server := fake.New(t, api, fake.Reply{Reasoning: "Hm.", Calls: reads("a")})
				server.ExpectRefusals = true
				c := converse(t, server)
				c.step()
				spoil(c)
				c.fail(t.Context(), map[bool]model.Fault{false: model.Rejected, true: model.StaleReasoning}[name == "altered"], "400")
			})
		}
	})
}

func TestUnusualButValidArgumentsGoBackUnchanged(t *testing.T) {
	const args = `{"huge":1e999,"digits":9007199254740993,"escapes":"\u0000\/\ud83d\ude42","":[[{}],null],"twice":1,"twice":2}`
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Use("read_file", args), fake.Say("ok"))
		c := converse(t, server)
		c.step()
		c.step()
		equal(t, "arguments", last(server).Texts(fake.KindCall), []string{args})
	})
}

func TestArgumentsNestedTooDeeplyAreMalformed(t *testing.T) {
	for _, depth := range []int{200, 9_998, 20_000} {
		c := converse(t, fake.New(t, fake.Anthropic, fake.Use("read_file", `{"a":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}"), fake.Say("ok")))
		equal(t, "malformed", c.step().Message.Calls()[0].Malformed != "", depth > 200)
		c.step()
	}
}
