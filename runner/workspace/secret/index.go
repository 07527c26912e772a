package secret

import (
	"cmp"
	"slices"
	"strings"
)

// known is one form of a secret.
type known struct{ text, mask string }

// An index finds any number of secrets in one pass. It never changes.
type index struct {
	all []known // sorted by text
	// heads has a bit for the hash of each secret's first bytes, and starts
	// one for its first byte, so that most places need no search.
	heads  [1024]uint64
	starts [256]bool
}

func newIndex(all []known) *index {
	slices.SortStableFunc(all, func(a, b known) int { return cmp.Compare(a.text, b.text) })
	x := &index{all: slices.CompactFunc(all, func(a, b known) bool { return a.text == b.text })}
	for _, k := range x.all {
		h := hashHead(k.text)
		x.heads[h/64] |= 1 << (h % 64)
		x.starts[k.text[0]] = true
	}
	return x
}

// hashHead maps the first eight bytes of s, which every secret has, to 16 bits.
func hashHead(s string) uint64 {
	_ = s[shortest-1]
	head := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	return head * 0x9E3779B97F4A7C15 >> 48
}

// next returns the first place from i on where a secret may start, or len(text).
func (x *index) next(text string, i int) int {
	for ; i+shortest <= len(text); i++ {
		if h := hashHead(text[i : i+shortest]); x.heads[h/64]&(1<<(h%64)) != 0 {
			return i
		}
	}
	for i < len(text) && !x.starts[text[i]] {
		i++
	}
	return i
}

// match returns the longest secret that text starts with, and whether more
// text could complete a longer one.
func (x *index) match(text string) (longest known, open bool) {
	after, exact := x.search(text)
	if exact {
		after++
	}
	open = after < len(x.all) && strings.HasPrefix(x.all[after].text, text)
	// A secret that text starts with also starts whatever is sorted between the two.
	for after > 0 && len(text) >= shortest {
		before := x.all[after-1]
		if strings.HasPrefix(text, before.text) {
			return before, open
		}
		shared := 0
		for shared < len(text) && text[shared] == before.text[shared] {
			shared++
		}
		text = text[:shared]
		if after, exact = x.search(text); exact {
			after++
		}
	}
	return known{}, open
}

func (x *index) search(text string) (int, bool) {
	return slices.BinarySearchFunc(x.all, text, func(k known, text string) int { return strings.Compare(k.text, text) })
}

// replace masks text, whose first covered bytes an earlier mask stands for.
// Unless the text is whole, it stops where a secret may have begun, and returns
// the rest and how much of that is covered. It looks inside each match too, so
// that no part of two overlapping secrets shows.
func (x *index) replace(text string, covered int, whole bool) (masked, rest string, restCovered int) {
	if x == nil {
		return text, "", 0
	}
	var out strings.Builder
	i := x.next(text, 0)
	for ; i < len(text); i = x.next(text, i+1) {
		secret, open := x.match(text[i:])
		if open && !whole {
			break
		}
		if end := i + len(secret.text); secret.text != "" && end > covered {
			out.WriteString(text[min(covered, i):i])
			out.WriteString(secret.mask)
			covered = end
		}
	}
	masked = text[min(covered, i):i]
	if out.Len() > 0 {
		out.WriteString(masked)
		masked = out.String()
	}
	return masked, text[i:], max(covered-i, 0)
}
