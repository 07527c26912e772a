package runner

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/transcript"
)

// recordExposure names the secrets that commands are let at, so that the
// session's changes can be checked for their values after the run.
func (s *Session) recordExposure() error {
	known := s.log.State().Exposed
	added := transcript.Exposure{
		Files: slices.DeleteFunc(slices.Clone(s.place.exposed), func(path string) bool { return slices.Contains(known.Files, path) }),
		Variables: slices.DeleteFunc(slices.Concat(s.config.PassEnv, s.place.settings.Sandbox.PassEnv), func(name string) bool {
			return slices.Contains(known.Variables, name) || env.List(s.config.Env).Get(name) == ""
		}),
	}
	if len(added.Files)+len(added.Variables) == 0 {
		return nil
	}
	return s.log.Append(transcript.Entry{Exposed: &added})
}
