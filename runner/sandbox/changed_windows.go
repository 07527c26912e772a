package sandbox

import (
	"errors"
	"time"
)

// changeTime is not needed where no command is confined.
func changeTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
