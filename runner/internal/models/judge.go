package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Small returns the model for light work: the named one, or else the small one
// of the settings or of the provider.
func (s *Set) Small(name string) (Choice, error) {
	main := s.Current()
	name = cmp.Or(name, s.settings().SmallModel, main.Small)
	if name == main.Name {
		return main, nil
	}
	resolved, small, err := s.Resolve(name, "")
	// A check must not lapse for want of its judge.
	if forbidden, ok := errors.AsType[*workspace.ForbiddenError](err); ok {
		if _, told := s.passedOver.LoadOrStore(name, true); !told && name != main.Small {
			s.notice("setting_ignored", fmt.Sprintf("%s takes the place of %s: %v", main.Name, name, forbidden.Why))
		}
		return main, nil
	}
	if err != nil {
		return Choice{}, err
	}
	return Choice{Model: resolved, Meter: meter.New(small, nil)}, nil
}

func (s *Set) notice(code, text string) {
	s.mu.Lock()
	w := s.workspace
	s.mu.Unlock()
	w.Notice(code, text)
}

// Judge has a [Set.Small] model decide, at the cost of the account of the moment.
func (s *Set) Judge(name string, payer func() *loop.Account) judge.Func {
	return func(ctx context.Context, criterion string, material ...judge.Material) (check.Verdict, error) {
		small, err := s.Small(name)
		if err != nil {
			return check.Verdict{}, err
		}
		account := payer()
		material = slices.Clone(material)
		for i := range material {
			material[i].Text = account.Masker.Mask(material[i].Text)
		}
		return judge.Decide(ctx, account.OneOff(small.Meter, "judge"), account.Masker.Mask(criterion), material...)
	}
}
