package limits

// NewFund returns a root budget for many runs, which can outlive its process.
// Earlier processes have spent some of it. record hears of the most that can
// have been spent in all: before each call is sent, which its error prevents,
// and after each is settled. Calls of record never overlap.
func NewFund(caps Caps, spent Money, record func(atMost Money) error) *Budget {
	b := New(nil, caps)
	b.used = spent
	b.totals.Cost = spent
	b.fund = b
	b.record = record
	return b
}

func (t *tree) journal(more Money) error {
	if t.fund == nil {
		return nil
	}
	return t.record(t.fund.used.plus(t.fund.reserved).plus(more))
}

// Shortage returns the failure of the latest call that b's own cap on cost
// refused or cut short, or nil.
func (b *Budget) Shortage() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shortage
}
