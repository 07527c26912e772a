package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// maxRunning bounds the tasks that one agent has running.
const maxRunning = 16

var errStopped = errors.New("the task was stopped")

// A Job is what an agent hands out.
type Job struct {
	Agent    *Definition
	Prompt   string
	Isolated bool
	// Model, if set, takes the place of the agent's own.
	Model string
}

// Work is a job that is ready to run.
type Work struct {
	Run func(context.Context) ext.Report
	// CostUSD is what it has spent so far. It is called from any goroutine.
	CostUSD func() *float64
}

// Status is a task as lists show it.
type Status struct {
	// ID is the id of the call that started it, which its lines have as parent_id.
	ID      string   `json:"id"`
	Agent   string   `json:"agent"`
	Prompt  string   `json:"prompt"`
	State   string   `json:"state"`
	CostUSD *float64 `json:"cost_usd"`
}

type task struct {
	Status
	work Work
	stop context.CancelCauseFunc
	// report is set before done is closed.
	done   chan struct{}
	report ext.Report
	// owed says that the parent has yet to hear of its end.
	owed bool
	// announce writes a sub_agent line with its state.
	announce func()
}

// Tasks are those of one agent in one turn. They are safe for concurrent use.
type Tasks struct {
	// prepare turns a job into work. ctx is the call's.
	prepare func(context.Context, Job) (Work, error)

	mu    sync.Mutex
	all   []*task
	ended chan struct{}
}

// NewTasks returns an empty set.
func NewTasks(prepare func(context.Context, Job) (Work, error)) *Tasks {
	return &Tasks{prepare: prepare, ended: make(chan struct{}, 1)}
}

// start runs a job. ctx ends with the parent's turn, not with its call.
func (t *Tasks) start(ctx context.Context, job Job, background bool) (*task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.running()) == maxRunning {
		return nil, fmt.Errorf("%d tasks are running, which is the most; wait for one with task_output", maxRunning)
	}
	work, err := t.prepare(ctx, job)
	if err != nil {
		return nil, err
	}
	started := &task{
		Status: Status{ID: tool.ScopeOf(ctx).CallID, Agent: job.Agent.Name, Prompt: fmt.Sprintf("%.80s", job.Prompt), State: "running"},
		work:   work, done: make(chan struct{}), owed: background,
	}
	ctx, started.stop = context.WithCancelCause(ctx)
	started.announce = func() {
		tool.ScopeOf(ctx).Emit(&streamio.SubAgent{ID: started.ID, Name: started.Agent, State: started.State, Background: background})
	}
	started.announce()
	t.all = append(t.all, started)
	go func() {
		defer started.stop(nil)
		t.finish(started, work.Run(ctx))
	}()
	return started, nil
}

func (t *Tasks) finish(ended *task, report ext.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended.report = report
	ended.State = "done"
	switch {
	case errors.Is(report.Err, errStopped):
		ended.State = "stopped"
	case report.Err != nil:
		ended.State = "failed"
	}
	ended.announce()
	close(ended.done)
	select {
	case t.ended <- struct{}{}:
	default:
	}
}

func (t *Tasks) running() []*task {
	return slices.DeleteFunc(slices.Clone(t.all), func(one *task) bool { return one.State != "running" })
}

func (t *Tasks) find(id string) (*task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.all, func(one *task) bool { return one.ID == id }); i >= 0 {
		return t.all[i], nil
	}
	return nil, fmt.Errorf("there is no task %.40q in this turn; list_tasks shows them", id)
}

// collect returns an ended task's report as the result of a call.
func (t *Tasks) collect(ended *task) (tool.Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended.owed = false
	return tool.Result{Output: ended.report.Answer}, ended.report.Err
}

// List describes the tasks, oldest first.
func (t *Tasks) List() []Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := []Status{}
	for _, one := range t.all {
		one.CostUSD = one.work.CostUSD()
		list = append(list, one.Status)
	}
	return list
}

// News returns a message for each background task that has ended unheard of.
// A report can quote what the task read, so it is not in Blitz's own voice.
// mask is for its error, which can quote whatever a provider answered.
func (t *Tasks) News(mask func(string) string) (news []*model.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, one := range t.all {
		if !one.owed || one.State == "running" {
			continue
		}
		heading := fmt.Sprintf("Task %s (%s) is %s. Its report follows.", one.ID, one.Agent, one.State)
		report := model.Excerpt(one.report.Answer, tool.MaxOutput)
		one.owed = false
		if one.report.Err != nil {
			report += "\n" + mask(one.report.Err.Error())
		}
		news = append(news, model.Report(heading, report))
	}
	return news
}

// Await is for an agent that has answered. It waits while tasks run, and
// reports whether the agent has more to hear: news of one, or whatever makes
// interrupted true after a signal on wake.
func (t *Tasks) Await(ctx context.Context, wake <-chan struct{}, interrupted func() bool) (more bool, err error) {
	for {
		running, owed, fatal := t.survey()
		if err = cmp.Or(fatal, context.Cause(ctx)); err != nil {
			return false, err
		}
		if more = owed || interrupted(); more || !running {
			return more, nil
		}
		select {
		case <-t.ended:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (t *Tasks) survey() (running, owed bool, fatal error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, one := range t.all {
		running = running || one.State == "running"
		owed = owed || (one.owed && one.State != "running")
		if _, ends := errors.AsType[*streamio.Failure](one.report.Err); ends {
			fatal = one.report.Err
		}
	}
	return running, owed, fatal
}

// Close stops the tasks that still run, and waits for them. It returns the
// background tasks whose work the agent never got, and all denials.
func (t *Tasks) Close() (lost []Status, denials []streamio.Denial) {
	t.mu.Lock()
	all := t.all
	t.mu.Unlock()
	for _, one := range all {
		one.stop(errStopped)
	}
	for _, one := range all {
		<-one.done
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, one := range all {
		denials = append(denials, one.report.Denials...)
		if one.owed {
			lost = append(lost, one.Status)
		}
	}
	t.all = nil
	return lost, denials
}
