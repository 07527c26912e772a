package streamio

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// restrictionNames are the names, in Blitz and in other agents, of what bounds a
// turn. They are in the form that plainName gives.
const restrictionNames = "tools allowedtools disallowedtools deniedtools excludetools blockedtools deny " +
	"mode permissionmode permissions readonly blockedpaths sandbox " +
	"limits budget timeout timeoutmins timeoutms timeoutseconds deadline maxturns maxsteps maxcostusd maxbudgetusd dailycostusd " +
	"verify protect jsonschema outputschema"

// requestOnlyNames are restrictions in a request, and often only words in a file.
const requestOnlyNames = "agent ask check checks goal plan schema setup responseformat"

// LooksLikeRestriction reports whether a key names a cap, a rule, a check or a list
// of tools, or is one slip from such a name. An unknown key of that kind must be
// refused: to pass over it would leave the turn without the restriction.
func LooksLikeRestriction(key string) bool {
	name := plainName(key)
	if bound, isCap := strings.CutPrefix(name, "max"); isCap {
		for _, unit := range []string{"cost", "budget", "usd", "turn", "step", "iteration", "time", "duration"} {
			if strings.Contains(bound, unit) {
				return true
			}
		}
	}
	return resemblesAny(name, restrictionNames)
}

// RefuseRestrictions returns an error if a JSON object has a field that looks like
// a restriction and is not one of the applied ones. What is no object has none.
func RefuseRestrictions(object []byte, applied ...string) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	return refuseRestrictions(fields, applied)
}

func refuseRestrictions(fields map[string]json.RawMessage, applied []string) error {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		isApplied := slices.ContainsFunc(applied, func(name string) bool { return strings.EqualFold(name, key) })
		if isApplied || withoutNull(fields[key]) == nil {
			continue
		}
		name := plainName(key)
		for _, meant := range applied {
			if resembles(name, plainName(meant)) {
				return fmt.Errorf("%.40q is not a field; did you mean %q?", key, meant)
			}
		}
		if LooksLikeRestriction(key) || resemblesAny(name, requestOnlyNames) {
			return fmt.Errorf("%.40q cannot be applied here, and to pass over it might allow more than you meant; give it as a flag of the run, or leave it out", key)
		}
	}
	return nil
}

// CheckLimits refuses a "limits" object with an unknown name, or with a limit
// that is not above zero: to the runner, zero means that there is none.
func CheckLimits(object []byte) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // Its type is checked where it is decoded.
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := strings.ToLower(strings.TrimSpace(key))
		if !slices.Contains(limitNames(), name) {
			return fmt.Errorf("%.40q is not a limit; use max_cost_usd, timeout or max_turns", key)
		}
		if withoutNull(fields[key]) != nil && !isAboveZero(fields[key]) {
			return fmt.Errorf("limits.%s cannot be zero or negative; leave it out for the default", name)
		}
	}
	return nil
}

func isAboveZero(value []byte) bool {
	var number float64
	var length Duration
	if isString(value) {
		return json.Unmarshal(value, &length) == nil && length > 0
	}
	return json.Unmarshal(value, &number) == nil && number > 0
}

func limitNames() []string { return []string{"max_cost_usd", "timeout", "max_turns"} }

// plainName makes json_schema, json-schema and jsonSchema one name.
func plainName(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

func resemblesAny(name, names string) bool {
	for known := range strings.FieldsSeq(names) {
		if resembles(name, known) {
			return true
		}
	}
	return false
}

// resembles reports whether name is known, or is known with one letter added, lost,
// changed or swapped. Short names are too alike for that, and a word of its own is no slip.
func resembles(name, known string) bool {
	const shortest = 6
	if len(known) < shortest || slices.Contains([]string{"$schema", "scheme", "project", "headline"}, name) {
		return name == known
	}
	for name != "" && known != "" && name[0] == known[0] {
		name = name[1:]
		known = known[1:]
	}
	for name != "" && known != "" && name[len(name)-1] == known[len(known)-1] {
		name = name[:len(name)-1]
		known = known[:len(known)-1]
	}
	swapped := len(name) == 2 && len(known) == 2 && name[0] == known[1] && name[1] == known[0]
	return swapped || len(name) <= 1 && len(known) <= 1
}
