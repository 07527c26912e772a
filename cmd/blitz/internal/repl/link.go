package repl

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// A link is the REPL's side of one session, and all that it knows of it.
type link struct {
	session Session
	cancel  context.CancelFunc
	// events is closed when the session has ended, with exitCode.
	events   chan streamio.Event
	exitCode int

	// name sets this client's ids apart from those of a background run's others.
	name string
	sent int
	// replies take the results of commands, by id.
	replies map[string]func(*streamio.CommandResult)
	// awaited has the ids of the user's prompts and commands that have no result yet.
	awaited map[string]bool

	status   status
	commands []command
	// early are the lines that were entered before the commands were known.
	early []string
	// refreshing says that the status has been asked for, and stale that it has
	// changed since.
	refreshing, stale bool
	statusLine        string

	turn     turn
	lastTurn int
	requests []streamio.Event
	// answers are the agent's, for /copy.
	answers []string
}

// status is what the commands status and context report. It is also what the
// status line's command reads.
type status struct {
	SessionID string   `json:"session_id"`
	Name      string   `json:"name,omitempty"`
	Cwd       string   `json:"cwd"`
	Model     string   `json:"model"`
	Mode      string   `json:"permission_mode"`
	Turns     int      `json:"turns"`
	CostUSD   *float64 `json:"total_cost_usd"`
	Context   struct {
		Total  int64 `json:"total"`
		Window int64 `json:"window"`
	} `json:"context"`
}

// connect opens a session, and starts to take its events.
func (r *repl) connect(target Target) (*link, error) {
	ctx, cancel := context.WithCancel(r.ctx)
	session, err := r.Open(ctx, target)
	if err != nil {
		cancel()
		return nil, err
	}
	l := &link{
		session: session, cancel: cancel, events: make(chan streamio.Event, 1024), name: rand.Text()[:6],
		replies: map[string]func(*streamio.CommandResult){}, awaited: map[string]bool{},
	}
	go func() {
		defer close(l.events)
		l.exitCode = session.Run(streamio.SinkFunc(func(event streamio.Event) error {
			l.events <- event
			return nil
		}))
	}()
	return l, nil
}

// disconnect ends the session, and waits until it has cleaned up. Work that is
// under way stops as on a signal, so a waiting request is asked again on resume.
func (l *link) disconnect(atOnce bool) {
	defer l.cancel()
	if atOnce || l.busy() || l.status.SessionID == "" {
		l.cancel()
	} else {
		l.session.CloseInput()
	}
	for range l.events {
	}
}

// switchTo leaves the session for a stored one or, with no id, a new one.
func (r *repl) switchTo(id string) {
	if r.Attached || r.busy() {
		r.report(errors.New("the session cannot be changed during a turn, or in a background run"))
		return
	}
	next, err := r.connect(Target{ID: id, Workspace: r.status.Cwd, Mode: r.status.Mode, Model: r.status.Model})
	r.report(err)
	if err == nil {
		r.disconnect(false)
		r.link = next
		r.refresh()
	}
}

func (l *link) busy() bool { return len(l.awaited) > 0 || l.turn.running }

func (l *link) nextID() string {
	l.sent++
	return fmt.Sprintf("%s-%d", l.name, l.sent)
}

func (l *link) await(id string) {
	if !l.busy() {
		l.turn.started = time.Now()
	}
	l.awaited[id] = true
}

// prompt starts a turn, or steers the one that runs.
func (l *link) prompt(text string, steer bool) {
	id := l.nextID()
	l.await(id)
	l.session.Send(&streamio.User{ID: id, Text: text, Steer: steer})
}

// call runs a command, at once if it can run during a turn, and returns its id.
func (l *link) call(name, args string, reply func(*streamio.CommandResult)) string {
	command := &streamio.Command{ID: l.nextID(), Name: name, Now: true}
	if args != "" {
		command.Args = streamio.Strings{args}
	}
	l.replies[command.ID] = reply
	l.session.Send(command)
	return command.ID
}

// fetch runs a command for its data.
func fetch[T any](r *repl, name string, use func(data T, text string)) {
	r.call(name, "", func(result *streamio.CommandResult) {
		var data T
		if result.IsError || json.Unmarshal(result.Data, &data) != nil {
			r.showCommand(result)
			return
		}
		use(data, result.Text)
	})
}

// refresh asks for all that the prompt and the status line show.
func (r *repl) refresh() {
	r.stale = r.refreshing
	if r.refreshing {
		return
	}
	r.refreshing = true
	var now status
	// An answer with no data, as from a session that is ending, changes nothing.
	r.call("status", "", func(result *streamio.CommandResult) { _ = json.Unmarshal(result.Data, &now) })
	r.call("context", "", func(result *streamio.CommandResult) { _ = json.Unmarshal(result.Data, &now.Context) })
	r.call("help", "", func(result *streamio.CommandResult) {
		r.refreshing = false
		if result.IsError || now.SessionID == "" {
			return
		}
		first := r.commands == nil
		r.learnCommands(result.Data)
		if r.stale {
			r.refresh()
		} else {
			r.status = now
			r.runStatusLine()
		}
		if first && now.Turns > 0 {
			r.recap()
		}
		early := r.early
		r.early = nil
		for _, line := range early {
			r.enter(line)
		}
	})
}
