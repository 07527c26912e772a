package search

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxProbes bounds the passes over a chunk.
const maxProbes = 32

// A probe looks for a literal by its rarest byte, which bytes.IndexByte finds
// with vector instructions.
type probe struct {
	// literal is in lower case if fold is set.
	literal string
	fold    bool
	// rare is the byte to look for, and offset its place in the literal.
	rare   byte
	offset int
}

// prefilter returns probes of which one hits in every matching line, or nil
// if reading every line with the dfa would be as quick.
func prefilter(re *syntax.Regexp) []probe {
	// A byte costs the dfa about this many nanoseconds.
	if probes := required(re); cost(probes) < 2 {
		return probes
	}
	return nil
}

func required(re *syntax.Regexp) (probes []probe) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return foldedProbes(re.Rune)
		}
		return literalProbes(string(re.Rune), false)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			probes = cheaper(probes, required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := required(sub)
			if more == nil {
				return nil
			}
			probes = append(probes, more...)
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				more := literalProbes(string(r), false)
				if probes = append(probes, more...); more == nil || len(probes) > maxProbes {
					return nil
				}
			}
		}
	default:
	}
	return probes
}

func literalProbes(literal string, fold bool) []probe {
	// U+FFFD also matches any invalid byte.
	if literal == "" || strings.ContainsRune(literal, utf8.RuneError) {
		return nil
	}
	var best []probe
	for i := range len(literal) {
		probes := []probe{{literal, fold, literal[i], i}}
		if c := literal[i]; fold && 'a' <= c && c <= 'z' {
			probes = append(probes, probe{literal, fold, c - 'a' + 'A', i})
		}
		if best == nil || share(probes) < share(best) {
			best = probes
		}
	}
	return best
}

// foldedProbes uses the best run of ASCII, or else the cases of one other letter.
func foldedProbes(runes []rune) (best []probe) {
	for _, run := range strings.FieldsFunc(string(runes), func(r rune) bool { return r >= utf8.RuneSelf }) {
		run = strings.ToLower(run)
		probes := literalProbes(run, true)
		// Two ASCII letters have a third case: the Kelvin sign and the long s.
		for _, pair := range []string{"k\u212a", "s\u017f"} {
			if strings.Contains(run, pair[:1]) {
				probes = append(probes, literalProbes(pair[1:], false)...)
			}
		}
		best = cheaper(best, probes)
	}
	for _, r := range runes {
		if r < utf8.RuneSelf {
			continue
		}
		probes := literalProbes(string(r), false)
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			probes = append(probes, literalProbes(string(other), false)...)
		}
		best = cheaper(best, probes)
	}
	return best
}

func cheaper(a, b []probe) []probe {
	if cost(b) < cost(a) {
		return b
	}
	return a
}

// cost estimates nanoseconds a byte: the pass, the stops at the rare byte, and
// the lines that go on to the dfa. Letters come in words, so each further one
// makes a literal less rare than chance would.
func cost(probes []probe) (ns float64) {
	if len(probes) == 0 || len(probes) > maxProbes {
		return math.Inf(1)
	}
	for _, p := range probes {
		stops := frequency(p.rare)
		ns += 0.03 + 15*stops + 150*stops*math.Pow(0.3, float64(len(p.literal)-1))
	}
	return ns
}

func share(probes []probe) (sum float64) {
	for _, p := range probes {
		sum += frequency(p.rare)
	}
	return sum
}

// frequency estimates a byte's share of source code from its rank.
func frequency(c byte) float64 {
	const commonestFirst = " et\tarnsio0lcu,dp/fm.x)(g1hAb=2\"v_SyT:CRIE{}3P4O68MDVFLN5wk-B7U9*[]GW\\XH&z'!;<>+qKYj|Q%Z`#$J@~^?"
	if rank := strings.IndexByte(commonestFirst, c); rank >= 0 {
		return 0.2 / float64(rank+2) * math.Pow(0.985, float64(rank))
	}
	// The first byte of a character is shared by its whole script.
	if c >= 0xC0 {
		return 0.0002
	}
	return 0.0001
}

// A finder yields the places in one chunk where a probe hits.
type finder struct {
	probes []probe
	text   []byte
	// hits has each probe's next hit, plus one so that zero means not yet sought.
	hits [maxProbes]int
}

// next returns the first hit at or after from, or the length of the text.
func (f *finder) next(from int) int {
	nearest := len(f.text)
	for i := range f.probes {
		if f.hits[i] <= from {
			f.hits[i] = f.probes[i].find(f.text, from) + 1
		}
		nearest = min(nearest, f.hits[i]-1)
	}
	return nearest
}

func (p *probe) find(text []byte, from int) int {
	last := len(text) - len(p.literal)
	for ; from <= last; from++ {
		i := bytes.IndexByte(text[from+p.offset:last+p.offset+1], p.rare)
		if i < 0 {
			break
		}
		from += i
		if p.starts(text[from:]) {
			return from
		}
	}
	return len(text)
}

func (p *probe) starts(text []byte) bool {
	for i, c := range text[:len(p.literal)] {
		if p.fold && c-'A' < 26 {
			c += 'a' - 'A'
		}
		if c != p.literal[i] {
			return false
		}
	}
	return true
}
