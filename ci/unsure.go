package ci

import (
	"context"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/ci/rest"
)

const lastAttempt = 3

// untilSure repeats what may or may not have worked. Each attempt after the
// first must begin by looking for what an earlier one made.
func untilSure(ctx context.Context, try func(attempt int) error) error {
	for attempt := 1; ; attempt++ {
		err := try(attempt)
		if attempt == lastAttempt || !errors.Is(err, rest.ErrUnsure) {
			return err
		}
		// A forge's gateway can give up on a write that then goes through.
		select {
		case <-time.After(time.Duration(attempt) * time.Second):
		case <-ctx.Done():
			return err
		}
	}
}
