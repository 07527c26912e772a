package pipe_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestASlipOnTheCommandLineGetsPlainAdvice(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	for line, advice := range map[string]string{
		"exce it":                     `did you mean "exec"? To run`,
		"fix it":                      "`blitz --help` lists them.",
		"exec --resume":               "--resume needs a value; see",
		"exec --max-cost 1 Go.":       `the nearest is "--max-cost-usd"; see`,
		"exec --max-cost-usd one Go.": `expected a number but got "one"; see`,
		"exec -x Go.":                 "unknown flag -x; see",
		"exec --json Go.":             "use --output-format json",
		"exec --dir nowhere Go.":      "is not a folder; check --dir",
	} {
		bt.Contains(t, p.Run(strings.Fields(line)...).WantCode(2).Stderr, advice)
	}
}
