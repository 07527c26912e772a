package bill

import (
	"slices"
	"testing"
)

func TestEvenSplit(t *testing.T) {
	if got, want := Split(900, 3), []int{300, 300, 300}; !slices.Equal(got, want) {
		t.Errorf("Split(900, 3) = %v, want %v", got, want)
	}
}

func TestNoCentIsLost(t *testing.T) {
	if got, want := Split(1001, 3), []int{334, 334, 333}; !slices.Equal(got, want) {
		t.Errorf("Split(1001, 3) = %v, want %v", got, want)
	}
}
