package main

import (
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude"
)

// addSession connects the run to the files that the SDKs' session functions use,
// and says where in a stored session it goes on.
func (c *claudeCmd) addSession(p *process, run *runner.Config, prompt *streamio.User) error {
	l := c.launch
	run.Details = l.Format == "stream-json"
	run.ThoughtSummaries = l.ThinkingDisplay == "summarized"
	run.AwaitPrompt = run.AwaitPrompt || claude.IsLocalCommand(prompt)
	if l.Streams {
		run.MCPRelay = c.conn.CallServer
	}
	place, err := c.conn.KeepSessions(p.claudeHome(), run.Resume, run.Details && !run.Ephemeral)
	if place == nil {
		return err
	}
	if l.ResumeAt != "" {
		run.ResumeAt = place.Entry
	}
	// An SDK forks a session by copying its file, so the transcript is copied when the fork is first used.
	if found, _ := transcript.NewStore(env.List(run.Env).BlitzHome()).Find(run.Resume, run.Dir); found == "" && place.Session != run.Resume {
		if !run.Fork {
			run.SessionID = run.Resume
		}
		run.Resume = place.Session
		run.ResumeAt = place.Entry
		run.Fork = true
	}
	return nil
}
