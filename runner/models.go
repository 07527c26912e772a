package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/internal/credential"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// models are a session's meters.
type models struct {
	main   *provider.Model
	meter  *meter.Meter
	effort string
	// own names the session's model while a turn runs on another.
	own  string
	ring credential.Ring

	mu sync.Mutex
	// resolved keeps one provider a name, so that a script has one position.
	resolved map[string]*provider.Model
}

func (s *Session) openModels() error {
	set := s.place.settings
	s.models = &models{resolved: map[string]*provider.Model{}}
	if err := s.setEffort(cmp.Or(s.config.Effort, set.Effort)); err != nil {
		return err
	}
	name := cmp.Or(s.config.Model, set.Model)
	if llm := s.config.LLM; llm != nil {
		name = "adk/" + llm.Name()
		s.models.resolved[name] = &provider.Model{Name: name, ID: llm.Name(), Small: name, Provider: adkllm.Provider{LLM: llm}}
	}
	// A resumed session keeps its model if nothing names another and it can be had.
	if stored := s.log.State().Epoch.Model; name == "" && stored != "" && !strings.HasPrefix(stored, "script/") && s.setModel(stored, s.config.PriceAs) == nil {
		return nil
	}
	return s.setModel(name, s.config.PriceAs)
}

func (s *Session) setEffort(level string) error {
	levels := []string{"low", "medium", "high", "max"}
	if level = strings.ToLower(level); level != "" && !slices.Contains(levels, level) {
		return spelling.Unknown("effort", level, levels)
	}
	s.models.effort = level
	return nil
}

// setModel changes nothing if it fails.
func (s *Session) setModel(name, priceAs string) error {
	resolved, primary, err := s.resolve(name, priceAs)
	if err != nil {
		return err
	}
	var fallback *meter.Model
	if name := cmp.Or(s.config.FallbackModel, s.place.settings.FallbackModel); name != "" {
		if _, fallback, err = s.resolve(name, ""); err != nil {
			return fmt.Errorf("the fallback model: %w", err)
		}
	}
	metered := meter.New(primary, fallback)
	if err := metered.Check(s.budget); err != nil {
		return err
	}
	s.models.main, s.models.meter = resolved, metered
	return nil
}

// judgeMeter returns the meter for light work: the named model, or else the
// small one of the settings or of the provider.
func (s *Session) judgeMeter(name string) (*meter.Meter, error) {
	if name = cmp.Or(name, s.place.settings.SmallModel, s.models.main.Small); name == s.models.main.Name {
		return s.models.meter, nil
	}
	_, small, err := s.resolve(name, "")
	if err != nil {
		return nil, err
	}
	return meter.New(small, nil), nil
}

func (s *Session) resolve(name, priceAs string) (*provider.Model, *meter.Model, error) {
	s.models.mu.Lock()
	defer s.models.mu.Unlock()
	set, name := s.place.settings, provider.Unalias(name)
	resolved := s.models.resolved[name]
	if resolved == nil {
		var err error
		if resolved, err = provider.Resolve(name, s.providerOptions()); err != nil {
			return nil, nil, err
		}
		s.models.resolved[resolved.Name] = resolved
	}
	spec, err := resolved.Spec(set.Pricing, priceAs)
	if err != nil {
		return nil, nil, err
	}
	prefix, _, _ := strings.Cut(resolved.Name, "/")
	spec.Window = cmp.Or(set.LLM[prefix].ContextWindow, spec.Window)
	return resolved, &meter.Model{Name: resolved.Name, Provider: resolved.Provider, Spec: spec, Free: resolved.Free, MinOutput: resolved.MinTokens}, nil
}

func (s *Session) providerOptions() provider.Options {
	run, set := s.config, s.place.settings
	options := provider.Options{
		Env: run.Env, Dir: run.StartDir, Endpoints: set.Endpoints(), Pool: run.Pool, Ring: &s.models.ring,
		Masker: s.masker, Passed: slices.Concat(run.PassEnv, set.Sandbox.PassEnv),
		Writable: s.writable(s.place),
	}
	if run.Pool != nil {
		options.Ring = &run.Pool.Ring
	}
	return options
}

// writable are the folders where the agent could put a program.
func (s *Session) writable(p *place) []string {
	dirs := slices.Concat([]string{p.dir, s.config.Dir}, s.config.AddDirs, p.settings.Sandbox.ShellWritablePaths)
	for _, dir := range dirs[2:] {
		dirs = append(dirs, pathpolicy.Resolve(dir))
	}
	return dirs
}

func (s *Session) announceModels() {
	if name := s.models.meter.Unpriced(); name != "" {
		s.notice("unpriced", name+" has no known price, so its cost is not counted and the default cap on cost does not apply; use --price-as or [pricing]")
	}
}
