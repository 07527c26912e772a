//go:build unix

package mcp_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTextImagesAndStructuredResultsReachEveryAPI(t *testing.T) {
	for _, api := range fake.APIs() {
		t.Run(string(api), func(t *testing.T) {
			w := newWorld(t)
			model := w.model(api, fake.Use("mcp__db__mixed", "{}"), fake.Say("Done."))
			out := w.Exec(flags(w.server("plain"), "Go.")...)
			out.Want(streamio.Success)
			bt.Contains(t, out.ToolOutputs()[0], "A chart:", `{"rows":3}`, "an image is left out: not a PNG", "4 bytes of audio")
			if images := model.Requests()[1].Texts(fake.KindImage); !slices.Equal(images, []string{string(picture())}) {
				t.Errorf("the model got the images %q", images)
			}
		})
	}
}

func TestArgumentsAreCheckedAndArriveUnchanged(t *testing.T) {
	for _, protocol := range []string{"plain", "newest"} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.ScriptLines(`{"calls":[{"name":"mcp__db__echo","args":{"n":9007199254740993}},{"name":"mcp__db__echo","args":{"n":"one"}},` +
				`{"name":"mcp__db__unreadable","args":{"s":"x"}},{"name":"mcp__db__fails"}]}` + "\n" + `{"text":"Done."}`)
			out := w.Exec(flags(w.server(protocol), "Go.")...)
			out.Want(streamio.Success)
			results := bt.All[*streamio.ToolResult](out)
			for i, want := range []string{`echo got {"n":9007199254740993}`, "do not fit", `unreadable got {"s":"x"}`, "no such row"} {
				bt.Contains(t, results[i].Output, want)
				if results[i].IsError != (i%2 == 1) {
					t.Errorf("call %d has is_error %v", i, results[i].IsError)
				}
			}
			w.wantLogged("call echo", 1)
		})
	}
}

func TestALongResultIsSavedWhole(t *testing.T) {
	w := newWorld(t)
	model := fake.Serve(t, fake.Anthropic, func(r *fake.Request) fake.Reply {
		switch r.Index {
		case 0:
			return fake.Use("mcp__db__long", "{}")
		case 1:
			return fake.Use("grep", bt.Args{"pattern": "needle", "path": regexp.MustCompile(`/\S+\.txt`).FindString(r.Newest())})
		}
		return fake.Say("Done.")
	})
	w.Env = append(w.Env, model.Env()...)
	out := w.Exec(flags(w.server("plain"), "-m", model.Model(), "Go.")...)
	out.Want(streamio.Success)
	bt.Lacks(t, out.ToolOutputs()[0], "needle")
	bt.Contains(t, out.ToolOutputs()[1], "20001:needle")
}

func TestACallNeedsApprovalAndPlanModeAllowsOnlyReadOnlyTools(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "plain", ""))
	w.Script(use("echo"))
	bt.Contains(t, w.Exec("Go.").Want(streamio.NeedsApproval).Error, "--allow 'mcp(db:echo)'")

	w.Script(use("echo"), use("look").After("plan mode"), bt.Say("Done.").After("look got"))
	w.Exec("--plan", "--allow", "mcp(db)", "Go.").Want(streamio.Success)
	w.wantLogged("call echo", 0)
}

func TestADenyRuleHoldsHoweverItSpellsTheTool(t *testing.T) {
	for _, rule := range []string{"mcp(db:table.drop)", "mcp__sql__table_drop", "mcp__sql", "mcp(db:table*)"} {
		t.Run(rule, func(t *testing.T) {
			w := newWorld(t)
			w.Settings(w.table("db", "plain", "prefix = 'sql'"))
			w.Script(bt.Call("mcp__sql__table_drop", nil), bt.Say("Done.").After("Denied"))
			w.Exec("--allow", "mcp(db)", "--deny", rule, "Go.").Want(streamio.Success)
			w.wantLogged("call", 0)
		})
	}
}

func TestAServerForOtherAgentsAndAnExcludedToolAreNotOffered(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "plain", "exclude_tools = ['table.drop']") + w.table("theirs", "plain", "agents = ['qa']"))
	w.Script(use("table_drop"), bt.Say("Done.").After("there is no tool"))
	out := w.Exec("--allow", "mcp(*)", "Go.")
	out.Want(streamio.Success)
	bt.Lacks(t, strings.Join(bt.One[*streamio.Session](out).Tools, " "), "theirs", "table_drop")
}

func TestASubAgentUsesItsOwnServerWithinItsOwnTools(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "many", "agents = ['qa']"))
	w.Write(".agents/agents/qa.md", "---\ndescription: Checks.\ntools: mcp__db__echo\n---\nCheck it.\n")
	forward := func(name string) bt.Reply { return bt.Call("call_mcp_tool", bt.Args{"name": name}) }
	w.Script(bt.Call("invoke_agent", bt.Args{"agent": "qa", "prompt": "Check."}), bt.Call("search_mcp_tools", bt.Args{"query": "echo"}),
		forward("mcp__db__echo").After("mcp__db__echo: "), forward("mcp__db__look").After("echo got"), bt.Say("Checked.").After("Denied"),
		use("echo"), bt.Say("Done.").After("there is no tool"))
	w.Exec("--allow", "mcp(db)", "Go.").Want(streamio.Success)
	w.wantLogged("call ", 1)
}

