package telemetry

import (
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is protobuf that is being written. The field numbers in this package
// are those of opentelemetry-proto 1.x, which are stable.
type message []byte

func (m message) nested(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// text mends its value, since a reader refuses a whole export for one bad byte.
func (m message) text(field protowire.Number, value string) message {
	return m.nested(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) fixed(field protowire.Number, value uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), value)
}

func (m message) double(field protowire.Number, value float64) message {
	return m.fixed(field, math.Float64bits(value))
}

func (m message) time(field protowire.Number, value time.Time) message {
	return m.fixed(field, uint64(value.UnixNano()))
}

// An attribute's value is a string, a bool, an int64 or a float64. One that is
// "" is left out.
type attribute struct {
	key   string
	value any
}

func (m message) attributes(field protowire.Number, list []attribute) message {
	for _, a := range list {
		var value message
		switch v := a.value.(type) {
		case string:
			if v == "" {
				continue
			}
			value = value.text(1, v)
		case bool:
			value = value.number(2, protowire.EncodeBool(v))
		case int64:
			value = value.number(3, uint64(v))
		case float64:
			value = value.double(4, v)
		}
		m = m.nested(field, message{}.text(1, a.key).nested(2, value))
	}
	return m
}

// envelope is an export request, which has one shape for every signal.
// The items are already in field 2 of their scope.
func envelope(resource []attribute, items message) message {
	if len(items) == 0 {
		return nil
	}
	scope := append(message{}.nested(1, message{}.text(1, "blitz")), items...)
	return message{}.nested(1, message{}.nested(1, message{}.attributes(1, resource)).nested(2, scope))
}

type span struct {
	name       string
	id         []byte
	parent     parent
	start, end time.Time
	// remote says that the work was another service's.
	remote     bool
	attributes []attribute
	// failure is the kind of error, if any.
	failure string
}

func (s span) encode() message {
	const internal, client, statusError = 1, 3, 2
	kind := uint64(internal)
	if s.remote {
		kind = client
	}
	m := message{}.nested(1, s.parent.trace).nested(2, s.id).text(3, s.parent.state).nested(4, s.parent.span).
		text(5, s.name).number(6, kind).time(7, s.start).time(8, s.end).
		attributes(9, append(s.attributes, attribute{"error.type", s.failure}))
	if s.failure != "" {
		m = m.nested(15, message{}.number(3, statusError))
	}
	return m
}
