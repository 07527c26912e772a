package limits

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// Pricing is the user's [pricing] table, by model. It wins over [Known].
type Pricing map[string]Override

// Override is one model's entry. Prices are in dollars per million tokens.
type Override struct {
	Input  *float64 `toml:"input_per_mtok"`
	Output *float64 `toml:"output_per_mtok"`
	// CachedInput defaults to Input, and CacheWrite to a quarter more: what
	// providers charge at most, so that leaving one out never hides spend.
	CachedInput *float64 `toml:"cached_input_per_mtok"`
	CacheWrite  *float64 `toml:"cache_write_per_mtok"`
	Window      int64    `toml:"context_window"`
	MaxOutput   int64    `toml:"max_output_tokens"`
}

// Lookup describes a model, given with or without its provider. A dated
// snapshot is the model that it dates; no other name is taken for another, and
// an unknown one has no price. A priceAs that is not empty is looked up in the
// model's place, and must have a price. Errors are usage errors.
func (p Pricing) Lookup(name, priceAs string) (Spec, error) {
	spellings := spellings(cmp.Or(priceAs, name))
	spec := Spec{ID: name}
	table := Known()
	if i := slices.IndexFunc(table, func(s Spec) bool { return slices.Contains(spellings, s.ID) }); i >= 0 {
		spec = table[i]
	}
	keys := slices.Sorted(maps.Keys(p))
	for _, spelling := range spellings {
		if i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, spelling) }); i >= 0 {
			if err := p[keys[i]].apply(keys[i], &spec); err != nil {
				return Spec{}, err
			}
			break
		}
	}
	if priceAs != "" && spec.Price == nil {
		for _, known := range table {
			keys = append(keys, known.ID)
		}
		return Spec{}, streamio.Fail(streamio.UsageError, "--price-as %s: that model has no known price; choose one of %s", priceAs, strings.Join(keys, ", "))
	}
	return spec, nil
}

// spellings lists the names that mean this model, the most exact first.
func spellings(name string) []string {
	var names []string
	for rest, more := strings.ToLower(strings.TrimSpace(name)), true; more; {
		names = append(names, rest, undated(rest))
		var prefix string
		prefix, rest, more = strings.Cut(rest, "/")
		// Another maker's "acme/gpt-5.5" is not OpenAI's.
		more = more && slices.Contains([]string{
			"anthropic", "openai", "gemini", "google", "models", "ollama", "bedrock", "vertex-anthropic", "azure",
		}, prefix)
	}
	return names
}

func undated(name string) string {
	for _, layout := range []string{"-20060102", "@20060102", "-2006-01-02"} {
		if cut := len(name) - len(layout); cut > 0 {
			if _, err := time.Parse(layout, name[cut:]); err == nil {
				return name[:cut]
			}
		}
	}
	return name
}

func (o Override) apply(key string, spec *Spec) error {
	if o.Window < 0 || o.MaxOutput < 0 {
		return streamio.Fail(streamio.UsageError, "[pricing.%q]: context_window and max_output_tokens cannot be negative", key)
	}
	spec.Window, spec.MaxOutput = cmp.Or(o.Window, spec.Window), cmp.Or(o.MaxOutput, spec.MaxOutput)
	if cmp.Or(o.Input, o.Output, o.CachedInput, o.CacheWrite) == nil {
		return nil
	}
	if o.Input == nil || o.Output == nil {
		return streamio.Fail(streamio.UsageError, "[pricing.%q] needs both input_per_mtok and output_per_mtok", key)
	}
	rates := []float64{*o.Input, *o.Output, *cmp.Or(o.CachedInput, o.Input), *cmp.Or(o.CacheWrite, new(*o.Input*1.25))}
	for _, rate := range rates {
		if inRange := rate >= 0 && rate <= 1e7; !inRange {
			return streamio.Fail(streamio.UsageError, "[pricing.%q]: %v is not a price; write dollars per million tokens, such as 2.5", key, rate)
		}
	}
	spec.Price = &Price{Rates: perMillion(rates[0], rates[1], rates[2], rates[3])}
	return nil
}
