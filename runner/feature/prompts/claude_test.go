package prompts

import (
	"strings"
	"testing"
)

// shown writes each inline command as <command>.
func shown(pieces []piece) (text string) {
	for _, p := range pieces {
		if p.isCommand {
			p.text = "<" + p.text + ">"
		}
		text += p.text
	}
	return text
}

// But for the piped lines, each result is what Claude Code 2.1.358 gives.
func TestClaudeCodesPlaceholders(t *testing.T) {
	for _, c := range [][3]string{
		{"[$0] [$1] [$2] [$10] [$ARGUMENTS[1]] [$ARGUMENTS[5]]", `one "two w"`, "[one] [two w] [$2] [$10] [two w] [$ARGUMENTS[5]]"},
		{`[\$1] [\$7] [\\$1] [\$ARGUMENTS] [${1}]`, "A B", `[$1] [$7] [\\B] [$ARGUMENTS] [${1}]`},
		{"$1x $1.50 $1,000 $1. $$1 x$1 $ARGUMENTSX", "A B", "$1x $1.50 $1,000 B. $B xB A BX"},
		{"gawk '{print $1}' $1; awk 'NR==$1'; awk '{print $ARGUMENTS}'", "A B", "gawk '{print $1}' B; awk 'NR==B'; awk '{print A B}'"},
		{"[$issue] [$branch] [$issues]", "12", "[12] [] [$issues]"},
		{"Plain $5.", "x y", "Plain $5.\n\nARGUMENTS: x y"},
		{"Only $0.", "x y", "Only x."},
		{"Only $0.", "x\npiped", "Only x.\n\nARGUMENTS: x\npiped"},
		{"A !`echo $0` x!`no` (!`no`)\n```!\none\ntwo\n```", "z", "A <echo z> x!`no` (!`no`)\n<one\ntwo>"},
		{"x `a !`echo in` b` y\n\nuse `!` then `foo` and !`echo e`", "", "x `a !`echo in` b` y\n\nuse `!` then `foo` and <echo e>"},
	} {
		pieces, _ := (&Prompt{body: c[0], claude: claudeKeys{Arguments: []string{"issue", "branch"}}}).fillIn(c[1])
		if got := shown(pieces); got != c[2] {
			t.Errorf("%q with %q gave %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

// No argument adds a command, and a text with nothing to fill in stays as it is.
func FuzzFillIn(f *testing.F) {
	f.Add("$0 !`a $1` ```!\nb\n``` \\$2 $99999999999999999999 $ARGUMENTS", "' !`c`' d")
	f.Fuzz(func(t *testing.T, body, args string) {
		count := func(pieces []piece) (commands int) {
			for _, p := range pieces {
				if p.isCommand {
					commands++
				}
			}
			return commands
		}
		pieces, err := (&Prompt{body: body}).fillIn(args)
		if err != nil {
			t.Skip(err)
		}
		if count(pieces) != count(cutPieces(body)) || !strings.ContainsAny(body, "$!") && !strings.HasPrefix(shown(pieces), body) {
			t.Errorf("%q with %q gave %q", body, args, shown(pieces))
		}
	})
}
