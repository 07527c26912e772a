package shellscan

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse is the library's parser with a bound on nesting. It has none itself, and
// takes kilobytes of stack for each bracket.
func Parse(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	const short = 1 << 10 // too short to nest deeply, and so spared the count of frames
	var source io.Reader = strings.NewReader(text)
	if len(text) > short {
		source = shallowReader{source}
	}
	return syntax.NewParser(options...).Parse(source, "")
}

// A shallowReader fails once its caller is deep in recursion. That covers every
// form that nests, with no second grammar to keep in step.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 5000 // several hundred levels of any form
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("it is nested too deeply")
	}
	return r.Reader.Read(p)
}
