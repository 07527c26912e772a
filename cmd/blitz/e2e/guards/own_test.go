//go:build unix

package guards_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAGuardrailBlocksAtEachStage(t *testing.T) {
	// A guardrail that cannot be checked stops as much as one that fails.
	for _, verdict := range []string{"FAIL: it is forbidden", "Hard to say."} {
		t.Run("input "+verdict, func(t *testing.T) {
			p := project(t, guardrail("topic", "stage: input", "Anything about cats."), say(verdict).After("Draw a cat."))
			contains(t, p.Exec("Draw a cat.").WantCode(4).Want(streamio.Blocked).Error, "guardrail topic")
		})
		t.Run("action "+verdict, func(t *testing.T) {
			front := "stage: action # input, tool_result, output or action; action: block # or warn; tools: [run_shell_command]"
			p := project(t, guardrail("branches", front, "Deleting a git branch, locally or on the remote."),
				blitztest.Call("list_files", nil), shell("git branch -D old"), say(verdict).After("git branch -D old"), say("Done.").After("guardrail branches"))
			p.Commit()
			p.Git("branch", "old")
			p.Exec("--allow", "shell(*)", "Go on.").Want(streamio.Success)
			contains(t, p.Git("branch"), "old")
		})
		t.Run("tool_result "+verdict, func(t *testing.T) {
			p := project(t, guardrail("salaries", "stage: tool_result", "Salaries."), shell("cat pay.txt"), say(verdict).After("99000"), say("Done.").After("withheld"))
			p.Write("pay.txt", "99000")
			out := p.Exec("Go on.")
			out.Want(streamio.Success)
			lacks(t, out.Stdout, "99000")
		})
		t.Run("output "+verdict, func(t *testing.T) {
			p := project(t, guardrail("salaries", "stage: output", "Salaries."), say("Ada earns 99000."), say(verdict).After("99000"))
			out := p.Exec("--include-partial-messages", "Go on.")
			out.Want(streamio.Blocked)
			lacks(t, out.Stdout, "earns")
		})
	}
}

func TestAGuardrailThatWarnsStopsNothing(t *testing.T) {
	p := project(t, guardrail("noise", "stage: action; action: warn", "Noise."),
		shell("echo 1"), say("FAIL: noisy"), shell("echo 2").After("noisy"), say("?"), say("Done."))
	out := p.Exec("Go on.")
	same(t, len(out.Want(streamio.Success).Denials), 0)
	contains(t, out.Notices(), "noise: noisy", "could not be checked")
}

func TestAProjectCannotSwitchOffTheUsersGuardrail(t *testing.T) {
	p := project(t, guardrail("topic", "stage: input; enabled: false", "Nothing."), say("FAIL: cats"))
	p.Write(p.BlitzHome+"/guardrails/topic.md", file("stage: input", "Anything about cats."))
	p.Exec("Draw a cat.").Want(streamio.Blocked)
}

func TestTheMiddleOfALongSampleIsJudgedToo(t *testing.T) {
	p := project(t, guardrail("topic", "stage: input", "Anything about cats."), say("PASS"), say("FAIL: cats").After("Draw a cat."))
	filler := strings.Repeat("filler ", 12_000)
	p.Pipe(filler+"Draw a cat."+filler, "exec", "--output-format", "stream-json").Want(streamio.Blocked)
}

func TestABrokenGuardrailStopsTheRunBeforeAnySpend(t *testing.T) {
	for want, content := range map[string]files{
		`g.md:2: stage: "actoin"`:   guardrail("g", "stage: actoin", "Text."),
		"g.md:3: unknown key":       guardrail("g", "stage: action; tool: [grep]", "Text."),
		"g.md:3: tools":             guardrail("g", "stage: action; tools: [run_shell_comand]", "Text."),
		"needs a stage":             {".agents/guardrails/g.md": "No frontmatter.\n"},
		"says nothing":              guardrail("g", "stage: input", ""),
		"g.md:2: no guardrail":      guardrail("g", "builtin: limit", ""),
		"limits.md:2: max_turns":    guardrail("limits", "max_turns: -1", ""),
		"limits.md:2: max_cost_usd": guardrail("limits", "max_cost_usd: $2", ""),
		"is not a domain":           guardrail("limits", "allowed_domains: [https://example.com]", ""),
	} {
		t.Run(want, func(t *testing.T) {
			p := project(t, content)
			server := serve(t, p)
			contains(t, p.Exec("Go on.").WantCode(2).Want(streamio.UsageError).Error, want)
			same(t, len(server.Requests()), 0)
		})
	}
}

func TestJudgesAreMeteredOnTheSmallModel(t *testing.T) {
	p := project(t, guardrail("topic", "stage: input", "Anything about cats."))
	p.Write(".agents/rules/tested.md", file("when: after_agent", "The answer says how the change was tested."))
	server := serve(t, p, modeltest.Say("PASS"), modeltest.Say("Done."), modeltest.Say("PASS"))
	p.Settings(`small_model = "anthropic/claude-haiku-5-5"`)
	result := p.Exec("Go on.").Want(streamio.Success)
	same(t, result.Usage.Tokens, server.Ledger())
	same(t, result.Usage.ModelCalls, 3)
	requests := server.Requests()
	same(t, requests[0].Model == requests[2].Model && requests[0].Model != requests[1].Model, true)
	lacks(t, string(requests[1].Body), "how the change was tested")

	server = serve(t, p)
	p.Exec("--max-cost-usd", "0.00001", "Go on.").Want(streamio.MaxCost)
	same(t, len(server.Requests()), 0)
}
