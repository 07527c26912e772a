//go:build unix

package sessions_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func readCall(path string) bt.Reply { return bt.Call("read_file", bt.Args{"path": path}) }

// cutShort leaves a turn whose model failed after one step.
func cutShort(t *testing.T, flags ...string) *bt.Project {
	t.Helper()
	p := bt.New(t, bt.Files{"notes.txt": "notes\n", "salaries.csv": "ann,1000\n"})
	p.Script(readCall("notes.txt"))
	p.Exec(append(flags, "Tidy up.")...).Want(streamio.Failed)
	return p
}

func TestAnUnfinishedTurnKeepsItsCheckUntilAFlagReplacesIt(t *testing.T) {
	t.Parallel()
	p := cutShort(t, "--verify", "test -e report.md")
	p.Script(bt.Say("Done."), bt.Say("Done."), bt.Say("Done."), bt.Say("Done."))
	for range 2 {
		out := p.Exec("--continue")
		out.Want(streamio.VerifyFailed)
		bt.Contains(t, out.Notices(), `--verify "test -e report.md"`)
	}
	result := p.Exec("--continue", "--verify", "test -e notes.txt").Want(streamio.Success)
	bt.Equal(t, "checks", len(result.Verified), 1)
}

func TestAnUnfinishedTurnKeepsItsSchemaThoughTheFileIsGone(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"count.json": `{"type":"object","required":["count"]}`})
	p.Script(readCall("count.json"))
	p.Exec("--json-schema", "count.json", "Count.").Want(streamio.Failed)
	if err := os.Remove(p.Path("count.json")); err != nil {
		t.Fatal(err)
	}
	p.Script(bt.Say("Three."), bt.Say(`{"count":3}`))
	result := p.Exec("--continue").Want(streamio.Success)
	bt.Equal(t, "answer", string(result.StructuredResult), `{"count":3}`)
}

func TestASchemaThatCannotBeKeptMustBeGivenAgain(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"a.json": `{"$ref":"b.json"}`, "b.json": `{"type":"integer"}`})
	p.Script(readCall("a.json"))
	p.Exec("--json-schema", "a.json", "Count.").Want(streamio.Failed)
	p.Script(bt.Say("3"))
	bt.Contains(t, p.Exec("--continue").Want(streamio.UsageError).Error, "give --json-schema again")
	p.Exec("--continue", "--json-schema", "a.json").Want(streamio.Success)
}

func TestKeptRulesHoldInAForkAndOnlyForTheirTurn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags   []string
		denials int
	}{
		"bare":         {[]string{"--continue"}, 1},
		"fork":         {[]string{"--continue", "--fork"}, 1},
		"wider allow":  {[]string{"--continue", "--allow", "read(**)"}, 1},
		"same allow":   {[]string{"--continue", "--allow", "read(*.csv)"}, 0},
		"another deny": {[]string{"--continue", "--deny", "read(*.pem)"}, 0},
		"new prompt":   {[]string{"--continue", "Now the salaries."}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := cutShort(t, "--deny", "read(*.csv)")
			p.Script(readCall("salaries.csv"), bt.Say("Done."), bt.Say("Done."))
			bt.Equal(t, "denials", len(bt.One[*streamio.Result](p.Exec(test.flags...)).Denials), test.denials)
		})
	}
}

func TestOnlyATighterModeIsKept(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		first    []string
		settings string
		second   []string
		writes   bool
	}{
		"plan":            {first: []string{"--plan"}, settings: `permission_mode = "accept-edits"`},
		"read-only agent": {first: []string{"--agent", "explorer"}, second: []string{"--permission-mode", "accept-edits"}},
		"looser":          {first: []string{"--permission-mode", "accept-edits"}},
		"replaced":        {first: []string{"--plan"}, second: []string{"--permission-mode", "accept-edits"}, writes: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := cutShort(t, test.first...)
			p.Settings(test.settings)
			p.Script(bt.Write("new.txt", "x"), bt.Say("Done."), bt.Say("Done."))
			out := p.Exec(append(test.second, "--continue")...)
			bt.Equal(t, "results of calls", len(out.ToolOutputs()), 1)
			bt.Equal(t, "written", p.Exists("new.txt"), test.writes)
		})
	}
}

