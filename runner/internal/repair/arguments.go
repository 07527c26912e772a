package repair

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A shape is the names that a schema declares.
type shape struct {
	Properties map[string]*shape `json:"properties"`
	Items      *shape            `json:"items"`

	// With any of these, there may be further names.
	Additional any `json:"additionalProperties"`
	Patterns   any `json:"patternProperties"`
	Ref        any `json:"$ref"`
	AllOf      any `json:"allOf"`
	AnyOf      any `json:"anyOf"`
	OneOf      any `json:"oneOf"`
}

func readShape(schema []byte) *shape {
	var s shape
	_ = json.Unmarshal(schema, &s) // A part of another form, such as true, declares no names.
	return &s
}

// listsAll reports whether Properties has every name that the object may have.
func (s *shape) listsAll() bool {
	further := s.Additional != nil && s.Additional != false
	return s.Properties != nil && !further && s.Patterns == nil && s.Ref == nil && s.AllOf == nil && s.AnyOf == nil && s.OneOf == nil
}

// of returns the shape of one of a value's parts, or nil.
func (s *shape) of(whole, part *loosejson.Value) *shape {
	if whole.Kind == loosejson.Array {
		return s.Items
	}
	return s.Properties[part.Name]
}

// unwrap lifts the arguments out of an envelope, as in {"name":…,"arguments":{…}}.
func (r *Repairer) unwrap(root *loosejson.Value) bool {
	var inner *loosejson.Value
	for _, member := range root.Parts {
		switch {
		case member.Name == "name" && member.Text == r.tool.Name:
		case inner == nil && slices.Contains([]string{"arguments", "args", "parameters", "params", "input"}, member.Name):
			inner = member
		default:
			return false
		}
	}
	if inner == nil || r.shape.Properties[inner.Name] != nil {
		return false
	}
	if inner.Kind == loosejson.String {
		inner, _ = loosejson.Parse(inner.Text) // Other text is no envelope.
	}
	if inner == nil || inner.Kind != loosejson.Object {
		return false
	}
	root.Set(inner)
	return true
}

// rename gives arguments their declared names. Two that then share a name and
// differ both stay, and the schema's check refuses them.
func (r *Repairer) rename(v *loosejson.Value, s *shape) (changed bool) {
	if s == nil {
		return false
	}
	for _, part := range slices.Clone(v.Parts) {
		if v.Kind == loosejson.Object && s.Properties[part.Name] == nil {
			if name := r.ownName(part.Name, s); name != "" {
				giveName(v, part, name)
				changed = true
			}
		}
		if r.rename(part, s.of(v, part)) {
			changed = true
		}
	}
	return changed
}

// ownName returns the one declared name that a written one can mean, or "".
func (r *Repairer) ownName(written string, s *shape) string {
	folded := fold(written)
	var names []string
	for name := range s.Properties {
		if fold(name) == folded {
			names = append(names, name)
		}
	}
	for other, name := range r.tool.Aliases.Args {
		if fold(other) == folded && s.Properties[name] != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// giveName renames a member, or removes it if it only repeats the one of that name.
func giveName(object, member *loosejson.Value, name string) {
	twin := object.Member(name)
	if twin != nil && twin != member && bytes.Equal(twin.JSON(), member.JSON()) {
		remove(object, member)
	}
	member.Name = name
}

func remove(object, member *loosejson.Value) {
	object.Parts = slices.DeleteFunc(object.Parts, func(part *loosejson.Value) bool { return part == member })
}

// convert applies the tool's own conversions.
func (r *Repairer) convert(root *loosejson.Value) (changed bool) {
	var args tool.Args
	for _, member := range slices.Clone(root.Parts) {
		conversion := r.tool.Aliases.Convert[member.Name]
		if conversion == nil {
			continue
		}
		if args == nil {
			args = tool.Args{}
			for _, part := range root.Parts {
				args[part.Name] = part.JSON()
			}
		}
		name, value := conversion(args)
		encoded, err := json.Marshal(value)
		if name == "" || err != nil {
			continue
		}
		if converted, err := loosejson.Parse(string(encoded)); err == nil {
			member.Set(converted)
			giveName(root, member, name)
			changed = true
		}
	}
	return changed
}

// refuseUnknown fails for an argument that the tool would pass over. The rest
// of the call may mean something else without it, such as another folder.
func (r *Repairer) refuseUnknown(v *loosejson.Value, s *shape) error {
	if s == nil || !r.tool.Closed {
		return nil
	}
	for _, part := range v.Parts {
		inner := s.of(v, part)
		if inner == nil && v.Kind == loosejson.Object && s.listsAll() && !hasFolded(r.tool.Aliases.Comments, fold(part.Name)) {
			known := "none"
			if len(s.Properties) > 0 {
				known = strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ")
			}
			return fmt.Errorf("%.64q is unknown, so nothing was done; it takes %s", part.Name, known)
		}
		if err := r.refuseUnknown(part, inner); err != nil {
			return err
		}
	}
	return nil
}
