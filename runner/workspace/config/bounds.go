package config

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
	"github.com/blitz-runner/blitz/streamio"
)

// AskThePolicy is the remedy for whatever a policy forbids.
const AskThePolicy = "do without it, or ask whoever keeps the policy"

// Bounds are an organisation's policies. The settings keep to them already; these
// methods are for what a run asks for beside its settings. Each error names the
// line that forbids. The zero value allows everything.
type Bounds struct {
	// policies bind the ones before them.
	policies []*policyFile
	// absolute spells out a folder that a setting names.
	absolute func(folder string) string
}

// Files lists the policies' paths.
func (b Bounds) Files() (paths []string) {
	for _, policy := range b.policies {
		paths = append(paths, policy.path)
	}
	return paths
}

// Check refuses a value above a key's ceiling, or an item that its list lacks.
func (b Bounds) Check(dotted string, value any) error {
	for _, policy := range b.policies {
		var err error
		if policy.lists[dotted] != "" {
			err = b.checkItem(policy, dotted, fmt.Sprint(value))
		} else if bound, found := policy.find(dotted); found {
			err = bound.admit(reflect.ValueOf(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Lists reports whether a policy has a list, even an empty one.
func (b Bounds) Lists(dotted string) bool {
	return slices.ContainsFunc(b.policies, func(policy *policyFile) bool { return policy.lists[dotted] != "" })
}

func (b Bounds) checkItem(policy *policyFile, dotted, item string) error {
	source := policy.lists[dotted]
	listed := policy.items(dotted)
	switch {
	case source == "" || slices.ContainsFunc(listed, func(allowed string) bool { return b.covers(dotted, allowed, item) }):
		return nil
	case len(listed) == 0:
		return fmt.Errorf("the policy allows no %s (%s)", dotted, source)
	}
	return fmt.Errorf("the policy's %s has only %.1000s (%s)", dotted, strings.Join(listed, ", "), source)
}

// covers reports whether an item of a policy's list allows all that another does.
func (b Bounds) covers(dotted, allowed, item string) bool {
	switch {
	case strings.HasSuffix(dotted, "allow_hosts"):
		return proxy.Covers(allowed, item)
	case strings.HasSuffix(dotted, "able_paths"):
		return pathpolicy.Within(pathpolicy.Resolve(b.absolute(allowed)), pathpolicy.Resolve(item))
	case dotted == "policy.providers":
		return strings.EqualFold(allowed, item)
	case dotted == "policy.models":
		// A slash is an ordinary character in a model's name, so * must match it.
		plain := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "/", "\x00") }
		matches, _ := path.Match(plain(allowed), plain(item)) // One that is malformed allows nothing.
		return matches
	}
	return allowed == item
}

// Mode returns the nearest to a mode that the policies allow.
func (b Bounds) Mode(mode permission.Mode) permission.Mode {
	for _, policy := range b.policies {
		if bound, found := policy.find("permission_mode"); found {
			mode = mode.AtMost(permission.Mode(bound.value.String()))
		}
	}
	return mode
}

// Limits returns the lowest caps on a run, and a remedy for each by its key, such as "timeout".
func (b Bounds) Limits() (lowest streamio.Limits, remedies map[string]string) {
	var kept Settings
	remedies = map[string]string{}
	for _, policy := range b.policies {
		for _, bound := range policy.settings {
			if bound.path[0] == "limits" && bound.admit(bound.in(kept)) != nil {
				bound.store(&kept)
				remedies[bound.name()] = "that is the most that the policy allows (" + bound.source + ")"
			}
		}
	}
	return streamio.Limits{MaxCostUSD: kept.Limits.MaxCostUSD, MaxTurns: kept.Limits.MaxTurns, Timeout: kept.Limits.Timeout}, remedies
}

// BatchCost returns the lowest cap on a whole batch and its remedy, or zero. A policy that
// gives none holds a batch to its cap on a run, which many tasks would otherwise multiply.
func (b Bounds) BatchCost() (dollars float64, remedy string) {
	for _, policy := range b.policies {
		bound, found := policy.find("policy.batch_cost_usd")
		if !found {
			bound, found = policy.find("limits.max_cost_usd")
		}
		if found && (dollars == 0 || bound.value.Float() < dollars) {
			dollars = bound.value.Float()
			remedy = "that is the most that the policy allows a whole batch (" + bound.source + "); ask whoever keeps it for a higher policy.batch_cost_usd"
		}
	}
	return dollars, remedy
}

// Hosts returns those that commands may reach at most, if the network is bounded.
func (b Bounds) Hosts() (hosts []string, bounded bool) {
	for _, policy := range b.policies {
		if policy.forbids("sandbox.allow_network") != "" {
			bounded = true
			hosts = append(hosts, policy.items("sandbox.allow_hosts")...)
		}
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return b.Check("sandbox.allow_hosts", host) != nil }), bounded
}

// CheckModel takes a model's full name.
func (b Bounds) CheckModel(name string) error {
	provider, _, _ := strings.Cut(name, "/")
	if err := b.Check("policy.providers", provider); err != nil {
		return err
	}
	return b.Check("policy.models", name)
}

// CheckURL is for a provider that is not at its own address. Unless a policy chose
// the server, a model's name says nothing of what answers.
func (b Bounds) CheckURL(provider string) error {
	for i, policy := range b.policies {
		if source := policy.boundsModels(); source != "" && !b.setsURL(i, provider) {
			return fmt.Errorf("the policy lists the models (%s), so only its llm.%s.base_url can name another server for them", source, provider)
		}
	}
	return nil
}

// MayBeFree reports whether a provider that costs nothing at its own address still does at another.
func (b Bounds) MayBeFree(provider string) bool {
	for i, policy := range b.policies {
		if policy.capsCost() != "" && !b.setsURL(i, provider) {
			return false
		}
	}
	return true
}

// setsURL reports whether a provider's address is that of a policy from the index on.
func (b Bounds) setsURL(index int, provider string) bool {
	return slices.ContainsFunc(b.policies[index:], func(policy *policyFile) bool {
		_, found := policy.find("llm." + provider + ".base_url")
		return found
	})
}

// CheckPrices refuses any price of the run's own.
func (b Bounds) CheckPrices() error {
	for _, policy := range b.policies {
		if source := policy.capsCost(); source != "" {
			return ownPrices(source)
		}
	}
	return nil
}

func ownPrices(source string) error {
	return fmt.Errorf("the policy caps cost (%s), so only its [pricing] can give a price", source)
}

// CheckHook refuses a hook that may not run.
func (b Bounds) CheckHook(hook Hook) error { return b.checkRecord("policy.allow_hooks", hook) }

// CheckServer refuses an MCP server that may not be started or reached.
func (b Bounds) CheckServer(server MCPServer) error {
	if err := b.checkOff("mcp.disabled", server.Name); err != nil {
		return err
	}
	return b.checkRecord("policy.allow_mcp", server)
}

// CheckPlugin refuses a plugin that may not load.
func (b Bounds) CheckPlugin(name string) error {
	if err := b.checkOff("plugins.disable", name); err != nil {
		return err
	}
	return b.Check("policy.allow_plugins", true)
}

// RequiredPlugins are those that a policy enables. They may hold its guards, so no run goes without them.
func (b Bounds) RequiredPlugins() (names []string) {
	for _, policy := range b.policies {
		names = append(names, policy.items("plugins.enable")...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return b.CheckPlugin(name) != nil })
}

// checkDisabling refuses to turn off a plugin that a policy enables.
func (p *policyFile) checkDisabling(name string) error {
	if slices.ContainsFunc(p.items("plugins.enable"), func(on string) bool { return strings.EqualFold(on, name) }) {
		return fmt.Errorf("the policy has it in plugins.enable (%s)", p.lists["plugins.enable"])
	}
	return nil
}

func (b Bounds) checkOff(dotted, name string) error {
	for _, policy := range b.policies {
		if slices.ContainsFunc(policy.items(dotted), func(off string) bool { return strings.EqualFold(off, name) }) {
			return fmt.Errorf("the policy has it in %s (%s)", dotted, policy.lists[dotted])
		}
	}
	return nil
}

// checkRecord lets through what the forbidding policy, or one that binds it, defines itself.
func (b Bounds) checkRecord(dotted string, record any) error {
	defines := func(policy *policyFile) bool {
		return slices.ContainsFunc(policy.settings, func(s setting) bool { return reflect.DeepEqual(s.value.Interface(), record) })
	}
	for i, policy := range b.policies {
		if source := policy.forbids(dotted); source != "" && !slices.ContainsFunc(b.policies[i:], defines) {
			return fmt.Errorf("the policy has %s = false (%s)", dotted, source)
		}
	}
	return nil
}

// allowlists are the policies' lists of commands and of the web tools' hosts.
func (b Bounds) allowlists() (lists []permission.Allowlist) {
	for _, policy := range b.policies {
		const commands, domains, hosts = "sandbox.commands.allow", "web.allow_domains", "sandbox.allow_hosts"
		if source := policy.lists[commands]; source != "" {
			lists = append(lists, permission.Allowlist{Name: "the policy's " + commands, Source: source, Kind: "shell", Patterns: policy.items(commands)})
		}
		web := permission.Allowlist{Name: "the policy's " + domains, Source: policy.lists[domains], Kind: "web"}
		for _, name := range policy.items(domains) {
			web.Patterns = append(web.Patterns, domain(name), "*."+domain(name))
		}
		// Otherwise the web tools would be a way round the commands' hosts.
		if web.Source == "" && policy.forbids("sandbox.allow_network") != "" {
			web.Name = "the policy's " + hosts
			web.Source = policy.lists[hosts]
			for _, host := range policy.items(hosts) {
				name, _, _ := net.SplitHostPort(host) // It is "" without a port.
				web.Patterns = append(web.Patterns, cmp.Or(name, strings.Trim(host, "[]")))
			}
		}
		if web.Source != "" {
			lists = append(lists, web)
		}
	}
	return lists
}

// sealed are the blocked paths that nothing exposes.
func (b Bounds) sealed() (patterns []string) {
	for _, policy := range b.policies {
		patterns = append(patterns, policy.items("sandbox.blocked_paths")...)
	}
	return patterns
}

// Values lists all that the policies say or imply.
func (b Bounds) Values() (values []Value) {
	for _, policy := range b.policies {
		first := len(values)
		for _, s := range policy.settings {
			value := s.shown()
			value.Bound = s.binding() != wins
			values = append(values, value)
		}
		for dotted, source := range policy.lists {
			if k, err := (Options{}).lookup(dotted); err == nil && k.binding() != wins && len(policy.items(dotted)) == 0 {
				values = append(values, Value{Key: dotted, Value: []any{}, Source: source, Bound: true})
			}
		}
		slices.SortStableFunc(values[first:], byKey)
	}
	return values
}