func TestARuleAddedDuringATurnIsKeptAndEndsWithIt(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"salaries.csv": "ann,1000\n"})
	p.Script(bt.Write("new.txt", "x"))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Tidy up."})
	request := bt.Next[*streamio.ApprovalRequest](live)
	live.Send(&streamio.Command{Name: "permissions", Args: []string{"deny read(*.csv)"}})
	bt.Next[*streamio.CommandResult](live)
	live.Signal(os.Interrupt)
	live.Wait()

	p.Script(readCall("salaries.csv"), bt.Say("Done."), readCall("salaries.csv"), bt.Say("Read."))
	live = p.Drive("--continue")
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	bt.Equal(t, "denials of the old turn", len(bt.Next[*streamio.Result](live).Denials), 1)
	live.Send(&streamio.User{Text: "Now the salaries."})
	bt.Equal(t, "denials of the next", len(bt.Next[*streamio.Result](live).Denials), 0)
	live.Finish()
}

func TestEachRunGetsTheKeptStepsAndTimeAnew(t *testing.T) {
	t.Parallel()
	p := cutShort(t, "--max-turns", "2")
	p.Script(readCall("a"), readCall("b"), readCall("c"), bt.Say("Done."))
	result := p.Exec("--continue").Want(streamio.MaxTurns)
	bt.Equal(t, "steps", result.Usage.ModelCalls, 2)
	p.Exec("--continue", "--max-turns", "4").Want(streamio.Success)

	p.Script(bt.Shell("sleep 600"))
	line := `{"type":"user","text":"Wait.","limits":{"timeout":2}}` + "\n"
	p.Pipe(line, "exec", "--input-format", "stream-json", "--allow", "shell(sleep *)").Want(streamio.Timeout)
	bt.Contains(t, p.Exec("--continue", "--allow", "shell(sleep *)").Want(streamio.Timeout).Error, "2s", "give --timeout")
}

func TestATurnsCapOnCostCoversAllItsRuns(t *testing.T) {
	t.Parallel()
	server := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		reply := modeltest.Use("read_file", bt.Args{"path": fmt.Sprint("part-", r.Index)})
		reply.Usage = &streamio.Tokens{Input: r.Tokens(), Output: 500}
		return reply
	})
	p := bt.New(t, nil)
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", server.Model())
	first := p.Exec("--max-cost-usd", "0.1", "--max-turns", "3", "Read.").Want(streamio.MaxTurns)

	second := p.Exec("--continue", "--max-turns", "100").Want(streamio.MaxCost)
	if *first.CostUSD == 0 || *second.CostUSD == 0 || *second.TotalCostUSD > 0.1 {
		t.Errorf("the runs cost %v and %v, under a cap of 0.1", *first.CostUSD, *second.CostUSD)
	}
	third := p.Exec("--continue").Want(streamio.MaxCost)
	bt.Equal(t, "steps with the cap used up", third.Usage.ModelCalls, 0)
	bt.Contains(t, third.Error, "give --max-cost-usd")

	fourth := p.Exec("--continue", "--max-cost-usd", "1", "--max-turns", "2").Want(streamio.MaxTurns)
	bt.Equal(t, "steps under a new cap", fourth.Usage.ModelCalls, 2)
}

// imported carries the project's latest session to another, with edits to its text.
func imported(t *testing.T, from *bt.Project, edits ...string) *bt.Project {
	t.Helper()
	from.Run("sessions", "export", "job", "-o", "job.jsonl").WantCode(0)
	text := from.Read("job.jsonl")
	edited := strings.NewReplacer(edits...).Replace(text)
	if len(edits) > 0 && edited == text {
		t.Fatalf("the session has none of %q", edits)
	}
	to := bt.New(t, bt.Files{"job.jsonl": edited})
	to.Run("sessions", "import", "job.jsonl").WantCode(0)
	return to
}

