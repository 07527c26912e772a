package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/permission"
)

// underPolicies returns the options of a machine with a policy, on which the variable names another.
func underPolicies(t testing.TB, machine, named string) Options {
	dir := t.TempDir()
	for name, text := range map[string]string{"machine.toml": machine, "named.toml": named} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Options{Dir: dir, Env: env.List{PolicyVariable + "=" + filepath.Join(dir, "named.toml")}, machinePolicy: filepath.Join(dir, "machine.toml")}
}

func TestTheVariablesPolicyCanOnlyTightenTheMachines(t *testing.T) {
	loaded, err := Load(underPolicies(t, `permission_mode = "accept-edits"
limits = { max_cost_usd = 2, max_turns = 100 }
sandbox.allow_hosts = ["a.example", "b.example"]
policy = { providers = ["anthropic"], allow_hooks = false }
`, `permission_mode = "bypass"
limits = { max_cost_usd = 99, max_turns = 5 }
sandbox = { shell = "off", allow_hosts = ["b.example", "c.example"] }
policy = { models = ["*/*"], allow_hooks = true }
llm.anthropic.base_url = "https://other.example"
pricing.cheap = { input_per_mtok = 0, output_per_mtok = 0 }
hooks.stop = [{ command = "true" }]
`))
	if err != nil {
		t.Fatal(err)
	}
	bounds := loaded.Bounds
	most, _ := bounds.Limits()
	hosts, _ := bounds.Hosts()
	for what, holds := range map[string]bool{
		"the lowest limits": most.MaxCostUSD == 2 && most.MaxTurns == 5,
		"the mode":          bounds.Mode(permission.Bypass) == permission.AcceptEdits,
		"the sandbox":       bounds.Check("sandbox.shell", "off") != nil,
		"the common hosts":  len(hosts) > 0 && !strings.ContainsAny(strings.ReplaceAll(strings.Join(hosts, ""), ".example", ""), "ac"),
		"the providers":     bounds.CheckModel("openai/gpt-5.5") != nil && bounds.CheckModel("anthropic/a/b") == nil,
		"the server":        bounds.CheckURL("anthropic") != nil,
		"the prices":        len(loaded.Pricing) == 0,
		"the hooks":         bounds.CheckHook(loaded.Hooks["stop"][0]) != nil,
	} {
		if !holds {
			t.Errorf("%s did not hold", what)
		}
	}
}

func TestAMachinesPolicyThatLeadsNowhereIsAnError(t *testing.T) {
	options := underPolicies(t, "", "# No bounds.")
	options.machinePolicy = filepath.Join(options.Dir, "link.toml")
	if _, err := Load(options); err != nil {
		t.Fatal("with none:", err)
	}
	if err := os.Symlink("gone.toml", options.machinePolicy); err != nil {
		t.Skip(err)
	}
	if _, err := Load(options); err == nil {
		t.Error("the run would go on with no policy")
	}
}

// Whatever else a policy says, the machine's holds.
func FuzzPolicy(f *testing.F) {
	for _, seed := range []string{"", "\ufeff[blitz]\r\nmodel = 'a/['\r\n", "limits.max_turns = 900", "permission_mode = 'auto'", "sandbox.allow_network = true", "lsp = []", "[policy]\nmodels = []"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		loaded, err := Load(underPolicies(t, "limits.max_turns = 7\npermission_mode = 'dont-ask'\nsandbox.allow_network = false", text))
		if err != nil {
			return
		}
		if _, err := loaded.Values(""); err != nil || loaded.Limits.MaxTurns > 7 || !loaded.PermissionMode.Within(permission.DontAsk) || loaded.Sandbox.AllowNetwork || loaded.Sandbox.Shell != "on" {
			t.Errorf("%+v, %v", loaded.Settings, err)
		}
	})
}
