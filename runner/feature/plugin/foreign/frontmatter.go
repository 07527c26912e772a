package foreign

import "github.com/blitz-runner/blitz/runner/feature/hook"

// ReadHooks reads a table of Claude Code's hooks, by event, that stands in a file.
func ReadHooks(file string, text []byte) (found hook.Foreign, _ error) {
	err := addHooks(&found, file, text)
	return found, err
}
