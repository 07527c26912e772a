package tool

import (
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// Page returns as much of a long text as fits a result, from a model's offset
// argument, and says how to get the rest. Mask the text first.
func Page(text string, offset float64) (string, error) {
	const size = MaxOutput - 2000
	if offset < 0 || offset > 0 && offset >= float64(len(text)) {
		return "", fmt.Errorf("offset %.0f is outside the text, which has %d bytes", offset, len(text))
	}
	start := len(prose.Clip(text, int(offset)))
	if len(text)-start <= size {
		return text[start:], nil
	}
	end := len(prose.Clip(text, start+size))
	if newline := strings.LastIndexByte(text[start:end], '\n'); newline > size/2 {
		end = start + newline + 1
	}
	return fmt.Sprintf("%s\n[Bytes %d to %d of %d. Continue with offset=%[3]d.]", text[start:end], start, end, len(text)), nil
}
