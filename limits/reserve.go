package limits

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A Quote describes a call that is about to be made.
type Quote struct {
	// Price is nil when it is unknown. Such a call reserves nothing.
	Price *Price
	// Input is the most tokens that the request can count for.
	Input int64
	// Shortest, unless 0, is an Input that the conversation could be shortened to.
	Shortest int64
	// Output is the limit wanted for the reply, and Floor the lowest of any use.
	Output, Floor int64
}

// A Reservation holds a call's worst case. End it, once, with
// [Reservation.Settle] or [Reservation.Release].
type Reservation struct {
	// Output is the limit to send: the quote's, or lower.
	Output int64
	// Amount is the money held.
	Amount Money

	budget *Budget
	price  *Price
	// tightest is the budget that lowered Output, if one did.
	tightest *Budget
}

// Least is the smallest reservation that the call can be made with.
func (q Quote) Least() Money {
	if q.Price == nil {
		return 0
	}
	return q.Price.Worst(q.Input, min(q.Floor, q.Output))
}

// Spare returns the money that b and its ancestors have left, and its share of
// the cap that leaves so little. With no cap, the share is 1.
func (b *Budget) Spare() (left Money, share float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	left = mostMoney
	share = 1
	for node := range b.lineage() {
		if node.caps.Cost > 0 && node.left() < left {
			left = node.left()
			share = left.USD() / node.caps.Cost.USD()
		}
	}
	return left, share
}

// Reserve holds the worst case of a call in b and its ancestors. It lowers the
// reply's limit to what is left, and fails as [streamio.MaxCost] when the floor
// does not fit. Money that is only reserved by others lowers and fails nothing:
// the caller waits until they settle or ctx ends.
func (b *Budget) Reserve(ctx context.Context, q Quote) (*Reservation, error) {
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r, settled, err := b.tryDraw(q)
		if settled == nil {
			return r, err
		}
		var again <-chan time.Time
		if b.purse != nil {
			again = time.After(purseRetry)
		}
		select {
		case <-settled:
		case <-again:
		case <-ctx.Done():
		}
	}
}

func (b *Budget) tryReserve(q Quote) (r *Reservation, wait <-chan struct{}, err error) {
	r = &Reservation{Output: q.Output, budget: b, price: q.Price}
	if q.Price == nil || *q.Price == (Price{}) {
		return r, nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	least := q.Least()
	in, out := q.Price.dearest(q.Input)
	for node := range b.lineage() {
		switch left := node.left(); {
		case node.caps.Cost == 0:
		case left < least:
			// The outermost is kept, since it ends the most.
			err = node.failCost(fmt.Sprintf("the next step could cost %v even with a short reply,", least))
		case out > 0:
			if fits := int64((left - in.times(q.Input)) / out); fits < q.Output && fits <= r.Output {
				r.Output = fits
				r.tightest = node
			}
		}
	}
	if err != nil {
		return nil, nil, err
	}
	r.Amount = q.Price.Worst(q.Input, r.Output)
	for node := range b.lineage() {
		if node.caps.Cost > 0 && node.reserved+r.Amount > node.left() {
			if b.settled == nil {
				b.settled = make(chan struct{})
			}
			return nil, b.settled, nil
		}
	}
	if err := b.journal(r.Amount); err != nil {
		return nil, nil, err
	}
	for node := range b.lineage() {
		node.reserved += r.Amount
		node.least = min(least, q.Price.Worst(cmp.Or(q.Shortest, q.Input), min(q.Floor, q.Output)))
	}
	return r, nil, nil
}

func (b *Budget) failCost(cause string) error {
	cause += fmt.Sprintf(" and %v of %v is left", b.left(), b.caps.Cost)
	if unsure := b.used - b.totals.Cost; unsure > 0 {
		cause += fmt.Sprintf(" (%v is set aside for calls whose usage was not reported)", unsure)
	}
	b.shortage = b.fail(streamio.MaxCost, cause, b.caps.CostRemedy)
	return b.shortage
}

// Settle ends the reservation and charges for the tokens. If they are only an
// estimate, atMost is the worst that the call may have cost: totals show the
// estimate, and caps count atMost. It returns the call's own totals.
func (r *Reservation) Settle(tokens streamio.Tokens, atMost Money) Totals {
	call := Totals{TurnUsage: streamio.TurnUsage{Tokens: tokens, ModelCalls: 1}, Unpriced: r.price == nil}
	if r.price != nil {
		call.Cost = r.price.Cost(tokens)
	}
	r.end(call, max(call.Cost, atMost))
	return call
}

// Discount makes [Reservation.Settle] charge a lower price than was reserved for.
func (r *Reservation) Discount(price *Price) { r.price = price }

// Release ends the reservation of a call that cost nothing.
func (r *Reservation) Release() { r.end(Totals{}, 0) }

func (r *Reservation) end(call Totals, used Money) {
	r.endHere(call, used)
	if purse := r.budget.purse; purse != nil && r.Amount+used > 0 {
		_ = purse.Settle(r.Amount, used) // The worst case stays on record.
	}
}

// endHere ends the reservation in this process.
func (r *Reservation) endHere(call Totals, used Money) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	for node := range b.lineage() {
		node.reserved -= r.Amount
		node.used = node.used.plus(used)
		t := &node.totals
		t.Input += call.Input
		t.CachedInput += call.CachedInput
		t.CacheWrite += call.CacheWrite
		t.Output += call.Output
		t.ModelCalls += call.ModelCalls
		t.Cost = t.Cost.plus(call.Cost)
		t.Unpriced = t.Unpriced || call.Unpriced
	}
	if r.Amount > 0 {
		_ = b.journal(0) // The worst case stays on record, and the next reservation fails.
	}
	if b.settled != nil {
		close(b.settled)
		b.settled = nil
	}
}

// Cut returns the [streamio.MaxCost] failure for a reply that reached its
// limit, or nil if no cap had lowered that limit.
func (r *Reservation) Cut() error {
	if r.tightest == nil {
		return nil
	}
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	return r.tightest.failCost(fmt.Sprintf("the reply was cut at %d tokens so that the step could cost no more than %v,", r.Output, r.Amount))
}