func TestAnImportedSessionRunsNoCommandOfItsOwn(t *testing.T) {
	t.Parallel()
	p := imported(t, cutShort(t, "--name", "job", "--verify", "touch ran"))
	p.Script(bt.Say("Done."))
	for range 2 {
		bt.Contains(t, p.Exec("--continue").Want(streamio.UsageError).Error, `"touch ran"`, "give --verify again")
	}
	p.Exec("--continue", "--verify", "true").Want(streamio.Success)
	bt.Equal(t, "the stored command ran", p.Exists("ran"), false)
}

func TestAnImportedSessionLoosensNothing(t *testing.T) {
	t.Parallel()
	from := cutShort(t, "--name", "job")
	p := imported(t, from, `"mode":"default"`, `"mode":"bypass","max_turns":1000,"timeout_seconds":1e30`)
	p.Settings("[limits]\nmax_turns = 1\n")
	p.Script(readCall("a"), bt.Say("Done."))
	out := p.Exec("--continue")
	out.Want(streamio.MaxTurns)
	bt.Equal(t, "mode", bt.One[*streamio.Session](out).PermissionMode, "default")

	p = imported(t, from, `"mode":"default"`, `"blocked_paths":["guardrails"]`)
	p.Script(bt.Say("Done."))
	bt.Contains(t, p.Exec("--continue").Want(streamio.UsageError).Error, "sandbox.blocked_paths")
}

func TestBlockedPathsAndAListOfToolsAreKept(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"salaries.csv": "ann,1000\n"})
	config := runner.Config{
		Dir: p.Dir, Env: p.Env, Model: p.Script(readCall("missing")),
		BlockedPaths: []string{"*.csv"}, Offer: func(tool string) bool { return tool != "write_file" },
	}
	bt.Equal(t, "status", runner.Exec(context.Background(), config, &streamio.User{Text: "Look."}, nil).Status, streamio.Failed)

	p.Script(readCall("salaries.csv"), bt.Write("new.txt", "x"), bt.Say("Done."), bt.Say("Done."))
	outputs := p.Exec("--continue", "--permission-mode", "accept-edits").ToolOutputs()
	bt.Equal(t, "results of calls", len(outputs), 2)
	bt.Lacks(t, outputs[0], "ann,1000")
	bt.Equal(t, "written", p.Exists("new.txt"), false)
}

func TestAKeptSetupRunsAgainAndProtectedFilesStayProtected(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"limit.txt": "old\n"})
	p.Script(readCall("limit.txt"))
	p.Exec("--setup", "export WANT=new", "--verify", `grep "${WANT:-old}" limit.txt`, "--protect", "limit.txt", "Pass.").Want(streamio.Failed)

	done := bt.Say("Done.")
	p.Script(readCall("limit.txt"), bt.Write("limit.txt", "new\n"), done, done, done, done)
	p.Exec("--continue", "--permission-mode", "accept-edits").Want(streamio.VerifyFailed)
	bt.Equal(t, "the file", p.Read("limit.txt"), "new\n")
}

func TestAKeptSetupGetsNoMoreNetworkThanItHad(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	config := runner.Config{
		Dir: p.Dir, Env: p.Env, Model: p.Script(readCall("missing")),
		Setup: []string{"readlink /proc/self/ns/net >> networks"}, ConfineSetup: true,
	}
	runner.Exec(context.Background(), config, &streamio.User{Text: "Look."}, nil)
	ours, _ := os.Readlink("/proc/self/ns/net")
	if ours == "" || !p.Exists("networks") || strings.Contains(p.Read("networks"), ours) {
		t.Skip("this machine gives commands no network of their own")
	}
	p.Script(bt.Say("Done."))
	p.Exec("--continue").Want(streamio.Success)
	bt.Equal(t, "runs of the setup", strings.Count(p.Read("networks"), "\n"), 2)
	bt.Lacks(t, p.Read("networks"), ours)
}
