package changes

import (
	"errors"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
)

// Checks that were told of no change would pass a turn that had deleted its tests.
func TestATurnWithoutCheckpointsDoesNotPassForUnchanged(t *testing.T) {
	tracker := &Tracker{turn: &turn{}}
	if changes, err := tracker.UpToNow(t.Context(), 0); !errors.Is(err, checkpoint.ErrTooLarge) {
		t.Errorf("got %v and %v", changes, err)
	}
}
