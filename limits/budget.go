package limits

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sync"

	"github.com/blitz-runner/blitz/streamio"
)

// What a prompt may use when no flag says otherwise.
const (
	DefaultCost  = 10 * dollar
	DefaultSteps = 500
)

// Caps are one budget's own limits. Zero sets none.
type Caps struct {
	Cost  Money
	Steps int
	// The remedies end the errors: "raise --max-cost-usd".
	CostRemedy, StepsRemedy string
	// Default marks a Cost that the user did not ask for. It lets a model with
	// no known price run, uncounted; any other cap on cost refuses one.
	Default bool
}

// A Budget is one node of a tree: a batch, a run, a turn or a sub-agent. It is
// safe for concurrent use.
type Budget struct {
	parent *Budget
	caps   Caps
	*tree

	totals Totals
	// used is what counts against the cap: the cost, or the worst case of a
	// call whose cost was only estimated. reserved is held for open calls.
	used, reserved Money
	// least is the smallest reservation that the latest call could have made.
	least  Money
	steps  int
	warned map[warning]bool
	// shortage is the latest failure for want of this budget's money.
	shortage error
}

// tree is what all nodes share, so that a reservation is taken from all of a
// budget's ancestors at once.
type tree struct {
	mu sync.Mutex
	// settled, if a caller waits, is closed when a reservation ends.
	settled chan struct{}
	// fund is the root, if [NewFund] made it, and record its journal.
	fund   *Budget
	record func(atMost Money) error
	// purse is set by [Budget.DrawOn], and common stands for it.
	purse  Purse
	common *Budget
}

// Totals sum the calls of a budget and its descendants.
type Totals struct {
	streamio.TurnUsage
	Cost Money
	// Unpriced says that Cost leaves out calls of a model with no known price.
	Unpriced bool
}

// CostUSD is the cost as a line shows it: nil when it is not known.
func (t Totals) CostUSD() *float64 {
	if t.Unpriced {
		return nil
	}
	return new(t.Cost.USD())
}

// New returns a budget within parent, which may be nil.
func New(parent *Budget, caps Caps) *Budget {
	if parent == nil {
		return &Budget{caps: caps, tree: &tree{}}
	}
	return &Budget{parent: parent, caps: caps, tree: parent.tree}
}

// lineage yields b and then its ancestors.
func (b *Budget) lineage() iter.Seq[*Budget] {
	return func(yield func(*Budget) bool) {
		for node := b; node != nil && yield(node); {
			node = node.parent
		}
	}
}

// Totals returns what has been settled so far.
func (b *Budget) Totals() Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.totals
}

// Left returns the least money and the fewest steps that b and its ancestors
// have left. What none of them caps is the largest that there can be.
func (b *Budget) Left() (cost Money, steps int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cost = mostMoney
	steps = math.MaxInt
	for node := range b.lineage() {
		if node.caps.Cost > 0 {
			cost = min(cost, node.left())
		}
		if node.caps.Steps > 0 {
			steps = min(steps, node.caps.Steps-node.steps)
		}
	}
	return cost, steps
}

// NeedsPrice reports whether the user has capped the cost of b or an ancestor.
func (b *Budget) NeedsPrice() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for node := range b.lineage() {
		if node.caps.Cost > 0 && !node.caps.Default {
			return true
		}
	}
	return false
}

// Step counts a model call, or fails as [streamio.MaxTurns] if none is left.
func (b *Budget) Step() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var full *Budget
	for node := range b.lineage() {
		if node.caps.Steps > 0 && node.steps >= node.caps.Steps {
			full = node // the outermost, since it ends the most
		}
	}
	if full != nil {
		return full.fail(streamio.MaxTurns, fmt.Sprintf("the work is not done and the limit of %s is reached", countSteps(full.caps.Steps)), full.caps.StepsRemedy)
	}
	for node := range b.lineage() {
		node.steps++
	}
	return nil
}

func countSteps(n int) string {
	if n == 1 {
		return "1 step"
	}
	return fmt.Sprintf("%d steps", n)
}

type warning struct {
	budget *Budget
	status streamio.Status
}

// NearCap says what is left once 80% of a cap of b or an ancestor is used, as
// in "2 steps of 10". A conversation so long that it could be stopped before
// 80% of its money is gone hears sooner. Each budget hears of each cap once, so
// a sub-agent that asks does not take the warning from its parent.
func (b *Budget) NearCap() (left string, near bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for node := range b.lineage() {
		caps := node.caps
		margin := node.least + node.least/2
		if node != b.fund && node != b.common { // A fifth of a fund can pay for many whole runs.
			margin = max(margin, caps.Cost/5)
		}
		if caps.Cost > 0 && node.left() <= margin && b.firstWarning(node, streamio.MaxCost) {
			return fmt.Sprintf("%v of %v", node.left(), caps.Cost), true
		}
		if caps.Steps > 0 && node.steps >= caps.Steps-caps.Steps/5 && b.firstWarning(node, streamio.MaxTurns) {
			return fmt.Sprintf("%s of %d", countSteps(caps.Steps-node.steps), caps.Steps), true
		}
	}
	return "", false
}

func (b *Budget) firstWarning(node *Budget, status streamio.Status) bool {
	key := warning{node, status}
	if b.warned[key] {
		return false
	}
	if b.warned == nil {
		b.warned = map[warning]bool{}
	}
	b.warned[key] = true
	return true
}

// left is what the cap allows once the open reservations have cost nothing.
func (b *Budget) left() Money { return max(b.caps.Cost-b.used, 0) }

// exhausted is the cause inside the Failure of a budget that ran out.
type exhausted struct {
	budget *Budget
	text   string
}

func (e *exhausted) Error() string { return e.text }

func (b *Budget) fail(status streamio.Status, cause, remedy string) error {
	return &streamio.Failure{Status: status, Err: &exhausted{b, withRemedy(cause, remedy)}}
}

func withRemedy(cause, remedy string) string {
	if remedy == "" {
		return cause
	}
	return cause + "; " + remedy
}

// RanOut reports whether err says that b or one of its ancestors ran out. For
// a run's budget, that ends the run; a descendant's cap does not.
func (b *Budget) RanOut(err error) bool {
	if cause, ok := errors.AsType[*exhausted](err); ok {
		for node := range b.lineage() {
			if node == cause.budget {
				return true
			}
		}
	}
	return false
}
