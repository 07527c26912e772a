package models

import (
	"cmp"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// chooseTier takes the run's own service tier, else that of the settings, else the default.
func (s *Set) chooseTier() error {
	switch tier := strings.ToLower(cmp.Or(s.options.ServiceTier, config.Get[string](s.settings(), "service_tier"))); tier {
	case "":
		s.flex = s.options.PreferFlex
	case "flex":
		s.flex = true
	case "standard":
	default:
		return spelling.Unknown("service tier", tier, []string{"flex", "standard"})
	}
	return nil
}
