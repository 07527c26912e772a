// Package batch_test runs blitz batch against a fake API.
package batch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

type answer = func(*modeltest.Request) modeltest.Reply

// numbered is n tasks whose ids and prompts are t0, t1 and so on.
func numbered(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"id":"t%d","prompt":"t%[1]d"}`+"\n", i)
	}
	return lines.String()
}

func promptOf(r *modeltest.Request) string { return r.Texts(modeltest.KindText)[0] }

func echo(r *modeltest.Request) modeltest.Reply { return modeltest.Say(promptOf(r)) }

// dime costs $0.10.
func dime(r *modeltest.Request) modeltest.Reply {
	return modeltest.Reply{Text: "Done.", Usage: &streamio.Tokens{Input: 5, Output: min(9_999, int64(r.MaxTokens))}}
}

func billed(s *modeltest.Server) float64 {
	tokens := s.Ledger()
	return float64(2*tokens.Input+10*tokens.Output) / 1e6
}

func project(t *testing.T, tasks string, reply answer) (*bt.Project, *modeltest.Server) {
	t.Parallel()
	p := bt.New(t, bt.Files{"tasks.jsonl": tasks, "a.txt": "a\n"})
	server := modeltest.Serve(t, modeltest.Anthropic, reply)
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", "anthropic/claude-sonnet-5-5")
	return p, server
}

func batch(flags ...string) []string { return append([]string{"batch", "tasks.jsonl"}, flags...) }

func parse(t testing.TB, lines string) (results []*streamio.Result) {
	t.Helper()
	for line := range strings.Lines(lines) {
		result := &streamio.Result{}
		if err := json.Unmarshal([]byte(line), result); err != nil || result.Type != "result" {
			t.Fatalf("%q is not a result: %v", line, err)
		}
		results = append(results, result)
	}
	return results
}

// byID requires one result a task.
func byID(t *testing.T, lines string) map[string]*streamio.Result {
	t.Helper()
	results := map[string]*streamio.Result{}
	for _, result := range parse(t, lines) {
		if results[result.ID] != nil {
			t.Fatalf("%s has two results", result.ID)
		}
		results[result.ID] = result
	}
	return results
}

func count(t *testing.T, lines string, status streamio.Status) int {
	return len(slices.DeleteFunc(parse(t, lines), func(r *streamio.Result) bool { return r.Status != status }))
}

func wantOneSuccessEach(t testing.TB, lines string, tasks int) {
	t.Helper()
	successes := map[string]int{}
	for _, result := range parse(t, lines) {
		if result.Status == streamio.Success {
			successes[result.ID]++
		}
	}
	for i := range tasks {
		if id := fmt.Sprint("t", i); successes[id] != 1 {
			t.Fatalf("%s succeeded %d times", id, successes[id])
		}
	}
}

func TestEachTaskGetsItsOwnResultOverSharedConnections(t *testing.T) {
	var open, most atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	p, server := project(t, numbered(60), func(r *modeltest.Request) modeltest.Reply {
		defer open.Add(-1)
		if now := open.Add(1); now >= 3 {
			most.Store(max(most.Load(), now))
			fill()
		}
		<-full
		return echo(r)
	})
	out := p.Run(batch("--jobs", "3")...).WantCode(0)
	wantOneSuccessEach(t, out.Stdout, 60)
	for id, result := range byID(t, out.Stdout) {
		if result.Result != id || *result.CostUSD == 0 {
			t.Errorf("%s got %+v", id, result)
		}
	}
	if most.Load() != 3 || server.Connections() > 30 {
		t.Errorf("%d requests at once, over %d connections", most.Load(), server.Connections())
	}
	bt.Contains(t, out.Stderr, "[60/60]", " left)", "60 succeeded, 0 failed")
	bt.Lacks(t, out.Stderr, "\r", "\x1b")
}

func TestATasksFieldsApplyToItAlone(t *testing.T) {
	p, server := project(t, "\ufeff"+strings.Join([]string{
		`{"id":7,"prompt":"{\"n\":1}","json_schema":{"required":["n"]},"dir":null}`, "",
		`{"ID":"file","Prompt":"{\"n\":1}","json_schema":"m.json"}`,
		`{"id":"model","prompt":"model","model":"anthropic/claude-haiku-4-5"}`,
		`{"id":"dir","prompt":"dir","dir":"sub","verify":"test -f b.txt"}`,
		`{"id":"check","prompt":"check","verify":["true","test -f b.txt"]}`,
		`{"id":"steps","prompt":"steps","limits":{"max_turns":1}}`,
		`{"id":"cost","prompt":"cost","limits":{"max_cost_usd":0.0001}}`,
		`{"id":"time","prompt":"time","limits":{"timeout":0.2}}`,
		`{"id":"last","prompt":"last"}`,
	}, "\r\n"), func(r *modeltest.Request) modeltest.Reply {
		switch prompt, _, _ := strings.Cut(promptOf(r), "\n"); prompt {
		case "steps":
			return modeltest.Use("read_file", `{"path":"a.txt"}`)
		case "time":
			return modeltest.Reply{Fault: modeltest.Silence}
		default:
			return modeltest.Say(prompt)
		}
	})
	p.Write("sub/b.txt", "")
	p.Write("m.json", `{"required":["m"]}`)
	results := byID(t, p.Run(batch("--jobs", "1")...).WantCode(1).Stdout)
	for id, want := range map[string]streamio.Status{
		"7": streamio.Success, "file": streamio.InvalidOutput, "model": streamio.Success, "dir": streamio.Success, "check": streamio.VerifyFailed,
		"steps": streamio.MaxTurns, "cost": streamio.MaxCost, "time": streamio.Timeout, "last": streamio.Success,
	} {
		if results[id].Status != want {
			t.Errorf("%s: %s (%s), want %s", id, results[id].Status, results[id].Error, want)
		}
	}
	bt.Contains(t, string(results["7"].StructuredResult), `{"n":1}`)
	for _, request := range server.Requests() {
		if (request.Model == "claude-haiku-4-5") != (promptOf(request) == "model") {
			t.Errorf("%q went to %s", promptOf(request), request.Model)
		}
	}
}

func TestBadLinesAreNamedBeforeAnySpend(t *testing.T) {
	p, server := project(t, "", echo)
	for line, want := range map[string]string{
		`{"id":"t0","prompt":"again"}`:                       `the id "t0" is on line 1 too`,
		`{"id":"x","prompt":"cut`:                            "not JSON",
		`{"id":"x","prompt":"a"}{"id":"y","prompt":"b"}`:     "not JSON",
		`[{"id":"x","prompt":"a"}]`:                          "not a JSON object",
		`{"prompt":"a"}`:                                     `needs an "id"`,
		`{"id":["x"],"prompt":"a"}`:                          `needs an "id"`,
		`{"id":"x","prompt":" "}`:                            `needs a "prompt"`,
		`{"id":"x","prompt":3}`:                              "prompt must be text",
		`{"id":"x","prompt":"a","verfy":"true"}`:             `did you mean "verify"`,
		`{"id":"x","prompt":"a","max_cost_usd":1}`:           `belongs in "limits"`,
		`{"id":"x","prompt":"a","limits":{"max_cost":1}}`:    `did you mean "max_cost_usd"`,
		`{"id":"x","prompt":"a","limits":{"max_turns":-1}}`:  "negative",
		`{"id":"x","prompt":"a","dir":"gone"}`:               "is not a folder",
		`{"id":"x","prompt":"a","model":"antropic/x"}`:       "no known provider",
		`{"id":"x","prompt":"a","model":"anthropic/new"}`:    "no known price",
		`{"id":"x","prompt":"a","json_schema":{"type":"x"}}`: "schema",
		"{\"id\":\"x\",\"prompt\":\"caf\xe9\"}":              "UTF-8",
	} {
		out := p.Pipe(numbered(2)+"\n"+line, "batch", "-", "--max-cost-usd", "5").WantCode(2)
		bt.Contains(t, out.Stderr, "stdin, line 4: ", want)
	}
	bt.Contains(t, p.Run(batch()...).WantCode(2).Stderr, "has no tasks")
	bt.Contains(t, p.Run(batch("--shard", "0/3")...).WantCode(2).Stderr, "from 1 to N")
	if n := len(server.Requests()); n > 0 {
		t.Errorf("%d requests were made", n)
	}
}

