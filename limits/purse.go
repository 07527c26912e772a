package limits

import "time"

// purseRetry is how often a call that waits for other processes looks again.
const purseRetry = 250 * time.Millisecond

// A Purse keeps count for budgets that share a cap, and may be in different processes.
type Purse interface {
	// Draw tells take what all have spent and what their open calls hold, and
	// holds what it returns. Nobody else draws or settles meanwhile.
	Draw(take func(spent, held Money) Money) error
	// Settle frees what one Draw held, and adds used to what is spent.
	Settle(held, used Money) error
}

// DrawOn puts a root budget that is not yet in use within a purse's cap. It returns
// the budget that stands for the purse.
func (b *Budget) DrawOn(purse Purse, caps Caps) (*Budget, error) {
	b.parent = &Budget{caps: caps, tree: b.tree}
	b.purse = purse
	b.common = b.parent
	return b.common, purse.Draw(func(spent, held Money) Money {
		b.learn(spent, held)
		return 0
	})
}

// learn brings the budget that stands for the purse up to date.
func (t *tree) learn(spent, held Money) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.common.used = spent
	t.common.totals.Cost = spent
	t.common.reserved = held
}

// tryDraw is [Budget.tryReserve] in step with the purse, if there is one.
func (b *Budget) tryDraw(q Quote) (r *Reservation, wait <-chan struct{}, err error) {
	if b.purse == nil {
		return b.tryReserve(q)
	}
	unrecorded := b.purse.Draw(func(spent, held Money) Money {
		b.learn(spent, held)
		if r, wait, err = b.tryReserve(q); r == nil {
			return 0
		}
		return r.Amount
	})
	if unrecorded == nil {
		return r, wait, err
	}
	if r != nil {
		r.endHere(Totals{}, 0)
	}
	return nil, nil, unrecorded
}
