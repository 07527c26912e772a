package headroom

import "testing"

func TestASmallHeapGrowsToAFixedSizeAndALargeOneDoubles(t *testing.T) {
	for live, want := range map[uint64]int{1 << 20: 125, 2_500_000: 109, 3_800_000: 37, 10_000_000: 75, 1 << 30: 99} {
		if got := percentFor(live); got != want {
			t.Errorf("with %d bytes live, the heap may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
