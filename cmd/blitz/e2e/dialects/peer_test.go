// Package dialects_test drives the real binary as Claude Code's clients and as editors do.
package dialects_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

type object = map[string]any

// A line is one of either dialect.
type line object

// at follows a path such as "message.content.0.text".
func (l line) at(path string) any {
	var value any = object(l)
	for step := range strings.SplitSeq(path, ".") {
		switch inside := value.(type) {
		case object:
			value = inside[step]
		case []any:
			if i, _ := strconv.Atoi(step); i < len(inside) {
				value = inside[i]
			} else {
				return nil
			}
		default:
			return nil
		}
	}
	return value
}

func (l line) text(path string) string { return fmt.Sprint(l.at(path)) }

// has takes conditions of the forms path=value and path~part.
func (l line) has(conditions ...string) bool {
	for _, condition := range conditions {
		i := strings.IndexAny(condition, "=~")
		got := l.text(condition[:i])
		want := condition[i+1:]
		if got != want && (condition[i] == '=' || !strings.Contains(got, want)) {
			return false
		}
	}
	return true
}

func parse(t testing.TB, stdout string) (lines []line) {
	t.Helper()
	for text := range strings.Lines(stdout) {
		var l line
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			t.Fatalf("%v: %.300s", err, text)
		}
		lines = append(lines, l)
	}
	return lines
}

func matching(lines []line, conditions ...string) (found []line) {
	for _, l := range lines {
		if l.has(conditions...) {
			found = append(found, l)
		}
	}
	return found
}

func want(t testing.TB, l line, conditions ...string) {
	t.Helper()
	for _, condition := range conditions {
		if !l.has(condition) {
			t.Errorf("want %s in %.2000s", condition, fmt.Sprint(l))
		}
	}
}

// A peer is the program at the other end of a run.
type peer struct {
	*bt.Live
	t *testing.T
	// seen are the lines up to the one that next returned last.
	seen []line
	read int
	sent int
}

func start(t *testing.T, p *bt.Project, args ...string) *peer {
	return &peer{Live: p.Start(args...), t: t}
}

func (p *peer) send(message object) {
	text, _ := json.Marshal(message)
	p.Write(string(text) + "\n")
}

// next waits for a line that meets the conditions, and passes over the others.
func (p *peer) next(conditions ...string) (found line) {
	p.t.Helper()
	p.Until(fmt.Sprint("a line with ", conditions), func() bool {
		for found == nil {
			text, _, whole := strings.Cut(p.Stdout()[p.read:], "\n")
			if !whole {
				break
			}
			p.read += len(text) + 1
			if p.seen = append(p.seen, parse(p.t, text)...); p.seen[len(p.seen)-1].has(conditions...) {
				found = p.seen[len(p.seen)-1]
			}
		}
		return found != nil
	})
	return found
}

// served makes a fake API, with a priced model, the project's default.
func served(t *testing.T, p *bt.Project, replies ...modeltest.Reply) *modeltest.Server {
	s := modeltest.New(t, modeltest.Anthropic, replies...)
	p.Env = append(p.Env, s.Env()...)
	p.Setenv("BLITZ_MODEL", s.Model())
	return s
}
