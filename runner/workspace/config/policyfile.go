package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
)

// PolicyVariable names an organisation's policy. The machine's own applies too.
const (
	PolicyVariable = "BLITZ_POLICY"
	machinePolicy  = "/etc/blitz/policy.toml"
)

// PolicyTable has the keys that only a policy may hold. [Bounds] answers for them.
type PolicyTable struct {
	// Models are patterns of PROVIDER/MODEL.
	Models       []string `toml:"models" policy:"beside"`
	Providers    []string `toml:"providers" policy:"beside"`
	AllowHooks   bool     `toml:"allow_hooks" policy:"beside"`
	AllowPlugins bool     `toml:"allow_plugins" policy:"beside"`
	AllowMCP     bool     `toml:"allow_mcp" policy:"beside"`
	// BatchCostUSD caps all tasks of a batch together, in place of limits.max_cost_usd.
	BatchCostUSD float64 `toml:"batch_cost_usd" check:"positive" policy:"beside"`
}

// A policyFile is one policy as it was read, with what its keys imply.
type policyFile struct {
	path     string
	settings []setting
	// lists has the source of each list that it gives. An empty one allows nothing.
	lists map[string]string
	// pinsModel says that its model is the only one for the agent, and no mere default.
	pinsModel bool
}

// readPolicies returns the variable's policy and then the machine's, which binds that one too.
func (o Options) readPolicies() (policies []*policyFile, _ error) {
	var paths []string
	if named := o.Env.Get(PolicyVariable); named != "" {
		if !filepath.IsAbs(named) {
			return nil, fmt.Errorf("%s is the relative path %q; write it from /", PolicyVariable, named)
		}
		paths = append(paths, filepath.Clean(named))
	}
	machine := cmp.Or(o.machinePolicy, machinePolicy)
	// A link that leads nowhere, or a folder that is closed, may stand for a policy.
	if _, err := os.Lstat(machine); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		paths = append(paths, machine)
	}
	for _, path := range slices.Compact(paths) {
		policy, err := o.readPolicy(path)
		if err != nil {
			return nil, fmt.Errorf("%w; nothing runs until this policy is mended", err)
		}
		policies = append(policies, policy)
	}
	return policies, nil
}

func (o Options) readPolicy(path string) (*policyFile, error) {
	text, err := plainfile.Read(path, maxFileBytes)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy %s: %w", path, err)
	}
	// That is what a failed download leaves, and what a sandboxed command sees of the file.
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("the policy %s is empty (if no bounds are meant, say so in a # comment)", path)
	}
	document, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	f := &file{name: path, document: document, lists: map[string]string{}}
	if err := f.table(topKey(o.Declared), nil, document.Tree); err != nil {
		return nil, err
	}
	policy := &policyFile{path: path, settings: f.settings, lists: f.lists}
	policy.implyModels()
	policy.implyNetwork()
	policy.implySandbox()
	return policy, policy.check()
}

// check refuses an item that could never match.
func (p *policyFile) check() error {
	for _, s := range p.settings {
		var err error
		switch text := s.value.String(); s.String() {
		case "sandbox.allow_hosts", "workers.policy.allow_hosts":
			err = proxy.CheckHost(text)
		case "policy.models":
			if provider, id, _ := strings.Cut(text, "/"); provider == "" || id == "" {
				err = fmt.Errorf("a policy names a model as PROVIDER/MODEL, such as anthropic/claude-*, and %q is not that", text)
			} else {
				err = pathpolicy.CheckGlob(text)
			}
		case "policy.providers":
			if text == "" || strings.ContainsAny(text, "/*") {
				err = fmt.Errorf("%q is not a provider's name, such as anthropic", text)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.source, err)
		}
	}
	return nil
}

// find returns the first setting of a key.
func (p *policyFile) find(dotted string) (_ setting, found bool) {
	if i := slices.IndexFunc(p.settings, func(s setting) bool { return s.String() == dotted }); i >= 0 {
		return p.settings[i], true
	}
	return setting{}, false
}

func (p *policyFile) items(dotted string) (items []string) {
	for _, s := range p.settings {
		if s.String() == dotted {
			items = append(items, s.value.String())
		}
	}
	return items
}

// forbids returns the source of a key that is false, or "".
func (p *policyFile) forbids(dotted string) (source string) {
	if s, found := p.find(dotted); found && !s.value.Bool() {
		return s.source
	}
	return ""
}

// boundsModels returns the source of a list of models or providers, or "".
func (p *policyFile) boundsModels() (source string) {
	return cmp.Or(p.lists["policy.models"], p.lists["policy.providers"])
}

// capsCost returns the source of a cap on cost, or "".
func (p *policyFile) capsCost() (source string) {
	for _, s := range p.settings {
		if strings.HasSuffix(s.name(), "cost_usd") {
			return s.source
		}
	}
	return ""
}

// imply adds a value that the line at source stands for.
func (p *policyFile) imply(dotted string, value any, source string) {
	k, _ := Options{}.lookup(dotted) // The callers name keys of Settings.
	p.settings = append(p.settings, setting{k, reflect.ValueOf(value), source})
	if k.isList() {
		p.lists[dotted] = cmp.Or(p.lists[dotted], source)
	}
}

// implyModels makes the models that a policy names the only ones, unless it lists others.
func (p *policyFile) implyModels() {
	if _, named := p.find("model"); !named || p.boundsModels() != "" {
		return
	}
	p.pinsModel = true
	for _, s := range p.settings {
		if s.tag.Get("check") == "model" {
			p.imply("policy.models", pathpolicy.Escape(s.value.String()), s.source)
		}
	}
}

// implyNetwork has either of the two keys close the other's way round it.
func (p *policyFile) implyNetwork() {
	const network, hosts = "sandbox.allow_network", "sandbox.allow_hosts"
	if _, given := p.find(network); !given && p.lists[hosts] != "" {
		p.imply(network, false, p.lists[hosts])
	}
	if source := p.forbids(network); source != "" && p.lists[hosts] == "" {
		p.lists[hosts] = source
	}
}

// implySandbox keeps the sandbox on for the bounds that only it can hold.
func (p *policyFile) implySandbox() {
	source := cmp.Or(
		p.forbids("sandbox.allow_network"), p.lists["sandbox.blocked_paths"], p.lists["sandbox.expose"], p.lists["sandbox.pass_env"],
		p.lists["sandbox.shell_readable_paths"], p.lists["sandbox.shell_writable_paths"],
	)
	if _, given := p.find("sandbox.shell"); !given && source != "" {
		p.imply("sandbox.shell", "on", source)
	}
}

// refusePolicyKey keeps a bound from standing where it would bind nothing.
func refusePolicyKey(k key) error {
	if k.path[0] == "policy" {
		return fmt.Errorf("%s is a key of an organisation's policy; put it in the file that %s names", k, PolicyVariable)
	}
	return nil
}
