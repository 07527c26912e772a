//go:build linux && interop

package soak_test

import "testing"

func TestInteropPromisesHoldOnAThousandBadDays(t *testing.T) { soak(t, 1000) }

func TestInteropAThousandTurnsLeakNothing(t *testing.T) { manyTurns(t, 1000) }

func TestInteropHundredsOfSessionsLeakNothing(t *testing.T) { manySessions(t, 200) }
