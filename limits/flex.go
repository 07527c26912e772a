package limits

import (
	"slices"
	"strings"
)

// FlexPrice is the price on a provider's flex tier, or nil if the model has
// none that is known. All is at half the standard price but some models' cache reads.
func (s Spec) FlexPrice() *Price {
	if s.Price == nil {
		return nil
	}
	reads := flexReadPercent(s.ID)
	flex := func(standard Rates) Rates {
		rates := standard.percent(50)
		rates.CachedInput = standard.percent(reads).CachedInput
		return rates
	}
	return &Price{Rates: flex(s.Price.Rates), Long: flex(s.Price.Long), LongAbove: s.Price.LongAbove}
}

// flexReadPercent rounds up, and assumes no discount for a Gemini model that
// the table lacks, so that it never hides spend.
func flexReadPercent(id string) int64 {
	switch id {
	case "gpt-5.4":
		return 52
	case "gemini-3.5-flash":
		return 54
	case "gemini-3.5-flash-lite":
		return 67
	case "gemini-3.1-pro-preview":
		return 100
	}
	if strings.Contains(id, "gemini") && !slices.ContainsFunc(Known(), func(s Spec) bool { return s.ID == id }) {
		return 100
	}
	return 50
}
