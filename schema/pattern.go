package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxMatchTime is how long one text may keep the backtracking engine busy.
	maxMatchTime = time.Second
	// maxBacktracking, in words of memory, lets a group repeat through some megabytes.
	maxBacktracking = 8 << 20
	// maxPatternBytes bounds that engine's time to compile.
	maxPatternBytes = 32 << 10
)

// compilePattern compiles an ECMAScript pattern. Go's engine takes those that it
// reads alike, since its time is linear whoever wrote them.
func (e *effort) compilePattern(pattern string) (jsonschema.Regexp, error) {
	linear, err := regexp.Compile(pattern)
	if err == nil && (len(pattern) > maxPatternBytes || !holdsAny(pattern, `\s`, `\S`, `[]`, `[^]`)) {
		return linear, nil
	}
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern of this kind may have at most %d KiB", maxPatternBytes>>10)
	}
	// A schema does not say which flags its pattern had, and pydantic passes on
	// the syntax of Python and of Rust.
	dialects := []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.ECMAScript}
	switch {
	case holdsAny(pattern, `(?P`, `[:`):
		dialects = []regexp2.RegexOptions{regexp2.RE2}
	case holdsAny(pattern, `\A`, `\Z`, `\z`, `\p`, `\P`, `\x{`): // Without the u flag, these would be plain letters.
		dialects[1] = regexp2.RE2
	}
	var compiled *regexp2.Regexp
	for _, dialect := range dialects {
		compiled, err = regexp2.Compile(pattern, dialect, regexp2.OptionMaxBacktrackingStackSize(maxBacktracking))
		if err == nil {
			compiled.MatchTimeout = maxMatchTime
			return backtracking{compiled, e}, nil
		}
	}
	return nil, err
}

func holdsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// A backtracking pattern can take exponential time, which counts as effort.
type backtracking struct {
	*regexp2.Regexp
	effort *effort
}

// MatchString stops the whole validation when time runs out. To report no match
// would let the value pass under "not".
func (b backtracking) MatchString(text string) bool {
	started := time.Now()
	matches, err := b.Regexp.MatchString(text)
	b.effort.matching += time.Since(started)
	if err != nil || b.effort.matching > maxMatchTime {
		b.effort.stop(fmt.Errorf("the pattern %.80q takes too long on this value; shorten the value, or simplify the pattern", b.String()))
	}
	return matches
}
