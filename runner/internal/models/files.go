package models

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model/provider"
)

// FromFile resolves a model that a file names, and gives it a meter with no fallback.
// Unless the file is trusted, it must be of the session's provider, and have a price.
func (s *Set) FromFile(name string, trusted bool) (Choice, error) {
	if s.options.ModelOfFile != nil {
		name = cmp.Or(s.options.ModelOfFile(name), s.Current().Name)
	}
	name = provider.Unalias(name)
	// A script's replies would run as if the user's own model had given them.
	if !trusted && strings.HasPrefix(vendorOf(name), "script") {
		return Choice{}, errors.New("a file that is not trusted cannot name a script")
	}
	resolved, metered, err := s.Resolve(name, "")
	if err != nil {
		return Choice{}, err
	}
	choice := Choice{Model: resolved, Meter: meter.New(metered, nil)}
	switch {
	case trusted:
	case vendorOf(resolved.Name) != vendorOf(s.Current().Name):
		err = errors.New("without trust, it cannot change the provider")
	case choice.Meter.Unpriced() != "":
		err = errors.New("it has no known price, so no cap on cost would hold")
	}
	return choice, err
}

func vendorOf(name string) string {
	prefix, _, _ := strings.Cut(strings.ToLower(name), "/")
	return prefix
}

// Check reports what would keep a model from being the main agent's within a budget.
func (s *Set) Check(name string, budget *limits.Budget) error {
	choice, err := s.withFallback(name, "")
	if err != nil {
		return err
	}
	return choice.Meter.Check(budget)
}

// Borrow makes a file's model the main agent's until restore is called. budget is the turn's.
func (s *Set) Borrow(name string, trusted bool, budget *limits.Budget) (restore func(), err error) {
	was := s.Current()
	choice, err := s.FromFile(name, trusted)
	if err == nil {
		choice, err = s.withFallback(choice.Name, "")
	}
	if err == nil {
		err = choice.Meter.Check(budget)
	}
	if err != nil {
		return nil, fmt.Errorf("model %s is ignored, and %s goes on: %w", name, was.Name, err)
	}
	choice.Own = cmp.Or(was.Own, was.Name)
	s.setCurrent(choice)
	s.Announce()
	return func() { s.setCurrent(was) }, nil
}
