//go:build unix

package golden_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// listedCommand finds the entries of a list of commands, such as "sessions show"
// or, with an alias, "plugin remove (uninstall)".
var listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)(?: \(.+\))?  +\S`)

// The commands come from the help itself, so a new one cannot be left out.
func TestTheHelpOfEveryCommand(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	var text strings.Builder
	commands := []string{""}
	for i := 0; i < len(commands); i++ {
		args := append(strings.Fields(commands[i]), "--help")
		help := p.Run(args...).WantCode(0).Stdout
		fmt.Fprintf(&text, "$ blitz %s\n%s\n", strings.Join(args, " "), help)
		for _, match := range listedCommand.FindAllStringSubmatch(help, -1) {
			isBelow := commands[i] == "" || strings.HasPrefix(match[1], commands[i]+" ")
			if isBelow && !slices.Contains(commands, match[1]) {
				commands = append(commands, match[1])
			}
		}
	}
	wantGolden(t, "help.txt", text.String())
}
