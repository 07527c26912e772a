//go:build unix

package sessions_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/streamio"
)

func listRuns(t *testing.T, p *blitztest.Project, flags ...string) []runs.Run {
	t.Helper()
	return decode[[]runs.Run](t, p.Run(append([]string{"runs", "--json"}, flags...)...).WantCode(0).Stdout)
}

// summary names each run's kind and status, the oldest first.
func summary(all []runs.Run) (text string) {
	for _, run := range all {
		text = fmt.Sprintf("%s:%s %s", run.Kind, run.Status, text)
	}
	return strings.TrimSpace(text)
}

func sameCost(t *testing.T, what string, all []runs.Run, want float64) {
	t.Helper()
	got := 0.0
	for _, run := range all {
		got += *run.CostUSD
	}
	if want == 0 || math.Abs(got-want) > 1e-9 {
		t.Errorf("%s: $%v, want $%v", what, got, want)
	}
}

func alwaysDone(t *testing.T, p *blitztest.Project) *modeltest.Server {
	return use(p, modeltest.Serve(t, modeltest.APIs()[0], func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") }))
}

func billed(server *modeltest.Server) float64 {
	spec, _ := limits.Pricing{}.Lookup(server.Model(), "")
	return spec.Price.Cost(server.Ledger()).USD()
}

func TestRunsOfEveryKindAreListedFilteredAndTotalled(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{
		"sub/a.txt":                      "a",
		".agents/workers/lint/WORKER.md": "---\nworktree: true\n---\nLint.",
		"tasks.jsonl":                    `{"id":"good","prompt":"A task."}` + "\n" + `{"id":"bad","prompt":"Another.","setup":"false"}`,
	})
	p.Commit()
	server := alwaysDone(t, p)
	blitztest.Equal(t, "no runs", p.Run("runs", "--json").WantCode(0).Stdout, "[]\n")

	first := p.Exec("--dir", "sub", "By hand.").Want(streamio.Success)
	p.Exec("--no-session-persistence", "A private matter.").Want(streamio.Success)
	p.Run("logs", "-f", strings.TrimSpace(p.Run("exec", "--bg", "Detached.").WantCode(0).Stdout)).WantCode(0)
	p.Run("batch", "tasks.jsonl", "--jobs", "1").WantCode(1)
	p.Run("workers", "enable", "lint").WantCode(0)
	p.Run("workers", "run", "lint").WantCode(0)
	p.Write(".agents/workers/lint/WORKER.md", "Do more.")
	p.Run("workers", "run", "lint").WantCode(4)

	all := listRuns(t, p)
	blitztest.Equal(t, "runs", summary(all), "exec:success exec:success background:success batch:success batch:error worker:success worker:blocked")
	blitztest.Equal(t, "session", all[len(all)-1].SessionID, first.SessionID)
	sameCost(t, "all runs", all, billed(server))
	blitztest.Lacks(t, fmt.Sprint(all), "private matter")

	blitztest.Equal(t, "failed", summary(listRuns(t, p, "--status", "failed")), "batch:error worker:blocked")
	blitztest.Equal(t, "two filters", listRuns(t, p, "--kind", "batch,worker", "--status", "ERROR")[0].Name, "bad")
	blitztest.Equal(t, "by path", len(listRuns(t, p, "--repository", "sub")), 7)
	blitztest.Equal(t, "by name", len(listRuns(t, p, "--repository", "work", "--since", "1h")), 7)
	blitztest.Equal(t, "by another name", len(listRuns(t, p, "--repository", "ork")), 0)
	blitztest.Equal(t, "by model", len(listRuns(t, p, "--model", filepath.Base(server.Model()), "--status", "success")), 5)
	blitztest.Equal(t, "by day", len(listRuns(t, p, "--day", "2001-02-03")), 0)
	blitztest.Equal(t, "the latest", summary(listRuns(t, p, "--limit", "1")), "worker:blocked")

	totals := decode[[]runs.Total](t, p.Run("runs", "--json", "--by", "repository").Stdout)
	blitztest.Equal(t, "totals", fmt.Sprint(len(totals), totals[0].Key, totals[0].Runs, totals[0].Succeeded, totals[0].Failed), fmt.Sprint(1, p.Dir, 7, 5, 2))
	sameCost(t, "the total", all, totals[0].CostUSD)
	blitztest.Contains(t, p.Run("runs", "--limit", "2").WantCode(0).Stdout, "worker lint", "7 runs: 5 succeeded, 2 failed")
	blitztest.Contains(t, p.Run("runs", "--status", "sucess").WantCode(2).Stderr, "success")
	blitztest.Contains(t, p.Run("runs", "--day", "today").WantCode(2).Stderr, "such as")

	p.Run("runs", "-o", "fleet.html").WantCode(0)
	inOrder(t, pageText(t, p.Read("fleet.html")), "7 runs in 1 repository", "failures", "has changed", "By model", "By hand.")

	p.Run("sessions", "prune", "--older-than", "0").WantCode(0)
	blitztest.Equal(t, "after pruning", len(listRuns(t, p)), 0)
}

func TestNoCostIsCountedTwice(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := alwaysDone(t, p)
	p.Exec("--name", "first", "One.").Want(streamio.Success)
	p.Exec("--resume", "first", "Two.").Want(streamio.Success)
	p.Exec("--resume", "first", "--fork", "Three.").Want(streamio.Success)
	p.Run("sessions", "export", "first", "-o", "first.jsonl").WantCode(0)
	imported := strings.TrimSpace(p.Run("sessions", "import", "first.jsonl").WantCode(0).Stdout)
	live := p.Drive("--resume", imported)
	turn(live, "Four.")
	command(t, live, "fork")
	turn(live, "Five.")
	command(t, live, "rewind 4 conversation")
	live.Finish()

	check := func(when string) {
		all := listRuns(t, p)
		blitztest.Equal(t, when, summary(all), "exec:success exec:success exec:success exec:success")
		blitztest.Equal(t, when+", the latest", all[0].Prompt, "Four.")
		sameCost(t, when, all, billed(server))
	}
	check("as recorded")
	check("listed again")
	// The transcripts make up for a list that is damaged or lost.
	days, _ := filepath.Glob(filepath.Join(p.BlitzHome, "runs", "*.jsonl"))
	for _, day := range days {
		p.Write(day, `{"id":"half a li`)
	}
	check("from the transcripts")
	check("from what that saved")
}

func TestARunThatLivesWaitsOrWasKilledIsListedSo(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	arrived := make(chan struct{})
	release := make(chan struct{})
	defer close(release)
	use(p, modeltest.Serve(t, modeltest.APIs()[0], func(request *modeltest.Request) modeltest.Reply {
		switch request.Index {
		case 0:
			close(arrived)
			<-release
		case 1:
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "write_file", Args: args{"path": "a.txt", "content": "a"}}}}
		}
		return modeltest.Say("Done.")
	}))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Work."})
	<-arrived
	blitztest.Equal(t, "in a model call", summary(listRuns(t, p)), "exec:running")
	live.Signal(syscall.SIGKILL)
	live.Wait()

	// The session goes on before anyone has seen that its run was killed.
	live = p.Drive("--continue", "--pause-for-approval")
	live.Send(&streamio.User{Text: "Go on."})
	blitztest.Next[*streamio.ApprovalRequest](live)
	blitztest.Equal(t, "at a request", summary(listRuns(t, p)), "exec:killed exec:waiting")
	live.Finish()
	waiting := listRuns(t, p, "--status", "waiting")
	blitztest.Equal(t, "paused", summary(waiting), "exec:needs_approval")
	blitztest.Contains(t, fmt.Sprint(waiting[0].Waiting), "approval-1", "a.txt")

	result := p.Exec("--continue", "--allow", "write(a.txt)").Want(streamio.Success)
	blitztest.Equal(t, "answered", len(listRuns(t, p, "--status", "waiting")), 0)
	all := listRuns(t, p)
	blitztest.Equal(t, "in the end", summary(all), "exec:killed exec:needs_approval exec:success")
	sameCost(t, "the session's runs", all, *result.TotalCostUSD)
	if *all[2].CostUSD <= *all[0].CostUSD {
		t.Errorf("the killed call counts as $%v, which is not its worst", *all[2].CostUSD)
	}
	left, _ := os.ReadDir(filepath.Join(p.BlitzHome, "runs", "open"))
	blitztest.Equal(t, "files of open runs", len(left), 0)
}

func TestADamagedSessionIsNamedAndHidesNoOtherRun(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Done."))
	p.Exec("Work.").Want(streamio.Success)
	p.Write(transcriptOf(p, "broken"), "not JSON\n")
	out := p.Run("runs").WantCode(0)
	blitztest.Contains(t, out.Stdout, "1 run: 1 succeeded")
	blitztest.Contains(t, out.Stderr, "left out", "broken")
}