func TestOneCapCoversAllTasksAndLaterRuns(t *testing.T) {
	p, server := project(t, numbered(30), dime)
	run := func(cap float64, code int) string {
		p.Run(batch("--jobs", "8", "--output", "out/r.jsonl", "--max-cost-usd", fmt.Sprint(cap))...).WantCode(code)
		if billed(server) > cap {
			t.Fatalf("$%v was billed under a cap of $%v", billed(server), cap)
		}
		return p.Read("out/r.jsonl")
	}
	first := run(1, 3)
	if done := count(t, first, streamio.Success); len(byID(t, first)) != 30 || done < 9 || done+count(t, first, streamio.MaxCost) != 30 {
		t.Fatal(first)
	}
	bt.Contains(t, first, "not started: ", "covers the whole batch")
	run(1, 3)
	os.Remove(p.Path("out/r.jsonl.spend")) // The results alone still count.
	run(1.5, 3)
	wantOneSuccessEach(t, run(4, 0), 30)
	bt.Contains(t, p.Run(batch("--output", "out/r.jsonl")...).WantCode(0).Stderr, "30 skipped")

	os.Remove(p.Path("out/r.jsonl"))
	p.Run(batch("--output", "out/r.jsonl", "--max-cost-usd", "4")...).WantCode(0)
}

