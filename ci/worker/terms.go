package worker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// defaultTimeout keeps a run that hangs from holding back all later ones.
const defaultTimeout = streamio.Duration(time.Hour)

// Terms are what a worker may do in a workspace: what its file asks for, within
// the policy, and what the settings add.
type Terms struct {
	Run      runner.Config
	Settings *config.Loaded
	// Limits are the lowest of all that apply to one run.
	Limits streamio.Limits
	// DailyCostUSD is zero if there is no such cap.
	DailyCostUSD float64
}

// Terms fails as [streamio.Blocked] for a worker that asks for what the policy
// forbids. A limit above the policy's is only lowered.
func (s *Scheduler) Terms(w *Worker, dir string) (*Terms, error) {
	run := s.Base
	run.Dir = dir
	run.StartDir = dir
	run.OnlyTighterModes = true
	run.PreferFlex = true
	run.Spelling = w.spelling()
	settings, err := config.Load(run.Workspace().Settings())
	if err != nil {
		return nil, err
	}
	policy := settings.Workers.Policy
	if err := checkHosts(policy.AllowHosts); err != nil {
		return nil, streamio.Fail(streamio.UsageError, "workers.policy.allow_hosts: %s", err.Error())
	}
	// The mode of the settings is for runs that someone starts.
	mode, _ := permission.ParseMode(w.Run.PermissionMode) // It was checked when it was read.
	if loosest := cmp.Or(policy.PermissionMode, permission.Bypass); !mode.Within(loosest) {
		if w.Run.PermissionMode != "" {
			return nil, forbidden(w, "the mode "+string(mode), "permission_mode")
		}
		mode = loosest
	}
	if w.Run.PermissionMode == "" {
		mode = settings.Bounds.Mode(mode)
	}
	for _, host := range w.Run.AllowHosts {
		if !policy.AllowNetwork {
			return nil, forbidden(w, "the host "+host, "allow_network")
		}
		if len(policy.AllowHosts) > 0 && !slices.ContainsFunc(policy.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
			return nil, forbidden(w, "the host "+host, "allow_hosts")
		}
		if err := settings.Bounds.Check("workers.policy.allow_hosts", host); err != nil {
			return nil, streamio.Fail(streamio.Blocked, "%s asks for the host %s, but %s; %s", w.File, host, err.Error(), config.AskThePolicy)
		}
	}
	if w.Publish.On && !policy.AllowPublish {
		return nil, forbidden(w, "a pull request", "allow_publish")
	}
	optionsUnder("").Overlay(&run, &w.Run)
	run.ConfineSetup = !policy.AllowNetwork || len(policy.AllowHosts) > 0 || settings.Bounds.Lists("workers.policy.allow_hosts")
	run.PermissionMode = string(mode)
	run.Allow = w.Run.Allow
	run.Deny = slices.Concat(w.Run.Deny, policy.Deny)
	run.Env = env.List(run.Env).Without("BLITZ_WORKERS_NOTIFY_URL")
	run.Secrets = []string{settings.Workers.NotifyURL}
	own := w.Run.Limits()
	set := settings.Limits
	most, _ := settings.Bounds.Limits()
	return &Terms{Run: run, Settings: settings, DailyCostUSD: lowest(w.DailyCostUSD, policy.DailyCostUSD), Limits: streamio.Limits{
		MaxCostUSD: lowest(cmp.Or(lowest(own.MaxCostUSD, set.MaxCostUSD), limits.DefaultCost.USD()), lowest(policy.MaxCostUSD, most.MaxCostUSD)),
		MaxTurns:   lowest(cmp.Or(lowest(own.MaxTurns, set.MaxTurns), limits.DefaultSteps), lowest(policy.MaxTurns, most.MaxTurns)),
		Timeout:    lowest(cmp.Or(lowest(own.Timeout, set.Timeout), defaultTimeout), policy.Timeout),
	}}, nil
}

func forbidden(w *Worker, what, key string) error {
	return streamio.Fail(streamio.Blocked, "%s asks for %s, which workers.policy.%s forbids; change one of them", w.File, what, key)
}

// lowest is the lower of two limits, of which zero is none.
func lowest[T ~int | ~int64 | ~float64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
