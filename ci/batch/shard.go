package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is the Index-th of Count parts of a batch, from 1. The zero value is
// the whole. A task's part depends on its id alone, so lines can be added or
// reordered between runs.
type Shard struct{ Index, Count uint64 }

// UnmarshalText reads I/N.
func (s *Shard) UnmarshalText(text []byte) error {
	index, count, _ := strings.Cut(strings.TrimSpace(string(text)), "/")
	var badIndex, badCount error
	s.Index, badIndex = strconv.ParseUint(index, 10, 32)
	s.Count, badCount = strconv.ParseUint(count, 10, 32)
	if errors.Join(badIndex, badCount) != nil || s.Index < 1 || s.Index > s.Count {
		return fmt.Errorf("%q is not a shard; write I/N with I from 1 to N, such as 1/3", text)
	}
	return nil
}

// Holds reports whether the task with this id is in the shard.
func (s Shard) Holds(id string) bool { return s.holds(digestOf(id)) }

func (s Shard) holds(id digest) bool {
	return s.Count == 0 || binary.BigEndian.Uint64(id[:])%s.Count == s.Index-1
}
