package workers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/blitz-runner/blitz/ci/worker"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// newFleet is a site with so many workers, all of them enabled and due.
func newFleet(t *testing.T, count int, settings string, answer func(*modeltest.Request) modeltest.Reply) (site, *modeltest.Server) {
	s := newSite(t, "schedule: @every 24h")
	server := s.serve(answer)
	for i := 1; i < count; i++ {
		s.Write(fmt.Sprintf(".agents/workers/job%d/WORKER.md", i), s.Read(file))
	}
	s.Settings(settings)
	s.workers("enable", "--all").WantCode(0)
	s.backdate()
	return s, server
}

func records(t *testing.T, ticks ...*bt.Output) map[streamio.Status][]worker.Run {
	byStatus := map[streamio.Status][]worker.Run{}
	for _, tick := range ticks {
		for line := range strings.Lines(tick.Stdout) {
			run := decode[worker.Run](t, line)
			byStatus[run.Status] = append(byStatus[run.Status], run)
		}
	}
	return byStatus
}

func TestEnableAllGoesOnPastAWorkerThatCannotBeEnabled(t *testing.T) {
	s := newSite(t, "")
	s.Write(".agents/workers/broken/WORKER.md", "---\nschedul: x\n---\nGo.\n")
	s.Write(".agents/workers/bold/WORKER.md", "---\npublish: true\n---\nGo.\n")
	s.Write(filepath.Join(s.BlitzHome, "workers/own/WORKER.md"), "Go.\n")
	s.Policy("workers.policy.allow_publish = false")
	bt.Contains(t, s.workers("enable", "--all").WantCode(2).Stderr, "schedul", "allow_publish")
	bt.Contains(t, strings.Join(strings.Fields(s.workers("list").Stdout), " "), "bold disabled", "job enabled", "own enabled")
	s.workers("enable").WantCode(2)
	s.workers("enable", "job", "--all").WantCode(2)
}

func TestARevokedKeyIsToldOnceWithItsCauseAndWorkspaces(t *testing.T) {
	s, _ := newFleet(t, 7, "workers.notify_command = 'cat >> told'", func(r *modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Status: 401, Error: fmt.Sprintf("revoked, <!channel> @everyone (request req_0%d)", r.Index)}
	})
	other := filepath.Join(s.Home, "other")
	s.Write(filepath.Join(other, file), "---\nschedule: '@daily'\nsetup: exit 3\n---\nGo.\n")
	s.workers("enable", "--all", "--dir", other).WantCode(0)
	s.backdate()
	bt.Equal(t, "failures", len(records(t, s.workers("tick", "--json").WantCode(1))[streamio.Failed]), 8)
	// Two notices would not be one JSON value.
	told := decode[struct {
		Text string
		Runs []worker.Run
	}](t, s.Read(filepath.Join(s.BlitzHome, "told")))
	bt.Contains(t, told.Text, "8 Blitz worker runs failed. 7 ended as error (", "revoked", "job in "+s.Dir, "and 2 more", "1 ended as error (setup failed", "job in "+other)
	bt.Lacks(t, told.Text, "<!channel>", "@everyone")
	bt.Equal(t, "the runs", len(told.Runs), 8)
}

func TestTicksInSeveralProcessesShareTheFleetsCapAndSlots(t *testing.T) {
	var open, most atomic.Int32
	pair := make(chan struct{})
	s, server := newFleet(t, 9, "[workers.policy]\nfleet_daily_cost_usd = 1\nmax_cost_usd = 0.3\nmax_running = 2", func(r *modeltest.Request) modeltest.Reply {
		defer open.Add(-1)
		if now := open.Add(1); now > 2 {
			most.Store(now)
		}
		if r.Index == 1 {
			close(pair)
		}
		<-pair // Two do run at once.
		return modeltest.Reply{Text: "Done.", Usage: &streamio.Tokens{Input: 100, Output: int64(min(r.MaxTokens, 20_000))}}
	})
	ticks := []*bt.Live{s.Start("workers", "tick", "--json"), s.Start("workers", "tick", "--json"), s.Start("workers", "tick", "--json")}
	ended := records(t, ticks[0].Wait(), ticks[1].Wait(), ticks[2].Wait(), s.workers("tick", "--json"))
	billed := server.Ledger()
	if cost := (2*float64(billed.Input) + 10*float64(billed.Output)) / 1e6; cost > 1 || cost < 0.8 || most.Load() > 0 {
		t.Errorf("$%v was spent, and %d ran at once", cost, most.Load())
	}
	if len(ended[streamio.MaxCost]) == 0 || len(ended[worker.Skipped]) == 0 {
		t.Fatalf("%+v", ended)
	}
	bt.Contains(t, ended[streamio.MaxCost][0].Reason, "fleet_daily_cost_usd")
	bt.Contains(t, s.run(worker.Skipped, 3).Reason, "on all workers is used up")
}

func TestAFullFleetLeavesWorkersDueAndPaysForARunThatDies(t *testing.T) {
	s, server := newFleet(t, 2, "workers.policy.max_running = 9", func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Fault: modeltest.Silence} })
	s.Policy("workers.policy = { max_running = 1, fleet_daily_cost_usd = 0.2 }")
	live := s.Start("workers", "run", "job1")
	live.Until("a request", func() bool { return len(server.Requests()) == 1 })
	bt.Equal(t, "the tick", s.workers("tick", "--json").WantCode(0).Stdout, "")
	bt.Contains(t, s.run(worker.Skipped, 1).Reason, "max_running")
	live.Signal(os.Kill)
	live.Wait()
	ended := records(t, s.workers("tick", "--json"))
	if len(ended[worker.Died]) != 1 || len(ended[streamio.MaxCost]) != 1 || len(ended[worker.Skipped]) != 1 || len(server.Requests()) != 1 {
		t.Errorf("%+v", ended)
	}
}
