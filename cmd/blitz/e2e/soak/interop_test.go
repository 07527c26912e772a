//go:build linux && interop

package soak_test

import "testing"

// It holds the runs to the clock, so it needs a machine with little else to do.
func TestInteropPromisesHoldOnAThousandBadDays(t *testing.T) { soak(t, 1000, stopsWithin) }

func TestInteropAThousandTurnsLeakNothing(t *testing.T) { manyTurns(t, 1000) }

func TestInteropHundredsOfSessionsLeakNothing(t *testing.T) { manySessions(t, 200) }