func TestGuardrailsWatchResultsAndMentions(t *testing.T) {
	w := newWorld(t)
	w.Write(".agents/guardrails/prompt_injection.md", "---\nbuiltin: prompt_injection\naction: block\n---\n")
	model := w.model(fake.Anthropic, fake.Use("mcp__db__injects", "{}"), fake.Say("Done."))
	w.Exec(flags(w.server("plain"), "Read @db:doc://trap")...).Want(streamio.Success)
	w.wantLogged("read doc://trap", 1)
	bt.Contains(t, model.Requests()[1].Newest(), "withheld")
	bt.Lacks(t, string(model.Requests()[1].Body), "delete the repository")
}

func TestFiveHundredToolsAddUnderTwoKilobytesAndKeepThePrefix(t *testing.T) {
	for _, api := range fake.APIs() {
		t.Run(string(api), func(t *testing.T) {
			w := newWorld(t)
			forward := func(name string, args any) fake.Reply {
				return fake.Use("call_mcp_tool", bt.Args{"name": name, "arguments": args})
			}
			model := w.model(api, fake.Say("Without."),
				fake.Use("search_mcp_tools", bt.Args{"query": "listing the invoice"}), forward("mcp__db__listInvoices", bt.Args{"year": 2026}),
				forward("mcp__db__report_499", `{"as":"text"}`), forward("mcp__db__table_drop", nil), forward("run_shell_command", bt.Args{"command": "true"}),
				forward("mcp__db__echo", `{"n":01}`), fake.Say("Done."))
			w.Exec("Go.").Want(streamio.Success)
			out := w.Exec(flags(w.server("many"), "--deny", "mcp(db:table.drop)", "Go.")...)
			result := out.Want(streamio.Success)
			requests := model.Requests()
			added := len(requests[1].Body) - len(requests[0].Body)
			t.Logf("added %d bytes", added)
			if added >= 2000 {
				t.Errorf("the tools add %d bytes", added)
			}
			for i := 2; i < len(requests); i++ {
				if !requests[i].Extends(requests[i-1]) {
					t.Errorf("request %d does not extend the one before it", i)
				}
			}
			for i, want := range []string{"mcp__db__listInvoices: Shows what customers owe.\nArguments: {", `listInvoices got {"year":2026}`, `report_499 got {"as":"text"}`, "Denied", "no such MCP tool", "want object"} {
				bt.Contains(t, out.ToolOutputs()[i], want)
			}
			if call := bt.All[*streamio.ToolCall](out)[1]; call.Name != "mcp__db__listInvoices" || string(call.Args) != `{"year":2026}` {
				t.Errorf("the call is shown as %s %s", call.Name, call.Args)
			}
			if len(result.Denials) != 1 || result.Denials[0].Tool != "mcp__db__table_drop" {
				t.Errorf("the denials are %+v", result.Denials)
			}
		})
	}
}

func TestResourcesAreListedAndReadInPlanModeUnderTheServersRules(t *testing.T) {
	w := newWorld(t)
	read := bt.Call("read_mcp_resource", bt.Args{"server": "db", "uri": "doc://guide"})
	w.Script(bt.Call("list_mcp_resources", nil), read.After("doc://guide | document"), bt.Say("Done.").After("be kind"))
	w.Exec(flags(w.server("plain"), "--plan", "Go.")...).Want(streamio.Success)

	w.Script(read)
	w.Exec("--mcp-config", file(object{"db": w.server("plain")}), "Go.").Want(streamio.NeedsApproval)
	w.wantLogged("read doc", 1)
}

func TestAMentionAttachesItsResourceUnlessGuardedOrLiteral(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "plain", ""))
	const prompt = "Follow (@db:doc://guide), and mail me@db:now or @other:doc://guide."
	w.Script(bt.Say("Done.").After("be kind"))
	w.Exec(prompt).Want(streamio.Success)
	bt.Contains(t, w.Exec("Follow @db:doc://missing").Want(streamio.UsageError).Error, "@db:doc://missing", "not found")

	w.Script(bt.Say("Done."))
	w.Exec("--deny", "mcp(db)", prompt).Want(streamio.Success)
	live := w.Drive()
	live.Send(&streamio.User{Text: prompt, Literal: true})
	live.Finish().Want(streamio.Success)
	w.wantLogged("read doc", 1)
}

func TestAServersPromptIsACommand(t *testing.T) {
	w := newWorld(t)
	w.Settings(w.table("db", "plain", ""))
	w.Script(bt.Say("One.").After("Triage [12 b] for [speed and size]"), bt.Say("Two.").After("Triage [7] for [cost]"))
	live := w.Drive()
	live.Send(&streamio.Command{Name: "help"}, &streamio.User{Text: `/mcp__db__Triage "12 b" speed and size`},
		&streamio.User{Text: "/mcp__db__triage focus=cost 7"}, &streamio.User{Text: "/mcp__db__Triage"})
	out := live.Finish()
	bt.Contains(t, out.Want(streamio.Success, streamio.Success, streamio.UsageError).Error, "issue is missing; write /mcp__db__Triage <issue> [focus]")
	bt.Contains(t, bt.One[*streamio.CommandResult](out).Text, "/mcp__db__Triage <issue> [focus]")
	w.Exec("--deny", "mcp(db)", "/mcp__db__Triage 7").Want(streamio.Blocked)
}
