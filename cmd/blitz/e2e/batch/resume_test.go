package batch_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// killRepeatedly kills a batch at random moments after its first request.
func killRepeatedly(p *bt.Project, server *modeltest.Server, times int, within time.Duration, args []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range times {
		before := len(server.Requests())
		live := p.Start(args...)
		live.Until("a request", func() bool { return len(server.Requests()) > before || strings.Contains(live.Stderr(), "skipped") })
		time.Sleep(time.Duration(random.Int64N(int64(within))))
		if process, err := os.FindProcess(live.PID()); err == nil {
			process.Kill()
		}
		live.Wait()
	}
}

func TestKilledAtRandomMomentsEachTaskSucceedsOnce(t *testing.T) {
	p, server := project(t, numbered(200), echo)
	args := batch("--jobs", "8", "-o", "r.jsonl")
	killRepeatedly(p, server, 10, 20*time.Millisecond, args)
	p.Run(args...).WantCode(0)
	wantOneSuccessEach(t, p.Read("r.jsonl"), 200)
}

func TestAKilledTasksEditsDoNotReachTheNextAttempt(t *testing.T) {
	p, server := project(t, numbered(12), func(r *modeltest.Request) modeltest.Reply {
		if len(r.Texts(modeltest.KindResult)) == 0 {
			return modeltest.Use("edit_file", map[string]string{"path": "a.txt", "old_string": "a\n", "new_string": "a\n" + promptOf(r) + "\n"})
		}
		return echo(r)
	})
	p.Commit()
	args := batch("--jobs", "2", "-o", "r.jsonl", "--permission-mode", "accept-edits")
	killRepeatedly(p, server, 5, 100*time.Millisecond, args)
	p.Run(args...).WantCode(0)
	wantOneSuccessEach(t, p.Read("r.jsonl"), 12)
	for id, result := range byID(t, p.Read("r.jsonl")) {
		if patch := p.Read(result.Patch); !strings.HasSuffix(patch, "@@\n a\n+"+id+"\n") {
			t.Errorf("%s has the patch:\n%s", id, patch)
		}
	}
}

func TestWhatAKilledTaskSpentStillCounts(t *testing.T) {
	var endless atomic.Bool
	endless.Store(true)
	p, server := project(t, numbered(20), func(r *modeltest.Request) modeltest.Reply {
		reply := dime(r)
		if endless.Load() {
			reply.Calls = modeltest.Use("read_file", map[string]any{"path": "a.txt", "end_line": r.Index + 1}).Calls
			if r.Index == 4 {
				reply.Fault = modeltest.Silence
			}
		}
		return reply
	})
	args := batch("--jobs", "1", "-o", "r.jsonl", "--max-cost-usd", "1", "--no-session-persistence", "--effort", "medium")
	live := p.Start(args...)
	live.Until("the fifth step", func() bool { return len(server.Requests()) == 5 })
	live.Signal(os.Kill)
	live.Wait()
	if p.Read("r.jsonl") != "" {
		t.Fatal("the task ended")
	}
	endless.Store(false)
	p.Run(args...).WantCode(3)
	// Four steps were paid for, and the fifth may cost more than $0.32.
	if spent := billed(server); spent > 0.68 || spent < 0.5 {
		t.Errorf("$%v was billed", spent)
	}
}

func TestOnlyATornLastLineIsDroppedFromTheOutput(t *testing.T) {
	p, server := project(t, numbered(3), echo)
	done := `{"type":"result","id":"t0","status":"success"}`
	for _, earlier := range []string{done, "\ufeff" + done + "\r\n\r\n", done + "\n" + `{"type":"result","id":"t1","status":"succ`, done + "\n{\"ty"} {
		before := len(server.Requests())
		p.Write("r.jsonl", earlier)
		p.Run(batch("-o", "r.jsonl")...).WantCode(0)
		wantOneSuccessEach(t, strings.NewReplacer("\ufeff", "", "\r\n\r\n", "\n").Replace(p.Read("r.jsonl")), 3)
		if n := len(server.Requests()) - before; n != 2 {
			t.Errorf("%d tasks ran after %q", n, earlier)
		}
	}
	bt.Contains(t, p.Run(batch("-o", "tasks.jsonl")...).WantCode(2).Stderr, "line 1 of", "is not a result")
	if p.Read("tasks.jsonl") != numbered(3) {
		t.Error("the tasks were changed")
	}
}
