package worker

import (
	"testing"
	"time"
)

func FuzzSchedule(f *testing.F) {
	for _, line := range []string{"30 2 * * 1-7", "*/7 * 29 2 *", "@every 90m", "@daily"} {
		f.Add(line, uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, line string, seconds uint32) {
		s, err := Timing{Schedule: line, Timezone: "Australia/Lord_Howe"}.parse()
		if err != nil {
			return
		}
		after := time.Unix(int64(seconds), 0)
		if next := s.next(after); !next.IsZero() && !next.After(after) {
			t.Errorf("after %v comes %v", after, next)
		}
	})
}
