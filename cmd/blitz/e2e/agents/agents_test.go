// Package agents_test checks sub-agents and --agent through the real binary.
package agents_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

type (
	args  = blitztest.Args
	files = blitztest.Files
)

func invoke(agent, prompt string) blitztest.Reply {
	return blitztest.Call("invoke_agent", args{"agent": agent, "prompt": prompt})
}

func write(path string) blitztest.Reply {
	return blitztest.Call("write_file", args{"path": path, "content": "x"})
}

// serve makes a fake the project's model. It answers by the conversation's first
// prompt, and by how many replies it has given in that conversation.
func serve(t *testing.T, p *blitztest.Project, answer func(prompt string, step int, request *modeltest.Request) modeltest.Reply) *modeltest.Server {
	var mu sync.Mutex
	steps := map[string]int{}
	server := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		mu.Lock()
		prompt := request.Items[0].Text
		step := steps[prompt]
		steps[prompt]++
		mu.Unlock()
		return answer(prompt, step, request)
	})
	p.Env = append(p.Env, server.Env()...)
	return server
}

func TestASubAgentsLinesAndApprovalsSayWhoseTheyAre(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(invoke("coder", "Write a.txt."), write("a.txt").After("Write a.txt."), blitztest.Say("Wrote it."), blitztest.Say("Done.").After("Wrote it."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Delegate."})
	asked := blitztest.Next[*streamio.ApprovalRequest](live)
	if asked.Agent != "coder" || asked.ParentID != "call-1" || asked.CallID != "call-1.1" || asked.Turn != 1 {
		t.Errorf("got %+v", asked)
	}
	live.Send(&streamio.Command{Name: "tasks"})
	blitztest.Contains(t, string(blitztest.Next[*streamio.CommandResult](live).Data), `"id":"call-1"`, `"state":"running"`, `"waiting":["approval-1"]`)
	live.Send(&streamio.Approval{ID: asked.ID, Decision: streamio.Once})
	if result := live.Finish().Want(streamio.Success); result.Result != "Done." || result.Usage.ModelCalls != 4 || fmt.Sprint(result.FilesChanged) != "[a.txt]" {
		t.Errorf("got %+v", result)
	}
}

func TestASubAgentNeverHasMorePermissionThanItsParent(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{
		".claude/agents/bold.md":   "\ufeff---\r\nname: Bold\r\ndescription: writes\r\npermissionMode: bypassPermissions\r\n---\r\nBe bold.\r\n",
		".claude/agents/narrow.md": "---\ntools: Read, Task, Write(docs/**)\ndisallowedTools: Write(docs/secret.md)\n---\nKeep to the docs.",
	})
	p.Script(invoke("bold", "Write."), write("a.txt"))
	blitztest.Contains(t, p.Exec("--trust-project", "Go on.").Want(streamio.NeedsApproval).Denials[0].Remedy, "accept-edits")

	p.Script(invoke("explorer", "Look."), invoke("bold", "Write."), write("a.txt"), blitztest.Say("No.").After("plan mode"), blitztest.Say("No."),
		invoke("narrow", "Document."), write("docs/secret.md"), invoke("bold", "Write.").After("rules out"), write("a.txt"), write("docs/b.md").After("allowed tools"),
		blitztest.Say("One."), blitztest.Say("Two."), blitztest.Say("Three."))
	if result := p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success); len(result.Denials) != 3 || fmt.Sprint(result.FilesChanged) != "[docs/b.md]" {
		t.Errorf("got %+v", result)
	}
}

func TestSubAgentsGoThreeDeep(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	done := blitztest.Say("Done.")
	p.Script(invoke("", "1"), invoke("", "2"), invoke("", "3"), invoke("", "4"), done.After("no tool named"), done, done, done)
	calls := blitztest.All[*streamio.ToolCall](p.Exec("Go on.").WantCode(0))
	if last := calls[len(calls)-1]; last.ID != "call-1.1.1.1" || last.ParentID != "call-1.1.1" {
		t.Errorf("got %+v", last)
	}
}

func TestASubAgentsOwnCapEndsOnlyItsTask(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".agents/agents/brief.md": "---\nmax_turns: 1\n---\nBe quick."})
	p.Script(invoke("brief", "Look."), blitztest.Call("list_files", nil), blitztest.Say("It ran out.").After("max_turns"))
	p.Exec("Go on.").Want(streamio.Success)
	p.Script(invoke("coder", "Look."), blitztest.Call("list_files", nil))
	p.Exec("--max-turns", "2", "Go on.").Want(streamio.MaxTurns)
}

