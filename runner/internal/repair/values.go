package repair

import (
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
	"github.com/blitz-runner/blitz/schema"
)

// A misfit is a value that the schema refuses, with what it wants there.
type misfit struct {
	schema.Misfit
	value *loosejson.Value
	// words are the tool's aliases for an enum's values.
	words map[string]string
}

func (m misfit) wants(kind loosejson.Kind) bool {
	return slices.Contains(m.Types, string(kind)) || kind == loosejson.Number && slices.Contains(m.Types, "integer")
}

// readings are the other things that a misfit may mean. The first that is not nil is taken.
var readings = []func(misfit) *loosejson.Value{unquoted, enumWord, digitsAsText, soleItem, listOfOne}

// unquoted reads "2", "True" and "[1, 2]" as what they hold.
func unquoted(m misfit) *loosejson.Value {
	if m.value.Kind != loosejson.String {
		return nil
	}
	inner, err := loosejson.Parse(m.value.Text)
	if err != nil || !m.wants(inner.Kind) {
		return nil
	}
	return inner
}

// enumWord reads "In Progress" as "in_progress".
func enumWord(m misfit) *loosejson.Value {
	if m.value.Kind != loosejson.String {
		return nil
	}
	folded := fold(m.value.Text)
	var found []string
	for _, word := range m.Words {
		// Signs and points tell numbers apart: "-1" is not "1", nor "1.0" "10".
		same := fold(word) == folded && !strings.ContainsAny(word, "0123456789") && folded != ""
		if same || strings.EqualFold(word, m.value.Text) || word == m.words[m.value.Text] && word != "" {
			found = append(found, word)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return &loosejson.Value{Kind: loosejson.String, Text: found[0]}
}

// digitsAsText reads 404 as "404". A server that made 1.5 of a model's text may
// have been given 1.50, so only whole numbers count.
func digitsAsText(m misfit) *loosejson.Value {
	if m.value.Kind != loosejson.Number || !m.wants(loosejson.String) || strings.ContainsAny(m.value.Text, ".eE") {
		return nil
	}
	return &loosejson.Value{Kind: loosejson.String, Text: m.value.Text}
}

// soleItem reads ["a.txt"] as "a.txt".
func soleItem(m misfit) *loosejson.Value {
	if m.value.Kind != loosejson.Array || len(m.value.Parts) != 1 || !m.wants(m.value.Parts[0].Kind) {
		return nil
	}
	return m.value.Parts[0]
}

// listOfOne reads "bug" as ["bug"], unless the text could be several items.
func listOfOne(m misfit) *loosejson.Value {
	if !m.wants(loosejson.Array) || m.isPlaceholder() || strings.ContainsAny(m.value.Text, ",;[{ \n") {
		return nil
	}
	item := *m.value
	return &loosejson.Value{Kind: loosejson.Array, Parts: []*loosejson.Value{&item}}
}

// isPlaceholder reports whether the value stands for an argument that the model
// means to leave out.
func (m misfit) isPlaceholder() bool {
	wrongType := len(m.Types) > 0
	switch m.value.Kind {
	case loosejson.String:
		return m.value.Text == "" || wrongType && slices.Contains([]string{"null", "None", "undefined"}, m.value.Text)
	case loosejson.Array, loosejson.Object:
		return wrongType && len(m.value.Parts) == 0
	}
	return m.value.Kind == loosejson.Null
}

// mendValues gives each misfit its other reading, or leaves it out if it is a
// placeholder. The schema then says whether it was needed.
func (r *Repairer) mendValues(root *loosejson.Value, misfits []schema.Misfit) (changed bool) {
	for _, found := range misfits {
		holder, value := locate(root, found.At)
		if holder == nil {
			continue
		}
		m := misfit{Misfit: found, value: value, words: r.tool.Aliases.Words}
		if meant := m.reading(); meant != nil {
			value.Set(meant)
			changed = true
		} else if holder.Kind == loosejson.Object && m.isPlaceholder() {
			remove(holder, value)
			changed = true
		}
	}
	return changed
}

func (m misfit) reading() *loosejson.Value {
	for _, read := range readings {
		if meant := read(m); meant != nil {
			return meant
		}
	}
	return nil
}

// locate returns the value at a path, and the one that holds it.
func locate(root *loosejson.Value, path []string) (holder, value *loosejson.Value) {
	value = root
	for _, step := range path {
		holder = value
		index, err := strconv.Atoi(step)
		if holder.Kind == loosejson.Array && err == nil && index < len(holder.Parts) {
			value = holder.Parts[index]
		} else {
			value = holder.Member(step)
		}
		if value == nil {
			return nil, nil
		}
	}
	return holder, value
}
