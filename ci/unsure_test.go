package ci

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/ci/rest"
)

func TestAWriteThatLandsAfterItsErrorIsNotMadeTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes []time.Time
		err := untilSure(t.Context(), func(int) error {
			if len(writes) > 0 && time.Since(writes[0]) > 500*time.Millisecond {
				return nil
			}
			writes = append(writes, time.Now())
			return rest.ErrUnsure
		})
		if err != nil || len(writes) != 1 {
			t.Errorf("%d writes, and then %v", len(writes), err)
		}
	})
}
