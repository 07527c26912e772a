// Package limits keeps a run within its money, time and steps. It does no I/O.
//
// Budgets form a tree, and what a child spends its ancestors spend too. A call
// reserves its worst case before it is sent and settles afterwards, so spend
// never passes a cap however many callers share it. Money is counted in whole
// numbers, so totals equal the sum of their parts.
package limits

import (
	"math"
	"strconv"
	"strings"
)

// Money counts trillionths of a US dollar, in which every price of one token
// is whole. It is never negative, and stops growing at about $4.6 million.
type Money int64

const (
	dollar    Money = 1e12
	mostMoney Money = math.MaxInt64 / 2
)

// USD converts dollars. A positive amount stays positive, since zero is no cap.
func USD(dollars float64) Money {
	switch {
	case dollars >= mostMoney.USD():
		return mostMoney
	case dollars > 0:
		return max(Money(math.Round(dollars*float64(dollar))), 1)
	}
	return 0
}

// USD returns the amount in dollars.
func (m Money) USD() float64 { return float64(m) / float64(dollar) }

// String shows cents, or three digits of an amount below a dollar.
func (m Money) String() string {
	decimals := 2
	for scaled := m; scaled > 0 && scaled < dollar; scaled *= 10 {
		decimals++
	}
	text := strconv.FormatFloat(m.USD(), 'f', decimals, 64)
	cents := len(text) - decimals + 2
	return "$" + text[:cents] + strings.TrimRight(text[cents:], "0")
}

func (m Money) plus(n Money) Money { return min(m+n, mostMoney) }

func (m Money) times(count int64) Money {
	switch {
	case count <= 0:
		return 0
	case m > mostMoney/Money(count):
		return mostMoney
	}
	return m * Money(count)
}