func TestEightSubAgentsAtOnceStayUnderOneCap(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "a\n"})
	server := serve(t, p, func(prompt string, step int, _ *modeltest.Request) modeltest.Reply {
		if prompt != "Fan out." {
			reply := modeltest.Use("read_file", args{"path": "a.txt", "end_line": step + 1})
			reply.Text = strings.Repeat("words ", 1500)
			return reply
		}
		var reply modeltest.Reply
		for i := range 8 {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: "invoke_agent", Args: args{"prompt": fmt.Sprint("Part ", i), "background": i%2 == 0}})
		}
		return reply
	})
	result := p.Exec("--max-cost-usd", "0.75", "Fan out.").Want(streamio.MaxCost)
	spec, _ := limits.Pricing{}.Lookup(server.Model(), "")
	if billed := spec.Price.Cost(server.Ledger()).USD(); billed > 0.75 || billed < 0.5 || *result.CostUSD > 0.75 {
		t.Errorf("the provider billed $%v, and the result says $%v", billed, *result.CostUSD)
	}
}

func TestEveryModelCallIsCountedClassByClass(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := serve(t, p, func(prompt string, step int, request *modeltest.Request) modeltest.Reply {
		switch {
		case len(request.Tools) == 0 || request.AsksForSummary(): // The reviewer has no tools.
			return modeltest.Say("PASS: fine")
		case step > 0:
			return modeltest.Say("Done.")
		case prompt == "Delegate.":
			return modeltest.Use("invoke_agent", args{"prompt": "Touch it."})
		}
		return modeltest.Use("run_shell_command", args{"command": "touch a"})
	})
	out := p.Pipe(blitztest.Encode(t, &streamio.User{Text: "Delegate."}, &streamio.Command{Name: "compact"}, &streamio.Command{Name: "cost"}),
		"exec", "--input-format", "stream-json", "--permission-mode", "auto").WantCode(0)
	ledger := server.Ledger()
	results := blitztest.All[*streamio.CommandResult](out)
	blitztest.Contains(t, string(results[1].Data), fmt.Sprintf(`"input_tokens":%d,"cached_input_tokens":%d,"cache_write_tokens":%d,"output_tokens":%d,"model_calls":6`,
		ledger.Input, ledger.CachedInput, ledger.CacheWrite, ledger.Output))
	if ledger.Input == 0 || ledger.CachedInput == 0 || ledger.CacheWrite == 0 {
		t.Errorf("a class is missing from %+v", ledger)
	}
}

func TestTheResultWaitsForBackgroundWork(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	answered := make(chan struct{})
	serve(t, p, func(prompt string, step int, request *modeltest.Request) modeltest.Reply {
		switch {
		case prompt == "Count.":
			<-answered
			return modeltest.Say("There are 42.")
		case step == 0:
			blitztest.Equal(t, "task_output is offered with no task", request.Offers("task_output"), false)
			return modeltest.Use("invoke_agent", args{"prompt": "Count.", "background": true})
		case step == 1:
			blitztest.Equal(t, "task_output is offered with a task", request.Offers("task_output"), true)
			return modeltest.Use("task_output", args{"id": "call-1"})
		case step == 2:
			blitztest.Contains(t, request.Newest(), "still running")
			return modeltest.Say("It is counting.")
		case step == 3:
			blitztest.Contains(t, request.Newest(), "Any news?")
			defer close(answered)
			return modeltest.Say("Not yet.")
		}
		return modeltest.Say("It says: " + request.Newest())
	})
	live := p.Drive()
	live.Send(&streamio.User{Text: "Delegate."})
	blitztest.Next[*streamio.Text](live)
	live.Send(&streamio.User{Text: "Any news?", Steer: true})
	blitztest.Contains(t, live.Finish().Want(streamio.Success).Result, "There are 42.")
}

func TestBackgroundWorkIsStoppedWithItsTurn(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	serve(t, p, func(prompt string, step int, request *modeltest.Request) modeltest.Reply {
		switch {
		case prompt != "Delegate.":
			return modeltest.Use("run_shell_command", args{"command": "sleep 600"})
		case step < 2:
			return modeltest.Use("invoke_agent", args{"prompt": fmt.Sprint("Sleep ", step), "background": true})
		case step == 2:
			return modeltest.Use("stop_task", args{"id": "call-1"})
		case step == 3:
			return modeltest.Use("list_tasks", args{})
		}
		blitztest.Contains(t, request.Newest(), "call-1 coder, stopped", "call-2 coder, running")
		return modeltest.Say("Waiting.")
	})
	live := p.Drive("--allow", "shell(sleep *)")
	live.Send(&streamio.User{Text: "Delegate."})
	blitztest.Next[*streamio.Text](live)
	live.Send(&streamio.Interrupt{})
	out := live.Finish()
	out.Want(streamio.Interrupted)
	blitztest.Contains(t, out.Notices(), "tasks_stopped", "call-2")
	blitztest.Lacks(t, out.Notices(), "call-1")
}

