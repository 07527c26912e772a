package schema

import (
	"bytes"
	"encoding/json" // for what the validator takes, error offsets, and numbers beyond a float64
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator computes with exact fractions and reports each level of
// nesting, so values beyond these would take it too long.
const (
	maxDepth    = 128
	maxDigits   = 1000
	maxExponent = 1000
)

// decode reads exactly one value, with its numbers as written.
func decode(data []byte) (any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(max(int(syntax.Offset)-1, 0), len(data))], []byte("\n"))
		return nil, fmt.Errorf("not valid JSON: line %d: %w", line, err)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("not valid JSON: it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("not valid JSON: it ends too soon")
	case err != nil:
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	return value, withinLimits(value, 1)
}

func withinLimits(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case json.Number:
		exponent := 0
		if i := strings.IndexAny(string(value), "eE"); i >= 0 {
			exponent, _ = strconv.Atoi(string(value[i+1:])) // out of range gives the nearest int
		}
		if len(value) > maxDigits || exponent > maxExponent || exponent < -maxExponent {
			return fmt.Errorf("a number has more than %d digits or an exponent beyond %d", maxDigits, maxExponent)
		}
	case []any:
		for _, item := range value {
			if err := withinLimits(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, item := range value {
			if err := withinLimits(item, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// compact takes JSON that has been decoded. A bad byte becomes U+FFFD, as it
// did there.
func compact(data []byte) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(string(bytes.Runes(data))))
	return out.Bytes()
}