func TestTasksAreNotHurriedWhileTheCapHasRoomForThem(t *testing.T) {
	p, server := project(t, numbered(9), func(r *modeltest.Request) modeltest.Reply {
		reply := dime(r)
		if len(r.Texts(modeltest.KindResult)) == 0 {
			reply.Calls = modeltest.Use("read_file", `{"path":"a.txt"}`).Calls
		}
		return reply
	})
	p.Run(batch("--jobs", "1", "--max-cost-usd", "2")...).WantCode(0)
	for _, request := range server.Requests() {
		bt.Lacks(t, request.Newest(), "of $2.00")
	}
}

func TestASignalOrADeadlineGivesEveryTaskAResult(t *testing.T) {
	p, server := project(t, numbered(10), func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Fault: modeltest.Silence} })
	live := p.Start(batch("--jobs", "2", "-o", "r.jsonl")...)
	live.Until("two requests", func() bool { return len(server.Requests()) == 2 })
	bt.Contains(t, p.Run(batch("-o", "r.jsonl")...).WantCode(2).Stderr, "another batch is writing")
	live.Signal(syscall.SIGTERM)
	bt.Contains(t, live.Wait().WantCode(143).Stderr, "2 failed, 8 not started")
	if n := count(t, p.Read("r.jsonl"), streamio.Interrupted); n != 10 {
		t.Errorf("%d results", n)
	}
	if n := count(t, p.Run(batch("--timeout", "1s")...).WantCode(3).Stdout, streamio.Timeout); n != 10 {
		t.Errorf("%d results", n)
	}
}

func TestShardsCoverEveryTaskOnce(t *testing.T) {
	p, server := project(t, numbered(60), echo)
	var shards []*bt.Live
	for i := range 3 {
		lines := slices.Collect(strings.Lines(numbered(60)))
		name := p.Write(fmt.Sprint(i, ".jsonl"), strings.Join(slices.Concat(lines[i:], lines[:i]), "")) // Order does not count.
		shards = append(shards, p.Start("batch", name, "--shard", fmt.Sprint(i+1, "/3")))
	}
	all := ""
	for _, shard := range shards {
		lines := shard.Wait().WantCode(0).Stdout
		all += lines
		if len(parse(t, lines)) < 10 {
			t.Errorf("a shard has only:\n%s", lines)
		}
	}
	wantOneSuccessEach(t, all, 60)
	if len(server.Requests()) != 60 {
		t.Errorf("%d requests", len(server.Requests()))
	}
}

