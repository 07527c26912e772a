package runner

import (
	"context"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// A Survey is what a session would know of its workspace, for work that is done
// before or after one and must keep the same things private.
type Survey struct {
	Masker *secret.Masker
	// Closed reports whether the agent may not read an absolute path.
	Closed      func(abs string) bool
	Checkpoints *checkpoint.Store
}

// SurveyWorkspace reads the settings and rules as [Open] does. It needs no model.
func SurveyWorkspace(config Config) (*Survey, error) {
	s, err := prepare(context.Background(), config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.place.secrets.BlockedFiles() // The masker is to know their credentials.
	closed := func(abs string) bool { return s.place.blocked(abs) || s.place.policy.Hidden(abs) }
	return &Survey{Masker: s.masker, Closed: closed, Checkpoints: s.place.changes.Store}, nil
}
