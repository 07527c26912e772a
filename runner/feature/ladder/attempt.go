package ladder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// attemptsFolder has the patches of failed attempts. It is in the session's folder
// or, if the session is not stored, in BLITZ_HOME.
const attemptsFolder = "attempts"

// A handover says what became of a failed attempt's files.
type handover struct {
	paths    []string
	forUser  string
	forModel string
}

// setAside saves a failed attempt as a patch, which it names in ended, and puts the
// original files back. Where that could lose anything, the files stay as they are.
func (c *climb) setAside(ctx context.Context, ended *streamio.Rung) (handover, error) {
	tracker := c.workspace.Changes
	entry := c.stored().Entry
	attempt, err := tracker.Settle(ctx, entry)
	if err == nil && len(attempt.Paths()) == 0 {
		return handover{forUser: "No file had changed.", forModel: "It changed no file."}, nil
	}
	var done handover
	if err == nil {
		done.paths = attempt.Paths()
		ended.Patch, err = c.savePatch(ctx, attempt)
	}
	if err == nil {
		err = tracker.TakeBack(ctx, entry, attempt)
	}
	if ctx.Err() != nil {
		return done, context.Cause(ctx)
	}
	if err != nil {
		done.forUser = "It goes on from the files as they are: " + err.Error()
		done.forModel = "Its changes are still in the files: check them, and keep only what is right."
		return done, nil
	}
	c.takenBack = attempt
	done.forUser = "The files are as they were, and the attempt is in " + ended.Patch
	done.forModel = "Its changes to files are taken back, so start anew. Only its commits and ignored files are left."
	return done, nil
}

func (c *climb) savePatch(ctx context.Context, attempt *checkpoint.Changes) (string, error) {
	log := c.session.Log
	dir := filepath.Join(c.workspace.Home, attemptsFolder, c.session.ID())
	if log.Path() != "" {
		dir = filepath.Join(filepath.Dir(log.Path()), attemptsFolder)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, fmt.Sprintf("turn-%d-rung-%d-*.patch", len(log.State().Turns), c.rung()+1))
	if err != nil {
		return "", err
	}
	secrets := &masking.Patch{Masker: c.workspace.Masker, Notice: func(text string) { c.turn.Notice("patch", text) }}
	attempt.Mask = secrets.File
	gaps, err := attempt.Patch(ctx, file)
	if err == nil && len(gaps.Omitted) > 0 {
		err = errors.New("no patch can hold " + changes.Names(gaps.Omitted))
	}
	return file.Name(), errors.Join(err, secrets.Err(), file.Close())
}

// keepSomeWork brings the earlier attempt back if the last one failed with no work
// of its own. A patch or a draft pull request then still has something to go on from.
func (c *climb) keepSomeWork(stopping context.Context) {
	if c.takenBack == nil {
		return
	}
	ctx, cancel := changes.Graced(stopping, time.Second)
	defer cancel()
	tracker := c.workspace.Changes
	entry := c.stored().Entry
	own, err := tracker.UpToNow(ctx, entry)
	// A turn that waits for an answer is to go on with its own files.
	if err != nil || len(own.Paths()) > 0 || c.session.Log.State().Waiting() {
		return
	}
	if err := tracker.TakeBack(ctx, entry, c.takenBack.Reversed()); err == nil {
		_ = c.session.Log.Append(transcript.Entry{Reinstated: new(true)}) // The turn's end reports a log that fails.
		c.turn.Notice("escalate", c.model+" had changed no file when it ended, so the earlier attempt is back in the workspace")
		c.session.Inbox.Note("The earlier model's changes are in the files again: " + changes.Names(c.takenBack.Paths()))
	}
}

// takeBackAgain undoes [climb.keepSomeWork] for a turn that goes on. Its model has
// been told that it starts from the original files.
func (c *climb) takeBackAgain(ctx context.Context) error {
	if !c.stored().Reinstated {
		return nil
	}
	tracker := c.workspace.Changes
	entry := c.stored().Entry
	attempt, err := tracker.Settle(ctx, entry)
	if err == nil {
		err = tracker.TakeBack(ctx, entry, attempt)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		c.turn.Notice("escalate", c.model+" goes on from the earlier attempt's files: "+err.Error())
		c.session.Inbox.Note("The earlier model's changes are in the files again: check them, and keep only what is right.")
	case len(attempt.Paths()) > 0:
		c.takenBack = attempt
		c.turn.Notice("escalate", c.model+" goes on from the original files, so the earlier attempt is taken back again")
	}
	return c.session.Log.Append(transcript.Entry{Reinstated: new(false)})
}