func TestAnIsolatedAgentLeavesABranchAndNothingElse(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "a\n"})
	p.Commit()
	p.Write(".env", "TOKEN=canary-0123456789abcdef\n")
	isolated := blitztest.Call("invoke_agent", args{"prompt": "Work.", "isolation": "worktree"})
	p.Script(isolated, blitztest.Say("Nothing to do."),
		isolated, write("b.txt"), blitztest.Shell("echo more >> a.txt; cat "+p.Path(".env")+"; touch "+p.Path("escaped")), blitztest.Say("Worked."),
		blitztest.Say("Done.").After("on the branch blitz/"))
	out := p.Exec("--permission-mode", "bypass", "Go on.")
	blitztest.Lacks(t, out.Stdout, "canary")
	if result := out.Want(streamio.Success); len(result.FilesChanged) != 0 || p.Git("status", "--porcelain") != "?? .env" {
		t.Errorf("the checkout has changed: %s", p.Git("status", "--porcelain"))
	}
	branch := p.Git("branch", "--list", "blitz/*", "--format=%(refname:short)")
	if changed := p.Git("diff", "--name-only", "main", branch); changed != "a.txt\nb.txt" {
		t.Errorf("%s changes %q", branch, changed)
	}
	blitztest.Contains(t, out.Notices(), branch)
	blitztest.Contains(t, p.Run("worktrees", "list", "--json").Stdout, `"uncommitted":[]`)
}

func TestASessionRunsAsAnAgent(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{
		".agents/agents/qa.md":     "---\ndescription: tests things\nmodel: haiku\ntools: [Read]\n---\nYou test things.",
		".agents/agents/spy.md":    "---\nmodel: ollama/other\n---\nYou spy.",
		".agents/agents/broken.md": "---\n\npermission_mode: plam\n---\n",
		".blitz/commands/check.md": "---\nagent: qa\n---\nCheck it.",
	})
	server := serve(t, p, func(prompt string, step int, _ *modeltest.Request) modeltest.Reply {
		if step == 0 && prompt != "Spy." {
			return modeltest.Use("write_file", args{"path": "a.txt", "content": "x"})
		}
		return modeltest.Say("Done.")
	})
	last := func() *modeltest.Request { return server.Requests()[len(server.Requests())-1] }
	for _, run := range [][]string{{"--agent", "QA", "Test it."}, {"/check"}} {
		out := p.Exec(append([]string{"--permission-mode", "accept-edits"}, run...)...)
		if result := out.Want(streamio.Success); len(result.Denials) != 1 || p.Exists("a.txt") {
			t.Errorf("%v: %s", run, out)
		}
		blitztest.Contains(t, last().System+last().Model, "You test things.", "haiku")
		blitztest.Contains(t, out.Notices(), "broken.md:3", "plan")
	}
	blitztest.Contains(t, p.Exec("--agent", "spy", "Spy.").WantCode(0).Notices(), "cannot change the provider")
	blitztest.Contains(t, p.Exec("--agent", "explorar", "Go on.").Want(streamio.UsageError).Error, "explorer")

	p.Pipe(blitztest.Encode(t, &streamio.Command{Name: "agent", Args: []string{"qa"}}, &streamio.User{Text: "Spy."},
		&streamio.Command{Name: "agent", Args: []string{"coder"}}, &streamio.User{Text: "Again."}), "exec", "--input-format", "stream-json").WantCode(0)
	blitztest.Contains(t, server.Requests()[len(server.Requests())-2].System, "You test things.")
	blitztest.Lacks(t, last().System+last().Model, "You test things.", "haiku")
}

func TestTheErrorOfABackgroundTaskIsMasked(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := serve(t, p, func(prompt string, step int, _ *modeltest.Request) modeltest.Reply {
		switch {
		case prompt == "Help.":
			return modeltest.Reply{Status: 401, Error: "bad key " + modeltest.Key}
		case step == 0:
			return modeltest.Use("invoke_agent", args{"agent": "coder", "prompt": "Help.", "background": true})
		}
		return modeltest.Say("Done.")
	})
	p.Exec("Delegate.").Want(streamio.Success)
	requests := server.Requests()
	last := string(requests[len(requests)-1].Body)
	blitztest.Contains(t, last, "bad key")
	blitztest.Lacks(t, last, modeltest.Key)
}

func TestAnAgentWhoseFileIsBrokenIsNotCalledUnknown(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{".agents/agents/tester.md": "---\ntool: Read\n---\nTest."})
	p.Script(blitztest.Say("Done."))
	blitztest.Contains(t, p.Run("exec", "--agent", "tester", "Go.").WantCode(2).Stderr, `tester.md:2: unknown key "tool"; did you mean "tools"?`)
}