func TestA429HoldsBackEveryTask(t *testing.T) {
	var mu sync.Mutex
	var arrivals []time.Time
	held := make(chan struct{})
	p, _ := project(t, numbered(6), func(r *modeltest.Request) modeltest.Reply {
		mu.Lock()
		arrivals = append(arrivals, time.Now())
		n := len(arrivals)
		mu.Unlock()
		switch n {
		case 1:
			<-held
		case 2:
			return modeltest.Reply{Status: 429, RetryAfter: "1"}
		}
		return echo(r)
	})
	live := p.Start(batch("--jobs", "2")...)
	live.Until("the notice", func() bool { return strings.Contains(live.Stderr(), "retry 1 of") })
	close(held)
	wantOneSuccessEach(t, live.Wait().WantCode(0).Stdout, 6)
	mu.Lock()
	defer mu.Unlock()
	if gap := arrivals[2].Sub(arrivals[1]); gap < time.Second {
		t.Errorf("another task asked %v after the 429", gap)
	}
}

func TestTasksThatEditGetAWorktreeAndLeaveAPatch(t *testing.T) {
	tasks := numbered(6) + `{"id":"../Up","prompt":"up"}` + "\n" + `{"id":"idle","prompt":"idle"}`
	p, _ := project(t, tasks, func(r *modeltest.Request) modeltest.Reply {
		if name := promptOf(r); name != "idle" && len(r.Texts(modeltest.KindResult)) == 0 {
			return modeltest.Use("run_shell_command", map[string]string{"command": "echo " + name + " > " + name + ".new; ls *.new"})
		}
		return modeltest.Say(r.Newest())
	})
	p.Commit()
	out := p.Run(batch("--allow", "shell(*)", "--permission-mode", "accept-edits", "-o", "r.jsonl")...).WantCode(0)
	bt.Contains(t, out.Stderr, "In a worktree of HEAD")
	if status := p.Git("status", "--short"); status != "?? r.jsonl\n?? r.jsonl.spend\n?? r.patches/" {
		t.Errorf("the checkout has:\n%s", status)
	}
	bt.Lacks(t, p.Git("worktree", "list")+p.Git("branch"), "scratch")
	for id, result := range byID(t, p.Read("r.jsonl")) {
		if id == "idle" {
			if result.Patch != "" || p.Exists("r.patches/idle.patch") {
				t.Errorf("a task that changed nothing has the patch %q", result.Patch)
			}
			continue
		}
		if seen := regexp.MustCompile(`\w+\.new`).FindAllString(result.Result, -1); len(seen) != 1 || !slices.Equal(seen, result.FilesChanged) {
			t.Fatalf("%s saw %q and changed %q", id, result.Result, result.FilesChanged)
		}
		bt.Contains(t, result.Patch, p.Path("r.patches")+"/")
		p.Git("apply", result.Patch)
	}
	bt.Contains(t, p.Read("t5.new")+p.Read("up.new"), "t5\nup\n")
}

func TestABlockedFileIsNotCopiedWhereAnEarlierTaskCouldReadIt(t *testing.T) {
	p, _ := project(t, numbered(1), func(r *modeltest.Request) modeltest.Reply {
		if len(r.Texts(modeltest.KindResult)) == 0 {
			return modeltest.Use("run_shell_command", map[string]string{"command": "ls -A"})
		}
		return modeltest.Say(r.Newest())
	})
	p.Write(".gitignore", ".env\nlocal.json\n")
	p.Write(".worktreeinclude", p.Read(".gitignore"))
	p.Commit()
	p.Write(".env", "A=1\n")
	p.Write("local.json", "{}")
	listing := p.Run(batch("--allow", "shell(*)")...).WantCode(0).Stdout
	bt.Contains(t, listing, "local.json")
	bt.Lacks(t, listing, ".env")
	bt.Contains(t, p.Run(batch("--allow", "shell(*)", "--expose", ".env")...).WantCode(0).Stdout, ".env")
}

