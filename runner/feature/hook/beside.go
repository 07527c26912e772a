package hook

import "github.com/blitz-runner/blitz/runner/ext/check"

// Beside returns another set in the same workspace, for hooks that do not always
// apply. The caller closes it.
func (s *Set) Beside(hooks []Hook) (*Set, error) {
	config := s.config
	config.Hooks = hooks
	return New(config)
}

// StopCheck puts an agent's answer to the stop hooks.
func (s *Set) StopCheck() check.Check {
	return check.Check{Name: "hook", At: check.Answer, Decide: s.decideAnswer, Retries: maxContinues}
}
