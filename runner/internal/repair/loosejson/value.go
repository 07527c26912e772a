package loosejson

import (
	"bytes"
	"encoding/json"
)

// A Kind is one of JSON's types, by its name in JSON Schema.
type Kind string

// The kinds.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// A Value keeps what a map would lose: the order of members, a name that is
// given twice, and a number's digits.
type Value struct {
	Kind Kind
	// Name is its name in the object that holds it.
	Name string
	// Text is a string's content, or another scalar's JSON.
	Text string
	// Parts are an array's items or an object's members.
	Parts []*Value
}

// Member returns an object's member, or nil.
func (v *Value) Member(name string) *Value {
	for _, part := range v.Parts {
		if part.Name == name {
			return part
		}
	}
	return nil
}

// Set gives the value another's content. It keeps its name.
func (v *Value) Set(other *Value) {
	v.Kind = other.Kind
	v.Text = other.Text
	v.Parts = other.Parts
}

// JSON returns the value as strict, compact JSON.
func (v *Value) JSON() []byte {
	var out bytes.Buffer
	v.write(&out)
	return out.Bytes()
}

func (v *Value) write(out *bytes.Buffer) {
	switch v.Kind {
	case String:
		writeString(out, v.Text)
	case Array:
		out.WriteByte('[')
		v.writeParts(out)
		out.WriteByte(']')
	case Object:
		out.WriteByte('{')
		v.writeParts(out)
		out.WriteByte('}')
	default:
		out.WriteString(v.Text)
	}
}

func (v *Value) writeParts(out *bytes.Buffer) {
	for i, part := range v.Parts {
		if i > 0 {
			out.WriteByte(',')
		}
		if v.Kind == Object {
			writeString(out, part.Name)
			out.WriteByte(':')
		}
		part.write(out)
	}
}

func writeString(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)    // Any text can be encoded.
	out.Truncate(out.Len() - 1) // the encoder's newline
}
