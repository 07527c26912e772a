package schema

import (
	"bytes"
	"encoding/json" // for the numbers that the validator takes, and for exact offsets in errors
	"errors"
	"fmt"
	"strconv"
	"strings"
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
	if !json.Valid(data) {
		return nil, syntaxError(data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decodeValue(decoder, 1)
}

func syntaxError(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("not valid JSON: it is empty")
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), err)
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

func decodeValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
	}
	value, err := decoder.Token()
	switch value {
	case json.Delim('['):
		value, err = decodeArray(decoder, depth)
	case json.Delim('{'):
		value, err = decodeObject(decoder, depth)
	default:
		if number, ok := value.(json.Number); ok {
			err = checkNumber(string(number))
		}
		return value, err
	}
	if err == nil {
		_, err = decoder.Token() // the closing bracket
	}
	return value, err
}

func decodeArray(decoder *json.Decoder, depth int) ([]any, error) {
	array := []any{}
	for decoder.More() {
		item, err := decodeValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	return array, nil
}

// decodeObject refuses a repeated key: only one of its values would be
// validated, and whoever reads the JSON next might take the other.
func decodeObject(decoder *json.Decoder, depth int) (map[string]any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, seen := object[key]; seen {
			return nil, fmt.Errorf("an object has the key %.80q twice", key)
		}
		if object[key], err = decodeValue(decoder, depth+1); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func checkNumber(number string) error {
	exponent := 0
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(number[i+1:]) // out of range gives the nearest int
	}
	if len(number) > maxDigits || exponent > maxExponent || exponent < -maxExponent {
		return fmt.Errorf("a number has more than %d digits or an exponent beyond %d", maxDigits, maxExponent)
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
