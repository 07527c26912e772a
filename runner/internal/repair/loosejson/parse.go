// Package loosejson reads JSON as models write it.
//
// Valid JSON keeps its meaning. Beyond that it takes only what has one reading:
// raw control characters in a string, a backslash that escapes nothing, single
// quotes, bare names, Python's True, False and None, and a comma too many. It
// never completes a text that was cut short, since half a command is another command.
package loosejson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const (
	maxDepth = 128
	// quoteToken stands on both sides of a string in some chat templates. Nothing is escaped within.
	quoteToken = `<|"|>`
)

var errCutShort = errors.New("the JSON ends too early")

// Parse reads exactly one value.
func Parse(text string) (*Value, error) {
	p := &parser{rest: text}
	value, err := p.value(1)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		return nil, p.unexpected()
	}
	return value, err
}

// debris is what servers leave round a call's arguments: a code fence, the tags
// and tokens of a chat template, and closing brackets that close nothing.
var debris = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^(?:[\\s}\\]]|```(?:json)?|</?[a-z_]+>|<[|｜][^<>]+[|｜]>)*")
})

// Arguments reads a call's arguments: one object, less the debris round it. Some
// servers stream the object twice, or beside an empty one.
func Arguments(text string) (*Value, error) {
	p := &parser{rest: text}
	var found *Value
	for {
		p.rest = p.rest[len(debris().FindString(p.rest)):]
		if p.rest == "" && found != nil {
			return found, nil
		}
		for strings.HasPrefix(p.rest, "{{") { // Their closing braces are then debris.
			p.rest = p.rest[1:]
		}
		if !strings.HasPrefix(p.rest, "{") {
			return nil, p.unexpected()
		}
		object, err := p.value(1)
		switch {
		case err != nil:
			return nil, err
		case found == nil || len(found.Parts) == 0:
			found = object
		case len(object.Parts) > 0 && !bytes.Equal(object.JSON(), found.JSON()):
			return nil, errors.New("there are several objects; make one call for each")
		}
	}
}

type parser struct{ rest string }

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

// take passes over a mark, if that comes next.
func (p *parser) take(mark string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, mark)
	return found
}

func (p *parser) unexpected() error {
	if p.rest == "" {
		return errCutShort
	}
	return fmt.Errorf("%.30q is out of place", p.rest)
}

func (p *parser) value(depth int) (*Value, error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
	case p.take("{"):
		return p.parts(Object, "}", depth)
	case p.take("["):
		return p.parts(Array, "]", depth)
	case p.take(quoteToken):
		text, rest, closed := strings.Cut(p.rest, quoteToken)
		if !closed {
			return nil, errCutShort
		}
		p.rest = rest
		return &Value{Kind: String, Text: text}, nil
	case p.atString():
		text, err := p.quoted()
		return &Value{Kind: String, Text: text}, err
	}
	start := p.rest
	word := p.word()
	switch word {
	case "true", "false", "True", "False":
		return &Value{Kind: Boolean, Text: strings.ToLower(word)}, nil
	case "null", "None":
		return &Value{Kind: Null, Text: "null"}, nil
	}
	if json.Valid([]byte(word)) {
		return &Value{Kind: Number, Text: word}, nil
	}
	p.rest = start
	return nil, p.unexpected()
}

// parts reads an array or an object, from after its opening bracket.
func (p *parser) parts(kind Kind, end string, depth int) (*Value, error) {
	whole := &Value{Kind: kind}
	for !p.take(end) {
		var name string
		var err error
		if kind == Object {
			name, err = p.name()
		}
		if err != nil {
			return nil, err
		}
		part, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		part.Name = name
		whole.Parts = append(whole.Parts, part)
		if !p.take(",") && !strings.HasPrefix(p.rest, end) {
			return nil, p.unexpected()
		}
	}
	return whole, nil
}

// name reads a member's name and its colon.
func (p *parser) name() (name string, err error) {
	if p.atString() {
		name, err = p.quoted()
	} else {
		name = p.word()
		if name == "" {
			err = p.unexpected()
		}
	}
	if err == nil && !p.take(":") {
		err = p.unexpected()
	}
	return name, err
}

// word reads a number, a literal or a bare name.
func (p *parser) word() string {
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_+-.", r)
	})
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return word
}

func (p *parser) atString() bool {
	return strings.HasPrefix(p.rest, `"`) || strings.HasPrefix(p.rest, "'")
}

// quoted reads a string, by rewriting it as a strict one.
//
// A backslash that escapes nothing is meant as itself, as in \d+. That is in
// doubt beside one that does escape: C:\new\path holds no newline.
func (p *parser) quoted() (text string, err error) {
	quote := p.rest[0]
	strict := []byte{'"'}
	escapes := false
	stray := ""
	for i := 1; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == quote:
			if stray != "" && (escapes || stray == `\'`) {
				return "", fmt.Errorf(`%s is no escape in JSON; write each backslash as \\`, stray)
			}
			p.rest = p.rest[i+1:]
			err = json.Unmarshal(append(strict, '"'), &text)
			return text, err
		case c < ' ' || c == '"':
			strict = fmt.Appendf(strict, `\u%04x`, c)
		case c != '\\':
			strict = append(strict, c)
		case i+1 == len(p.rest):
			return "", errCutShort
		case p.rest[i+1] == quote:
			strict = fmt.Appendf(strict, `\u%04x`, quote)
			i++
		case strings.IndexByte(`"\/bfnrtu`, p.rest[i+1]) >= 0:
			strict = append(strict, p.rest[i:i+2]...)
			escapes = true
			i++
		default:
			strict = append(strict, `\\`...)
			if stray != `\'` {
				stray = strings.ToValidUTF8(p.rest[i:i+2], "…")
			}
		}
	}
	return "", errCutShort
}
