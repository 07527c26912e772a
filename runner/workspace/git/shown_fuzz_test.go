package git

import (
	"slices"
	"strings"
	"testing"
)

// The command that lists what another would show gets no option that writes, runs or moves.
func FuzzShownRequest(f *testing.F) {
	f.Add("log -p -n 3 --since=a --output=x main -- a")
	f.Add("grep -nA3 word -- -O")
	f.Fuzz(func(t *testing.T, line string) {
		r, err := readRequest(strings.Split(line, " "))
		if err != nil {
			return
		}
		harmless := strings.Fields("- -n --cached --staged --merge-base --all --no-merges --first-parent --reverse --max-count --since --until --author --grep")
		for _, filter := range r.filters {
			name, _, _ := strings.Cut(filter, "=")
			if !slices.Contains(harmless, strings.TrimRight(name, "0123456789,+")) {
				t.Errorf("git would get %q", filter)
			}
		}
		if slices.ContainsFunc(r.operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
			t.Errorf("an option is among the operands %q", r.operands)
		}
	})
}
