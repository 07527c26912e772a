package batch

import (
	"embed"
	"fmt"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// capOf is the cap on all tasks together: the run's, within the organisation's policy.
// The notice is nil unless the policy has lowered what was asked for.
func capOf(run runner.Config) (limits.Caps, *streamio.Notice, error) {
	run.Project = embed.FS{} // The tasks may be elsewhere, so a fault of this folder's must not stop them.
	settings, err := config.Load(run.Workspace().Settings())
	if err != nil {
		return limits.Caps{}, nil, err
	}
	asked := run.MaxCostUSD
	most, remedy := settings.Bounds.BatchCost()
	if most == 0 || asked > 0 && asked < most {
		return limits.Caps{Cost: limits.USD(asked), CostRemedy: "raise --max-cost-usd, which covers the whole batch"}, nil, nil
	}
	caps := limits.Caps{Cost: max(limits.USD(most), 1), CostRemedy: remedy} // Zero would be no cap at all.
	if asked <= most {
		return caps, nil, nil
	}
	return caps, &streamio.Notice{Code: "batch_cap", Text: fmt.Sprintf("lowered to %v: %s", caps.Cost, remedy)}, nil
}