func TestTasksThatCannotEditSeeTheCheckoutItself(t *testing.T) {
	p, _ := project(t, numbered(1), func(r *modeltest.Request) modeltest.Reply {
		if r.Index == 0 {
			return modeltest.Use("read_file", `{"path":"a.txt"}`)
		}
		return modeltest.Say(r.Newest())
	})
	p.Commit()
	p.Write("a.txt", "uncommitted\n")
	bt.Contains(t, p.Run(batch()...).WantCode(0).Stdout, "uncommitted")
	p.Settings("[permissions]\nallow = [\"write(**)\"]\n")
	bt.Contains(t, p.Run(batch()...).WantCode(0).Stderr, "In a worktree")
}

func TestATaskCannotReachTheResultsInItsWorkspace(t *testing.T) {
	const output = "out (1) [a].jsonl"
	p, server := project(t, numbered(2), func(r *modeltest.Request) modeltest.Reply {
		if promptOf(r) == "t0" || len(r.Texts(modeltest.KindResult)) > 0 {
			return modeltest.Say("The first answer.")
		}
		return modeltest.Reply{Calls: []modeltest.Call{
			{Name: "read_file", Args: bt.Args{"path": output}},
			{Name: "write_file", Args: bt.Args{"path": output + ".spend", "content": "spoilt"}},
			{Name: "delete_file", Args: bt.Args{"path": output}},
			{Name: "run_shell_command", Args: bt.Args{"command": "bash tidy.sh"}},
		}}
	})
	p.Write("tidy.sh", `cat out*; for f in out*; do echo spoilt >>"$f"; done; rm -f out*; echo fine >b.txt`)
	probe := bt.New(t, nil)
	probe.Script(bt.Say("Done."))
	if !slices.Contains(bt.One[*streamio.Session](probe.Exec("Work.")).Sandbox.Protections, "namespaces") {
		t.Skip("only namespaces hide a file in the workspace from commands")
	}
	p.Run(batch("-j", "1", "-o", output, "--permission-mode", "bypass")...).WantCode(0)
	if results := byID(t, p.Read(output)); len(results) != 2 || !slices.Equal(results["t1"].FilesChanged, []string{"b.txt"}) {
		t.Errorf("the results are:\n%s", p.Read(output))
	}
	bt.Lacks(t, p.Read(output+".spend"), "spoilt")
	bt.Lacks(t, server.Requests()[2].Newest(), "The first answer.")
}

func TestABatchWhoseResultsAreDeletedSaysSo(t *testing.T) {
	var output string
	p, server := project(t, numbered(3), func(r *modeltest.Request) modeltest.Reply {
		os.Remove(output)
		return echo(r)
	})
	output = p.Path("out.jsonl")
	bt.Contains(t, p.Run(batch("-j", "1", "-o", output)...).WantCode(1).Stderr, "deleted or replaced")
	if n := len(server.Requests()); n != 1 {
		t.Errorf("%d tasks ran, though their results would be lost", n)
	}
}

func TestMistakesAreToldWithTheirRemedies(t *testing.T) {
	p, _ := project(t, numbered(1), func(r *modeltest.Request) modeltest.Reply {
		if len(r.Texts(modeltest.KindResult)) > 0 {
			return echo(r)
		}
		return modeltest.Use("write_file", bt.Args{"path": "b.txt", "content": "b"})
	})
	bt.Contains(t, p.Run(batch()...).WantCode(4).Stderr, "--permission-mode accept-edits")
	bt.Contains(t, p.Run("batch", ".").WantCode(2).Stderr, "is a folder")
	p.Run(batch("-o", "a.txt")...).WantCode(2)
	if p.Exists("a.txt.spend") {
		t.Error("a refused output got a record of spend")
	}
}
