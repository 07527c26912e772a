// Package models holds a session's choice of model, and the meters of all the
// models that it uses.
package models

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/credential"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// Options are runner.Config's fields of the same names.
type Options struct {
	Model         string
	FallbackModel string
	Effort        string
	ServiceTier   string
	PreferFlex    bool
	CacheKey      string
	PriceAs       string
	StartDir      string
	Pool          *transport.Pool
	ModelOfFile   func(string) string
	// Given, if set, is the model, and needs no name resolved.
	Given *provider.Model
}

// A Choice is a model with its meter.
type Choice struct {
	*provider.Model
	Meter *meter.Meter
	// Own names the session's model, while a turn runs on another.
	Own string
}

// A Set is safe for concurrent use.
type Set struct {
	options Options
	// budget is the run's. A model whose cost it could not bound is refused.
	budget *limits.Budget
	ring   credential.Ring
	// flex says that models which have the flex tier are asked for on it.
	flex bool

	mu        sync.Mutex
	workspace *workspace.Workspace
	current   Choice
	effort    string
	// named says that the user has named the model, which beats an agent's file.
	named bool
	// resolved keeps one provider a name, so that a script has one position.
	resolved map[string]*provider.Model
	// passedOver has the small models that the user was told the policy forbids.
	passedOver sync.Map
}

// Open chooses the model. stored is that of the session that is resumed, if any.
func Open(options Options, w *workspace.Workspace, budget *limits.Budget, stored string) (*Set, error) {
	s := &Set{options: options, budget: budget, workspace: w, named: options.Model != "", resolved: map[string]*provider.Model{}}
	if err := s.SetEffort(cmp.Or(options.Effort, w.Settings.Effort)); err != nil {
		return nil, err
	}
	if err := s.chooseTier(); err != nil {
		return nil, err
	}
	name := cmp.Or(options.Model, w.Settings.Model)
	if given := options.Given; given != nil {
		name = given.Name
		s.resolved[name] = given
	}
	// A resumed session keeps its model if nothing names another and it can be had.
	if name == "" && stored != "" && !strings.HasPrefix(stored, "script/") && s.use(stored, options.PriceAs) == nil {
		return s, nil
	}
	return s, s.use(name, options.PriceAs)
}

// Move takes later models and prices from another workspace's settings.
func (s *Set) Move(w *workspace.Workspace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workspace = w
}

func (s *Set) settings() *config.Loaded {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workspace.Settings
}

// Current returns the main agent's model.
func (s *Set) Current() Choice {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

func (s *Set) setCurrent(choice Choice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = choice
}

// Named reports whether the user has named the model.
func (s *Set) Named() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.named
}

// Choose is the user's change of model. It changes nothing if it fails.
func (s *Set) Choose(name string) error {
	if name != s.Current().Name {
		// --price-as was about the model that it came with.
		if err := s.use(name, ""); err != nil {
			return err
		}
		s.Announce()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named = true
	return nil
}

// Effort is "" for the model's default.
func (s *Set) Effort() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.effort
}

// SetEffort takes a level in any letter case.
func (s *Set) SetEffort(level string) error {
	levels := []string{"low", "medium", "high", "xhigh", "max"}
	level = strings.ToLower(level)
	if level != "" && !slices.Contains(levels, level) {
		return spelling.Unknown("effort", level, levels)
	}
	if err := s.settings().Bounds.Check("effort", level); err != nil {
		return workspace.Forbidden("the effort "+cmp.Or(level, "default"), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effort = level
	return nil
}

// Fallback names the model that takes over from an unavailable one, or is "".
func (s *Set) Fallback() string {
	return cmp.Or(s.options.FallbackModel, config.Get[string](s.settings(), "fallback_model"))
}

func (s *Set) use(name, priceAs string) error {
	choice, err := s.withFallback(name, priceAs)
	if err == nil {
		s.setCurrent(choice)
	}
	return err
}

func (s *Set) withFallback(name, priceAs string) (Choice, error) {
	resolved, primary, err := s.Resolve(name, priceAs)
	if err != nil {
		return Choice{}, err
	}
	var fallback *meter.Model
	if name := s.Fallback(); name != "" {
		if _, fallback, err = s.Resolve(name, ""); err != nil {
			return Choice{}, fmt.Errorf("the fallback model: %w", err)
		}
	}
	metered := meter.New(primary, fallback)
	return Choice{Model: resolved, Meter: metered}, metered.Check(s.budget)
}

// Resolve finds a model's provider and its price. Every model of a run comes through
// here, and so within the organisation's policy.
func (s *Set) Resolve(name, priceAs string) (*provider.Model, *meter.Model, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inUse := ""
	if s.current.Model != nil {
		inUse = s.current.Name
	}
	name = provider.UnaliasOnCloud(provider.Unalias(name), inUse)
	resolved := s.resolved[name]
	if resolved == nil {
		var err error
		if resolved, err = provider.Resolve(name, s.providerOptions()); err != nil {
			// Nobody should fetch a key for a model that would then be refused.
			if forbidden := s.checkName(name); forbidden != nil && strings.Contains(name, "/") {
				err = forbidden
			}
			return nil, nil, err
		}
		s.resolved[resolved.Name] = resolved
	}
	settings := s.workspace.Settings
	spec, err := resolved.Spec(settings.Pricing, priceAs)
	if err != nil {
		return nil, nil, err
	}
	prefix, _, _ := strings.Cut(resolved.Name, "/")
	spec.Window = cmp.Or(settings.LLM[prefix].ContextWindow, spec.Window)
	metered := &meter.Model{
		Name: resolved.Name, Provider: resolved.Provider, Spec: spec, Free: resolved.Free, Flex: s.flex && resolved.Flex,
		MinOutput: resolved.MinTokens, ThinksAtLength: resolved.ThinksAtLength(), Describe: resolved.Limits, CutsAt: resolved.CutsAt,
		Spelling: s.workspace.Options.Spelling,
	}
	if err := s.bind(resolved, metered, priceAs); err != nil {
		return nil, nil, err
	}
	return resolved, metered, nil
}

func (s *Set) providerOptions() provider.Options {
	w := s.workspace
	options := provider.Options{
		Env:       w.Options.Env,
		Dir:       s.options.StartDir,
		Endpoints: w.Settings.Endpoints(),
		Pool:      s.options.Pool,
		Ring:      &s.ring,
		Masker:    w.Masker,
		Passed:    w.Passed(),
		Writable:  w.Writable(),
	}
	if options.Pool != nil {
		options.Ring = &options.Pool.Ring
	}
	return options
}

// Announce tells the user of a model whose cost cannot be counted, or that lacks the tier asked for.
func (s *Set) Announce() {
	if current := s.Current(); s.flex && s.options.ServiceTier != "" && !current.Flex && !current.Free {
		s.workspace.Notice("service_tier", current.Name+" has no flex tier, so it runs at the standard price")
	}
	if name := s.Current().Meter.Unpriced(); name != "" {
		remedy := "give its price in [pricing]" + s.workspace.Options.Spelling.IfOffered(", or use ", "price-as")
		s.workspace.Notice("unpriced", name+" has no known price, so its cost is not counted and the default cap on cost does not apply; "+remedy)
	}
}
