package schema

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compilePattern compiles an ECMAScript pattern with Go's engine, whose time is
// linear whoever wrote the pattern. Only \u escapes need translating.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch rest := pattern[i:]; {
		case strings.HasPrefix(rest, `\u{`):
			out.WriteString(`\x`)
			i++
		case strings.HasPrefix(rest, `\u`) && len(rest) >= 6:
			out.WriteString(`\x{` + rest[2:6] + `}`)
			i += 5
		case rest[0] == '\\' && len(rest) >= 2:
			out.WriteString(rest[:2])
			i++
		default:
			out.WriteByte(rest[0])
		}
	}
	compiled, err := regexp.Compile(out.String())
	if err != nil {
		return nil, fmt.Errorf("%w (patterns cannot look ahead, look behind or refer back)", err)
	}
	return compiled, nil
}
