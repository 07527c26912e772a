package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// A condition holds if all the tests of one of its alternatives do. One with no
// alternatives always holds.
type condition [][]test

// A test is [not] VALUE, or [not] VALUE OPERATOR TEXT.
type test struct {
	negated  bool
	value    *reference
	operator string
	text     string
}

const grammar = "write VALUE, or VALUE ==, != or contains TEXT; put not before a test, and join tests with and or or"

func parseCondition(text string, earlier []*Step) (condition, error) {
	if inner, wrapped := strings.CutPrefix(text, "${{"); wrapped {
		text = strings.TrimSuffix(inner, "}}")
	}
	words, err := cutWords(text)
	if err != nil {
		return nil, err
	}
	c := condition{nil}
	start := 0
	for i, word := range append(words, "and") {
		if word != "and" && word != "or" {
			continue
		}
		t, err := parseTest(words[start:i], earlier)
		if err != nil {
			return nil, err
		}
		c[len(c)-1] = append(c[len(c)-1], t)
		start = i + 1
		if word == "or" {
			c = append(c, nil)
		}
	}
	return c, nil
}

// cutWords leaves its quotes on a word, so that it is never taken for an operator.
func cutWords(text string) (words []string, _ error) {
	for text = strings.TrimSpace(text); text != ""; {
		end := strings.IndexAny(text, " \t\n=!")
		switch {
		case text[0] == '"' || text[0] == '\'':
			if end = strings.IndexByte(text[1:], text[0]) + 2; end == 1 {
				return nil, errors.New("a quote is not closed")
			}
		case end == 0:
			end = len(text) - len(strings.TrimLeft(text, "=!"))
		case end < 0:
			end = len(text)
		}
		words = append(words, text[:end])
		text = strings.TrimSpace(text[end:])
	}
	return words, nil
}

func parseTest(words []string, earlier []*Step) (t test, err error) {
	if t.negated = len(words) > 0 && words[0] == "not"; t.negated {
		words = words[1:]
	}
	if len(words) != 1 && (len(words) != 3 || !slices.Contains([]string{"==", "!=", "contains"}, words[1])) {
		return t, fmt.Errorf("%.80q is not a test; %s", strings.Join(words, " "), grammar)
	}
	if t.value, err = parseReference(words[0], earlier); err != nil {
		return t, err
	}
	if len(words) == 3 {
		t.operator = words[1]
		t.text = norm.NFC.String(words[2])
		if looksLikeReference(t.text) || strings.Contains(t.text, "${{") {
			return t, fmt.Errorf("%.80s: a value is compared with a text, not with another value", t.text)
		}
		if t.text[0] == '"' || t.text[0] == '\'' {
			t.text = t.text[1 : len(t.text)-1]
		}
	}
	// These would never hold, or always.
	statuses := []string{string(streamio.StepSucceeded), string(streamio.StepFailed), string(streamio.StepSkipped)}
	if t.value.field == "status" && !slices.Contains(statuses, t.text) {
		return t, fmt.Errorf("compare %s with a status: %w", words[0], spelling.Unknown("status", t.text, statuses))
	}
	if _, err := strconv.ParseUint(t.text, 10, 8); t.value.field == "exit_code" && err != nil {
		return t, fmt.Errorf("compare %s with a number, as in != 0", words[0])
	}
	return t, nil
}

// decidable fails if what a test looks for may be in the part of an output that was cut.
func (c condition) decidable(v *values) error {
	for _, t := range slices.Concat(c...) {
		if err := t.value.whole(v); err != nil && t.operator == "contains" && !t.passes(v) {
			return fmt.Errorf("if: %w", err)
		}
	}
	return nil
}

func (c condition) holds(v *values) bool {
	return len(c) == 0 || slices.ContainsFunc(c, func(tests []test) bool {
		return !slices.ContainsFunc(tests, func(t test) bool { return t.passes(v) == t.negated })
	})
}

func (t test) passes(v *values) bool {
	// An accent is the same however a keyboard or a file system composes it.
	switch value := norm.NFC.String(strings.TrimSpace(t.value.in(v))); t.operator {
	case "==":
		return value == t.text
	case "!=":
		return value != t.text
	case "contains":
		return strings.Contains(value, t.text)
	default:
		return !slices.Contains([]string{"", "false", "0", "null", "[]", "{}"}, value)
	}
}
