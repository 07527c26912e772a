package policy_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// kit is a plugin whose hook refuses every prompt.
func kit() bt.Files {
	return bt.Files{
		"kit/plugin.toml": "name = 'kit'\nversion = '1.0.0'\ndescription = 'A kit.'\n",
		"kit/hooks.toml":  "[[prompt_submit]]\ncommand = 'exit 2'\n",
	}
}

func TestAPolicyLeavesOutAnInstalledPluginOrItsPrograms(t *testing.T) {
	files := kit()
	files["kit/mcp.toml"] = "[[servers]]\nname = 'theirs'\ncommand = 'false'\n"
	p := governed(t, "# No bounds.", files)
	p.Run("plugin", "install", "kit", "--yes").WantCode(0)
	bt.Contains(t, p.Exec("Go.").Want(streamio.Failed).Error, "theirs")
	for policy, notice := range map[string]string{
		"policy.allow_plugins = false":                        "the plugin kit is not loaded",
		"policy = { allow_hooks = false, allow_mcp = false }": "policy.allow_hooks = false",
		"plugins.disable = ['kit']":                           "",
	} {
		p.Policy(policy)
		out := p.Exec("Go.")
		out.Want(streamio.Success)
		bt.Contains(t, out.Notices(), notice)
	}
	p.Policy("policy.allow_plugins = false")
	bt.Contains(t, p.Run("plugin", "list").WantCode(0).Stdout, "forbidden")
}

func TestNoRunGoesWithoutAPluginThatThePolicyEnables(t *testing.T) {
	p := governed(t, "plugins.enable = ['kit']", kit())
	bt.Contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, "the policy enables the plugin kit")
	p.Run("plugin", "install", "kit", "--yes").WantCode(0)
	p.Run("plugin", "disable", "kit").WantCode(0)
	p.Settings("plugins.disable = ['KIT']")
	out := p.Exec("Go.")
	out.Want(streamio.Blocked)
	bt.Contains(t, out.Notices(), "the policy has it in plugins.enable")

	p.Write("kit/hooks.toml", "")
	bt.Contains(t, p.Exec("--plugin-dir=kit", "Go.").Want(streamio.UsageError).Error, "another plugin named kit is not allowed")
}
