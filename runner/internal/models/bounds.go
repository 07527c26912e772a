package models

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// checkName refuses a model that the organisation's policy does not list. The caller holds the lock.
func (s *Set) checkName(name string) error {
	if err := s.workspace.Settings.Bounds.CheckModel(name); err != nil {
		return workspace.Forbidden("the model "+name, err)
	}
	return nil
}

// bind holds a model's name, server and price to the policy. The caller holds the lock.
func (s *Set) bind(resolved *provider.Model, metered *meter.Model, priceAs string) error {
	if err := s.checkName(resolved.Name); err != nil {
		return err
	}
	bounds := s.workspace.Settings.Bounds
	if vendor, _, _ := strings.Cut(resolved.Name, "/"); resolved.MovedBy != "" {
		if err := bounds.CheckURL(vendor); err != nil {
			return workspace.Forbidden(resolved.MovedBy, err)
		}
		metered.Free = metered.Free && bounds.MayBeFree(vendor)
	}
	switch err := bounds.CheckPrices(); {
	case err == nil:
	case priceAs != "":
		return workspace.Forbidden(s.workspace.Options.Spelling.With("price-as", priceAs), err)
	case metered.Spec.Price == nil && !metered.Free && s.budget.NeedsPrice():
		return workspace.Forbidden("the model "+resolved.Name+", which has no known price,", err)
	}
	return nil
}
