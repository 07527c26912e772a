package hook

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// opened tells one workspace's hooks of what happens in the session.
type opened struct {
	set       *Set
	workspace *workspace.Workspace
	session   *ext.Session
	leftOut   []string
	idle      *time.Timer
	// told is what the hooks had for the agent when the session started.
	told string
	// stamps say how the settings files were when the hooks last heard of them.
	stamps map[config.Scope]string
}

func (o *opened) observe(ctx context.Context, event ext.Event) error {
	switch event := event.(type) {
	case ext.Started:
		return o.start(ctx, event.Reason)
	case ext.Leaving:
		o.endIdle()
		o.set.Observe(Event{Name: SessionEnd, Kind: event.Reason})
	case ext.TurnOpened:
		o.endIdle()
	case ext.TurnEnded:
		o.endTurn(ctx, event)
	case ext.AttemptFailed:
		o.tell() // The next model does not get this one's conversation.
	case ext.Waiting:
		o.notify(event.Request)
	case ext.Compacting:
		o.set.Observe(Event{Name: PreCompact, Kind: event.Trigger})
	case ext.Compacted:
		return o.startAfresh(ctx, event.Trigger)
	case ext.SubAgentStarted:
		o.set.Observe(Event{Name: SubagentStart, Agent: event.Name, Kind: event.Name, Prompt: event.Prompt})
	case ext.SubAgentEnded:
		o.set.Observe(Event{Name: SubagentStop, Agent: event.Name, Kind: event.Name, Result: event.Answer})
	}
	return nil
}

// start begins the session for the hooks. One that fails closed ends the run.
func (o *opened) start(ctx context.Context, reason string) (err error) {
	for _, text := range o.leftOut {
		o.session.NoticeInTurn("setting_ignored", text)
	}
	o.watchSettings()
	o.set.Hurry(o.session.Context)
	o.told, err = o.set.Start(ctx, reason)
	o.tell()
	return err
}

func (o *opened) tell() {
	if o.told != "" {
		o.session.Inbox.Note(o.told)
	}
}

// startAfresh follows a compaction, in which what the hooks told the agent may have gone.
func (o *opened) startAfresh(ctx context.Context, trigger string) error {
	o.set.Observe(Event{Name: PostCompact, Kind: trigger})
	told, err := o.set.Start(ctx, "compact")
	if told == "" {
		return err
	}
	return o.session.Log.Append(transcript.Entry{Message: model.Note(told)})
}

func (o *opened) endIdle() {
	if o.idle != nil {
		o.idle.Stop()
	}
	o.watchSettings()
}

func (o *opened) endTurn(ctx context.Context, end ext.TurnEnded) {
	o.watchSettings()
	o.set.Observe(Event{Name: Notification, Kind: "turn_finished", Message: string(end.Result.Status), Result: end.Result.Result})
	if ctx.Err() == nil && end.Last {
		o.set.Settle(lastWord)
	} else if o.set.Has(Notification) {
		o.idle = time.AfterFunc(idleAfter, func() {
			o.set.Observe(Event{Name: Notification, Kind: "idle", Message: "Blitz waits for a prompt"})
		})
	}
}

// notify tells of a request that waits for someone.
func (o *opened) notify(request streamio.Event) {
	switch request := request.(type) {
	case *streamio.ApprovalRequest:
		o.set.Observe(Event{
			Name:    Notification,
			Kind:    "approval_waiting",
			Agent:   request.Agent,
			Message: request.Reason,
			Tool:    request.Tool,
			CallID:  request.CallID,
			Args:    request.Args,
			Detail:  request.Detail,
		})
	case *streamio.Question:
		o.set.Observe(Event{Name: Notification, Kind: "question_waiting", Agent: request.Agent, Message: request.Question})
	}
}

// watchSettings tells the hooks of each settings file that has changed since
// the last look. The session itself keeps the settings that it opened with.
func (o *opened) watchSettings() {
	if !o.set.Has(ConfigChange) {
		return
	}
	options := config.Options{Env: o.workspace.Options.Env, Dir: o.workspace.ProjectDir()}
	stamps := map[config.Scope]string{}
	for _, file := range []config.Scope{config.User, config.Project, config.Local} {
		path, _ := config.Path(options, file) // There is a home.
		if stat, err := os.Stat(path); err == nil {
			stamps[file] = fmt.Sprint(stat.Size(), stat.ModTime())
		}
		if o.stamps != nil && o.stamps[file] != stamps[file] {
			o.set.Observe(Event{Name: ConfigChange, Kind: string(file), Message: path})
		}
	}
	o.stamps = stamps
}
