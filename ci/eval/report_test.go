package eval

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheIntervalIsWilsons(t *testing.T) {
	for counts, want := range map[[2]int]string{{81, 263}: "[0.2553 0.3662]", {0, 20}: "[0.0000 0.1611]", {1, 29}: "[0.0061 0.1718]", {20, 20}: "[0.8389 1.0000]"} {
		if got := fmt.Sprintf("%.4f", wilson(counts[0], counts[1])); got != want {
			t.Errorf("%d of %d: got %s, want %s", counts[0], counts[1], got, want)
		}
	}
}

func FuzzParseLog(f *testing.F) {
	f.Add("a.go", "\nb c.go")
	f.Fuzz(func(t *testing.T, first, second string) {
		if first == "" || second == "" || strings.Contains(first+second, "\x00") {
			t.Skip("git has no such name")
		}
		tasks := parseLog("\x00empty parent\x00\x00full empty\x00\n" + first + "\x00" + second + "\x00")
		if len(tasks) != 2 || tasks[0].changed != nil || tasks[1].parent != "empty" || !slices.Equal(tasks[1].changed, []string{first, second}) {
			t.Errorf("got %+v", tasks)
		}
	})
}
