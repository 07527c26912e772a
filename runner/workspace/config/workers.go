package config

import (
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// Workers sets up scheduled workers.
type Workers struct {
	// NotifyCommand and NotifyURL hear of the runs that fail.
	NotifyCommand string       `toml:"notify_command"`
	NotifyURL     string       `toml:"notify_url" check:"url" secret:"true" env:"BLITZ_WORKERS_NOTIFY_URL"`
	Policy        WorkerPolicy `toml:"policy"`
}

// WorkerPolicy bounds every worker, whatever its file asks for.
type WorkerPolicy struct {
	// FleetDailyCostUSD and MaxRunning bound all the workers of a BLITZ_HOME together.
	FleetDailyCostUSD float64 `toml:"fleet_daily_cost_usd" check:"positive" policy:"ceiling"`
	MaxRunning        int     `toml:"max_running" check:"positive" policy:"ceiling"`

	MaxCostUSD   float64           `toml:"max_cost_usd" project:"lower" check:"positive"`
	DailyCostUSD float64           `toml:"daily_cost_usd" project:"lower" check:"positive"`
	Timeout      streamio.Duration `toml:"timeout" project:"lower" check:"positive"`
	MaxTurns     int               `toml:"max_turns" project:"lower" check:"positive"`
	// PermissionMode, if set, is the loosest that a worker may ask for.
	PermissionMode permission.Mode `toml:"permission_mode" check:"mode" policy:"ceiling"`
	Deny           []string        `toml:"deny" project:"free"`
	// AllowNetwork lets a worker name hosts: any, or those of AllowHosts if it has some.
	AllowNetwork bool     `toml:"allow_network" policy:"ceiling"`
	AllowHosts   []string `toml:"allow_hosts" project:"trust" policy:"beside"`
	AllowPublish bool     `toml:"allow_publish" policy:"ceiling"`
}
