package worker_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/ci/worker"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

// A world has one enabled worker and a fake clock. Each use of it is a new
// scheduler, as after a restart.
type world struct {
	t         *testing.T
	home, dir string
	// takes is how long a run lasts.
	takes time.Duration
}

func onFakeClock(t *testing.T, start, frontmatter string, test func(*world)) {
	home := t.TempDir()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, home: home}
		w.check(os.MkdirAll(filepath.Join(dir, ".agents/workers/job"), 0o777))
		w.check(os.WriteFile(filepath.Join(dir, ".agents/workers/job/WORKER.md"), []byte("---\nmodel: script/replies\n"+frontmatter+"\n---\nGo."), 0o666))
		w.check(os.WriteFile(filepath.Join(dir, "replies"), []byte(`{"text":"Done."}`), 0o666))
		w.sleepUntil(start)
		library := worker.Load(w.scheduler().Base.Env, dir)
		job, err := library.Get("job")
		w.check(err)
		w.dir = library.Dir
		_, err = w.scheduler().Enable(job, w.dir)
		w.check(err)
		test(w)
	})
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) scheduler() *worker.Scheduler {
	return &worker.Scheduler{Base: runner.Config{Env: []string{"BLITZ_HOME=" + w.home}}, OnRun: func(*worker.Run) {}, OnEvent: func(event streamio.Event) {
		if event.Kind() == "result" {
			time.Sleep(w.takes)
		}
	}}
}

func (w *world) until(utc string) time.Duration {
	when, err := time.Parse("2006-01-02 15:04", utc)
	w.check(err)
	return time.Until(when)
}

func (w *world) sleepUntil(utc string) { time.Sleep(w.until(utc)) }

func (w *world) tick() { w.check(w.scheduler().Tick(w.t.Context())) }

func (w *world) serveUntil(utc string) {
	ctx, stop := context.WithTimeout(w.t.Context(), w.until(utc)+time.Second)
	defer stop()
	if err := w.scheduler().Serve(ctx, func(err error) { w.t.Error(err) }); ctx.Err() == nil {
		w.t.Fatal(err)
	}
}

// want compares the records, each as its start in UTC, status, missed times and reason.
func (w *world) want(records ...string) {
	w.t.Helper()
	runs, err := w.scheduler().Runs("job", w.dir, 100)
	w.check(err)
	var got []string
	for _, run := range slices.Backward(runs) {
		got = append(got, strings.TrimSpace(fmt.Sprint(run.Started.Format("01-02 15:04 "), run.Status, " ", run.Missed, " ", run.Reason)))
	}
	if !slices.Equal(got, records) {
		w.t.Errorf("the records are:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(records, "\n"))
	}
}

func TestARunThatOverlapsTheNextIsRecordedAsASkip(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:59", "schedule: */10 * * * *", func(w *world) {
		w.takes = 25 * time.Minute
		w.serveUntil("2027-05-03 09:31")
		w.want("05-03 09:00 success 0", "05-03 09:10 skipped 0 run 1 is still going", "05-03 09:20 skipped 0 run 1 is still going", "05-03 09:30 success 0")
	})
}

func TestMissedTicksCollapseIntoOneRun(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:30", "schedule: @hourly", func(w *world) {
		w.tick()
		w.sleepUntil("2027-05-03 14:20")
		w.tick()
		w.tick()
		w.serveUntil("2027-05-03 15:05")
		w.want("05-03 14:20 success 5", "05-03 15:00 success 0")
	})
}

func TestWithoutCatchUpALateRunIsOneRecordedSkip(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:30", "schedule: @hourly\ncatch_up: no", func(w *world) {
		w.sleepUntil("2027-05-03 14:20")
		w.tick()
		w.sleepUntil("2027-05-03 15:04")
		w.tick()
		w.want("05-03 14:20 skipped 5 it is 20m0s late, and catch_up is off", "05-03 15:04 success 0")
	})
}

func TestAnIntervalDoesNotDriftWithLateTicks(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:00", "schedule: @every 90m", func(w *world) {
		w.sleepUntil("2027-05-03 09:50")
		w.serveUntil("2027-05-03 11:10")
		w.want("05-03 09:50 success 0", "05-03 11:00 success 0")
	})
}

func TestADailyJobRunsOnceADayThroughClockChangesAndRestarts(t *testing.T) {
	for start, want := range map[string][]string{
		"2027-03-26 23:00": {"03-27 01:30 success 0", "03-28 01:00 success 0", "03-29 00:30 success 0"},
		"2027-10-29 23:00": {"10-30 00:30 success 0", "10-31 00:30 success 0", "11-01 01:30 success 0"},
	} {
		onFakeClock(t, start, "schedule: 30 2 * * *\ntimezone: Europe/Berlin", func(w *world) {
			for range 3 * 24 * 6 {
				w.tick()
				time.Sleep(10 * time.Minute)
			}
			w.want(want...)
		})
	}
}

func TestAClockThatIsSetBackRepeatsNothing(t *testing.T) {
	var earlier world
	onFakeClock(t, "2027-05-03 08:00", "schedule: 0 9 * * *", func(w *world) {
		w.serveUntil("2027-05-03 09:05")
		earlier = *w
	})
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, home: earlier.home, dir: earlier.dir}
		w.sleepUntil("2027-05-03 08:55")
		w.serveUntil("2027-05-03 09:05")
		w.want("05-03 09:00 success 0")
	})
}

func TestTicksAtOnceRunAJobOnce(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:00", "schedule: @daily", func(w *world) {
		w.sleepUntil("2027-05-04 00:00")
		var ticks sync.WaitGroup
		for range 8 {
			ticks.Go(w.tick)
		}
		ticks.Wait()
		w.want("05-04 00:00 success 0")
	})
}

func TestATickRunsAHundredAtATimeAndChecksEachAsItStarts(t *testing.T) {
	onFakeClock(t, "2027-05-03 08:30", "schedule: @hourly", func(w *world) {
		w.check(w.scheduler().Disable("job", w.dir))
		const workers = 102
		notes := func(i int) string { return filepath.Join(w.dir, ".agents/workers", fmt.Sprint("w", i), "notes") }
		for i := range workers {
			w.check(os.CopyFS(filepath.Dir(notes(i)), os.DirFS(filepath.Join(w.dir, ".agents/workers/job"))))
		}
		for _, each := range worker.Load(w.scheduler().Base.Env, w.dir).Winners()[1:] {
			_, err := w.scheduler().Enable(each, w.dir)
			w.check(err)
		}
		w.sleepUntil("2027-05-03 09:00")
		w.takes = 10 * time.Minute
		var mu sync.Mutex
		scheduler := w.scheduler()
		records := map[string]int{}
		scheduler.OnRun = func(run *worker.Run) {
			mu.Lock()
			defer mu.Unlock()
			records[run.Started.Format("15:04 ")+string(run.Status)]++
		}
		time.AfterFunc(time.Minute, func() {
			for i := range workers {
				_ = os.WriteFile(notes(i), nil, 0o666)
			}
		})
		w.check(scheduler.Tick(w.t.Context()))
		if records["09:00 success"] != 100 || records["09:10 blocked"] != 2 {
			w.t.Errorf("the runs are %v", records)
		}
	})
}
