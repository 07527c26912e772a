package search

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa says whether a line matches, at one table look-up a byte. Package
// regexp, whose program it runs, has no such engine and is some twenty times
// slower. States are built when first reached. It is for one goroutine.
type dfa struct {
	prog *syntax.Prog
	// table has a row of width for each state, and a state is known by its
	// row's offset. The columns are the ASCII bytes; the others stay unknown.
	table []int32
	// wide has the moves on other characters.
	wide   map[move]int32
	states []state
	known  map[string]int32
	size   int
	// anchored says that a match can only begin where the line does.
	anchored bool
	seen     []bool
}

// A state is the instructions that are waiting, and a character of the same
// kind as the last one read, for ^ and \b to look at.
type state struct {
	threads []uint32
	last    rune
	atEnd   int32
}

type move struct {
	from int32
	on   rune
}

const (
	width = 256
	// The verdicts, where a state would be. The first row is never used.
	unknown, matched, failed = 0, -1, -2
	lineStart                = width
	// maxDFA is how many bytes of states are kept before starting afresh.
	maxDFA = 2 << 20
	// noRune stands before and after the line.
	noRune = -1
)

func newDFA(prog *syntax.Prog) *dfa {
	d := &dfa{prog: prog, anchored: prog.StartCond()&syntax.EmptyBeginText != 0, seen: make([]bool, len(prog.Inst))}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.table = append(d.table[:0], make([]int32, width)...)
	d.states = make([]state, 1)
	d.size = 0
	d.wide = map[move]int32{}
	d.known = map[string]int32{}
	d.intern(state{last: noRune})
}

// match returns an offset at or just after the end of the earliest match, or -1.
func (d *dfa) match(ctx context.Context, line []byte) int {
	at := int32(lineStart)
	table := d.table
	for i := 0; i < len(line); i++ {
		next := table[int(at)+int(line[i])]
		if next <= 0 {
			if next == unknown {
				r, size := utf8.DecodeRune(line[i:])
				next = d.learn(ctx, at, r)
				table = d.table
				i += size - 1
			}
			if next == matched {
				return i
			} else if next == failed {
				return -1
			}
		}
		at = next
	}
	s := &d.states[at/width]
	if s.atEnd == unknown {
		s.atEnd = failed
		if _, ok := d.step(*s, noRune); ok {
			s.atEnd = matched
		}
	}
	if s.atEnd == matched {
		return len(line)
	}
	return -1
}

// learn works out a move that the table lacks. Only this is slow, so only this watches ctx.
func (d *dfa) learn(ctx context.Context, from int32, r rune) (to int32) {
	if to = d.wide[move{from, r}]; to != unknown {
		return to
	}
	if ctx.Err() != nil {
		return failed
	}
	current := d.states[from/width]
	if d.size > maxDFA {
		d.reset()
		from = d.intern(current)
	}
	switch next, ok := d.step(current, r); {
	case ok:
		to = matched
	case d.anchored && len(next.threads) == 0:
		to = failed
	default:
		to = d.intern(next)
	}
	if r < utf8.RuneSelf {
		d.table[from+r] = to
	} else {
		d.wide[move{from, r}] = to
		d.size += 16
	}
	return to
}

// step reads r, and reports whether a match ends before it.
func (d *dfa) step(s state, r rune) (next state, isMatch bool) {
	clear(d.seen)
	around := syntax.EmptyOpContext(s.last, r)
	pending := append(slices.Clone(s.threads), uint32(d.prog.Start))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if d.seen[pc] {
			continue
		}
		d.seen[pc] = true
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return state{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^around == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				next.threads = append(next.threads, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	slices.Sort(next.threads)
	next.threads = slices.Compact(next.threads)
	next.last = ' '
	if syntax.IsWordChar(r) {
		next.last = 'a'
	}
	return next, false
}

func (d *dfa) intern(s state) int32 {
	key := []byte{byte(s.last)}
	for _, pc := range s.threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	id, ok := d.known[string(key)]
	if !ok {
		id = int32(len(d.table))
		d.known[string(key)] = id
		d.states = append(d.states, s)
		d.table = append(d.table, make([]int32, width)...)
		d.size += 4*width + 2*len(key)
	}
	return id
}
