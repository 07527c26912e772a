package runner

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (c Config) verifyTerms() verify.Terms {
	return verify.Terms{Commands: c.Verify, Protect: c.Protect, OnlyChanges: c.VerifyOnlyChanges}
}

// unsettledTurns returns the latest turn, and the failed ones just before it. What
// they did is held to the checks together, or a second prompt would make a test
// that the first deleted count as never having been there.
func unsettledTurns(state *transcript.State) []transcript.Turn {
	first := len(state.Turns) - 1
	for first > 0 && state.Turns[first-1].Status != streamio.Success {
		first--
	}
	return state.Turns[first:]
}

// newVerifier is for a turn that is in the transcript.
func (t *turn) newVerifier() *verify.Verifier {
	s := t.s
	p := t.place
	turns := unsettledTurns(s.log.State())
	verifier := &verify.Verifier{
		Terms: s.config.verifyTerms(),
		Workspace: verify.Workspace{
			Dir:     p.dir,
			Temp:    filepath.Dir(p.temp),
			Sandbox: p.sandbox,
			Blocked: p.blocked,
			Changes: func(ctx context.Context) (*checkpoint.Changes, error) { return p.changes.UpToNow(ctx, turns[0].Entry) },
			Run: func(ctx context.Context, box *sandbox.Sandbox, command string) (streamio.Verification, error) {
				done, err := p.changes.Check(ctx)
				if err != nil {
					return streamio.Verification{}, err
				}
				defer done()
				run, err := p.runCheck(ctx, box, command)
				run.Command = s.masker.Mask(run.Command)
				return run, err
			},
		},
		Request: func() string {
			var words []string
			for _, turn := range turns {
				words = append(words, turn.Prompt.Message.Text())
			}
			return strings.Join(append(words, t.steeredWords...), "\n\n")
		},
		Judge:  s.judge,
		Notice: s.notice,
	}
	if p.changes.ForPatch || p.changes.ForCommit {
		verifier.LeftOut = p.changes.LeftOut
	}
	return verifier
}

func (t *turn) verify(ctx context.Context, _ string) error {
	err := t.verifier.Check(ctx)
	t.result.Verified = t.verifier.Verified
	if back, ok := errors.AsType[*loop.SendBack](err); ok {
		back.Output = t.screenOutput(ctx, strings.Join(t.verifier.Commands, "\n"), back.Output)
		if t.schema != nil {
			back.Feedback += " That answer must meet the JSON Schema too."
		}
	}
	return err
}

// recordChangedChecks says which tests and check files an ended turn changed.
func (t *turn) recordChangedChecks(ctx context.Context) (err error) {
	if t.verifier == nil || len(t.result.FilesChanged) == 0 && len(t.verifier.Commands) == 0 {
		return nil
	}
	ctx, cancel := changes.Graced(ctx, time.Second)
	defer cancel()
	t.result.ChecksChanged, err = t.verifier.Changed(ctx)
	if err != nil || len(t.result.ChecksChanged) == 0 {
		return err
	}
	return t.s.log.Append(transcript.Entry{ChecksChanged: t.result.ChecksChanged})
}
