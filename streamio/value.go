package streamio

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
)

// Duration is a length of time that people write as "15m", "7d" or a number of
// seconds, in a flag, a setting or a line alike.
type Duration time.Duration

// UnmarshalText reads either form, and refuses a negative one.
func (d *Duration) UnmarshalText(text []byte) error {
	written := strings.ToLower(strings.TrimSpace(string(text)))
	number, inDays := strings.CutSuffix(written, "d")
	if seconds, err := strconv.ParseFloat(number, 64); err == nil {
		if inDays {
			seconds *= 24 * 60 * 60
		}
		written = strconv.FormatFloat(seconds, 'f', 9, 64) + "s"
	}
	parsed, err := time.ParseDuration(written)
	// What is too short to count must not become the zero that means no limit.
	if err != nil || parsed < 0 || parsed == 0 && strings.ContainsAny(number, "123456789") {
		return fmt.Errorf("%q is not a length of time; write seconds, or a form such as 90s, 1h30m or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalJSON reads a string or a number.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return d.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// MarshalText writes the "15m0s" form.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }

// Strings is a list that may be written as one string.
type Strings []string

// UnmarshalJSON reads a string or a list of them.
func (s *Strings) UnmarshalJSON(data []byte) error {
	if isString(data) {
		*s = Strings{""}
		return json.Unmarshal(data, &(*s)[0])
	}
	return json.Unmarshal(data, (*[]string)(s))
}

// UnmarshalJSON reads a path or an object.
func (i *Image) UnmarshalJSON(data []byte) error {
	if isString(data) {
		return json.Unmarshal(data, &i.Path)
	}
	type fields Image
	return json.Unmarshal(data, (*fields)(i))
}

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }
