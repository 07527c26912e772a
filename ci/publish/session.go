package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A session is a stored one, held so that no run can go on with it meanwhile.
type session struct {
	*workspace.Workspace
	log   *transcript.Log
	state *transcript.State
	dir   string
	// mixed are the files whose part of the patch also holds someone else's edits.
	mixed []string
}

func openSession(r Request) (*session, error) {
	log, err := transcript.NewStore(r.Env.BlitzHome()).Open(r.SessionID)
	if errors.Is(err, transcript.ErrBusy) {
		return nil, streamio.Fail(streamio.UsageError, "the session %s is still running; publish it when it has ended", r.SessionID)
	} else if err != nil {
		return nil, err
	}
	s := &session{log: log, state: log.State(), dir: log.Identity().Workspace}
	if s.Workspace, err = r.survey(s.dir); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// learnSecrets reads again what the session's commands were let at. With any of it
// gone a change cannot be checked, unless the user has said where the files are now.
func (s *session) learnSecrets(r Request) error {
	gone := workspace.RelearnExposed(s.state.Exposed, r.Env, s.Masker)
	if len(gone.Variables) > 0 {
		return streamio.Fail(streamio.UsageError, "the session's commands had %s, which is not set; give this step the variable too, so that the change can be checked for its value", gone.Variables[0])
	}
	if len(gone.Files) > 0 && len(r.Expose) == 0 {
		return streamio.Fail(streamio.UsageError, "the session's commands could read %s, which is gone; name a file with the same values in --expose, so that the change can be checked for them", gone.Files[0])
	}
	return nil
}

func (s *session) close() { _ = s.log.Close() } // A lost checkpoint is taken again.

// patch returns all of the session's changes to the repository, or an error:
// a part of them is not what the agent verified.
func (s *session) patch(ctx context.Context) (patch string, outside []string, err error) {
	for _, change := range s.state.Changes {
		if change.Workspace != s.dir {
			return "", nil, fmt.Errorf("the session changed files in both %s and %s; commit them yourself", change.Workspace, s.dir)
		}
	}
	// This ends a killed turn with the files as they are now.
	made, err := (&changes.Tracker{Store: s.Changes.Store, Log: s.log, Dir: s.dir}).Since(ctx, 0)
	if err != nil {
		return "", nil, err
	}
	if s.state = s.log.State(); slices.ContainsFunc(s.state.Changes, func(c transcript.Change) bool { return c.After == "" }) {
		return "", nil, errors.New("a turn was killed before its end, and no checkpoint of its changes could be taken; run the task again, or commit them yourself")
	}
	var text strings.Builder
	gaps, err := made.Patch(ctx, &text)
	s.mixed = gaps.Mixed
	for _, path := range gaps.Omitted {
		if !strings.HasPrefix(path, "../") {
			return "", nil, streamio.Fail(streamio.Blocked, "%s was too large for a checkpoint, or unreadable, so the change was not published", path)
		}
	}
	return text.String(), gaps.Omitted, err
}

// unfinished says why the work is no more than a draft, or "". A later turn
// that only answered a question does not finish an earlier one's changes.
func (s *session) unfinished() string {
	if slices.ContainsFunc(s.state.Changes, func(c transcript.Change) bool { return c.Late }) {
		return "a turn was killed before its end, so edits made in the workspace since then are in it too"
	}
	if len(s.mixed) > 0 {
		return "someone edited the agent's lines in " + markup.Code(s.Masker.Mask(changes.Names(s.mixed))) + ", so those edits are in it too"
	}
	judged := []transcript.Turn{s.state.LastTurn()}
	for _, turn := range s.state.Turns {
		if n := len(s.state.Changes); n > 0 && s.state.Changes[n-1].Turn == turn.Entry {
			judged = append(judged, turn)
		}
	}
	for _, turn := range judged {
		if turn.Status == streamio.Incomplete && turn.Error != "" {
			return ci.GaveUp(s.Masker.Mask(turn.Error))
		}
		if turn.Status != streamio.Success {
			return fmt.Sprintf("the agent did not finish (`%s`)", cmp.Or(turn.Status, "killed"))
		}
	}
	return ""
}

// checksChanged lists the tests and check files that any turn changed.
func (s *session) checksChanged() (files []string) {
	for _, turn := range s.state.Turns {
		files = append(files, turn.ChecksChanged...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (s *session) firstPrompt() string {
	if len(s.state.Turns) == 0 {
		return ""
	}
	return s.state.Turns[0].Prompt.Message.Text()
}

// answer is the agent's last text, less what a guardrail held back.
func (s *session) answer() string {
	for _, message := range slices.Backward(s.state.Messages) {
		if text := message.Answer(); message.Role == model.Assistant && text != "" {
			return text
		}
	}
	return ""
}
