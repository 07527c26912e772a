package limits

import "strings"

// Resold describes a model that a cloud sells under a name of its own, at a
// percentage of what the listed model costs. With 0, it has that model's window
// and no price. The user's entry for the cloud's full name wins.
func (p Pricing) Resold(name, listed string, percent int64) (Spec, error) {
	spec, err := p.Lookup(listed, "")
	if err != nil {
		return Spec{}, err
	}
	list := spec.Price
	spec.ID = name
	spec.Price = nil
	if list != nil && percent > 0 {
		spec.Price = &Price{list.Rates.percent(percent), list.Long.percent(percent), list.LongAbove}
	}
	for key, override := range p {
		if strings.EqualFold(key, name) {
			err = override.apply(key, &spec)
		}
	}
	return spec, err
}

func (r Rates) percent(n int64) Rates {
	of := func(m Money) Money { return m.times(n) / 100 }
	return Rates{of(r.Input), of(r.Output), of(r.CachedInput), of(r.CacheWrite)}
}
