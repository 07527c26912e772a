package workspace

import (
	"context"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// checkBounds holds the run's options to the organisation's policy. One that opens
// more is refused, and a limit that is higher is only warned of, since it is lowered.
func (w *Workspace) checkBounds() error {
	o := w.Options
	bounds := w.Settings.Bounds
	if err := bounds.Check("sandbox.allow_network", o.AllowNetwork); err != nil {
		return Forbidden(o.Spelling.Of("allow-network"), err)
	}
	for _, list := range []struct {
		key, option string
		items       []string
	}{
		{"sandbox.allow_hosts", "allow-host", o.AllowHosts},
		{"sandbox.pass_env", "pass-env", o.PassEnv},
		{"sandbox.expose", "expose", o.Expose},
		{"sandbox.shell_writable_paths", "add-dir", o.AddDirs},
	} {
		for _, item := range list.items {
			if err := bounds.Check(list.key, item); err != nil {
				return Forbidden(o.Spelling.With(list.option, item), err)
			}
		}
	}
	for _, limit := range []struct {
		key, option string
		value       any
		given       bool
	}{
		{"limits.max_cost_usd", "max-cost-usd", o.MaxCostUSD, o.MaxCostUSD > 0},
		{"limits.max_turns", "max-turns", o.MaxTurns, o.MaxTurns > 0},
		{"limits.timeout", "timeout", o.Timeout, o.Timeout > 0},
	} {
		if err := bounds.Check(limit.key, limit.value); err != nil && limit.given {
			text := fmt.Sprintf("%s is lowered: %v", o.Spelling.Of(limit.option), err)
			w.Settings.Warnings = append(w.Settings.Warnings, config.Warning{Code: "setting_ignored", Text: text, Remedy: "ask whoever keeps the policy for more"})
		}
	}
	return nil
}

// checkModeBound lets the default mode through, since clients send it when their user
// chose none. Under a stricter policy, the policy's is then in force.
func (w *Workspace) checkModeBound(mode permission.Mode) error {
	if err := w.Settings.Bounds.Check("permission_mode", mode); err != nil && mode != permission.Default {
		return Forbidden(string(mode)+" mode", err)
	}
	return nil
}

// A ForbiddenError is for something that the organisation's policy does not allow.
type ForbiddenError struct {
	What string
	Why  error
}

func (e *ForbiddenError) Error() string {
	return fmt.Sprintf("%s is not allowed: %v; %s", e.What, e.Why, config.AskThePolicy)
}

// Forbidden is the usage error for what [config.Bounds] has refused.
func Forbidden(what string, why error) error {
	return &streamio.Failure{Status: streamio.UsageError, Err: &ForbiddenError{what, why}}
}

// WithTimeout is [limits.WithTimeout] within the policy's timeout. Zero asks for none.
func (w *Workspace) WithTimeout(ctx context.Context, asked time.Duration) (context.Context, *limits.Clock) {
	most, remedies := w.Settings.Bounds.Limits()
	if longest := time.Duration(most.Timeout); longest > 0 && (asked == 0 || asked >= longest) {
		return limits.WithTimeout(ctx, longest, remedies["timeout"])
	}
	return limits.WithTimeout(ctx, asked, "raise "+w.Options.Spelling.Of("timeout"))
}
