package pathpolicy

import (
	"fmt"

	"github.com/bmatcuk/doublestar/v4"
)

// maxSpellings bounds the work of a match, which each {a,b} multiplies.
const maxSpellings = 4096

// CheckGlob says why a glob with forward slashes cannot be matched, if it cannot.
func CheckGlob(glob string) error {
	var open []int // the choices so far in each group
	for i, spellings := 0, 1; i < len(glob); i++ {
		switch last := len(open) - 1; {
		case glob[i] == '\\':
			i++
		case glob[i] == '{':
			open = append(open, 1)
		case glob[i] == ',' && last >= 0:
			open[last]++
		case glob[i] == '}' && last >= 0:
			spellings *= max(open[last], 2)
			open = open[:last]
			if spellings > maxSpellings {
				return fmt.Errorf("the {…} groups of %.60q make more than %d combinations; split it into several globs", glob, maxSpellings)
			}
		}
	}
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%.200q is not a glob: close each [ and {, or put a backslash before it", glob)
	}
	return nil
}
