package workers_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAWorkerThatCouldNotDoWhatItSaysIsNotEnabled(t *testing.T) {
	s := newSite(t, "")
	for frontmatter, want := range map[string]string{
		"workflow: nightly": `there is no workflow, command or skill "nightly"`,
		"max_cost_usd: 1":   "WORKER.md:2: max_cost_usd belongs under limits",
		"cron: '@daily'":    "schedule",
	} {
		s.define(frontmatter)
		bt.Contains(t, s.workers("enable", "job").WantCode(2).Stderr, want)
	}
	s.define("workflow: review")
	s.enable()
	s.Settings("[workers.policy]\nallow_hosts = ['https://a.example']")
	bt.Contains(t, s.workers("enable", "job").WantCode(2).Stderr, `workers.policy.allow_hosts: "https://a.example" is not a host`)
}

func TestAProjectsPolicyThatDoesNotApplyIsNamed(t *testing.T) {
	s := newSite(t, "")
	s.Write(".blitz/workers/other/WORKER.md", "---\nallow_hosts: [b.example]\n---\nWork.")
	s.Write(".blitz/settings.toml", "[workers.policy]\nallow_hosts = ['a.example']\nallow_publish = false")
	bt.Contains(t, s.workers("enable", "other").WantCode(0).Stderr, "workers.policy.allow_hosts", "workers.policy.allow_publish")
}

func TestAWorkerIsToldOfNoFlagThatItLacks(t *testing.T) {
	s := newSite(t, "model: anthropic/house-alias\nlimits: {max_cost_usd: 1}")
	s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") })
	s.Write(".blitz/settings.toml", "permissions.allow = ['shell']")
	out := s.workers("enable", "job")
	bt.Contains(t, out.Stderr, "blitz trust")
	bt.Lacks(t, out.Stderr, "--trust-project")
	reason := s.run(streamio.UsageError, 2).Reason
	bt.Contains(t, reason, "no known price", "[pricing.")
	bt.Lacks(t, reason, "--price-as")
}
