package wire

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var claudeName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:sonnet|opus|haiku|fable|mythos)-(\d)(?:[-.](\d))?(?:\D|$)`)
})

// CacheMarker is the value of cache_control. Claude caches a prompt only up to one.
const CacheMarker = `{"type":"ephemeral"}`

// Mark puts a cache marker in the object that ends each of some pieces, given
// by their places in rising order. The head, at 0, gets none.
func (b *Body) Mark(places ...int) {
	for _, i := range slices.Backward(slices.Compact(places)) {
		if i > 0 {
			b.Pieces[i] = b.Pieces[i][:len(b.Pieces[i])-1]
			b.Pieces = slices.Insert(b.Pieces, i+1, []byte(`,"cache_control":`+CacheMarker+`}`))
		}
	}
}

// IsClaude reports whether a name, which may be a gateway's alias, is one of Claude's.
func IsClaude(id string) bool {
	for _, word := range []string{"claude", "sonnet", "opus", "haiku"} {
		if strings.Contains(strings.ToLower(id), word) {
			return true
		}
	}
	return false
}

// ClaudeVersion is 5.5 for "claude-sonnet-5-5", however a cloud or a gateway
// spells it. It is 0 for Claude 3, and for any other model.
func ClaudeVersion(id string) float64 {
	if !strings.Contains(id, "claude") {
		return 0
	}
	match := claudeName().FindStringSubmatch(id)
	if match == nil {
		return 0
	}
	version, _ := strconv.ParseFloat(match[1]+"."+match[2], 64) // The pattern allows only digits.
	return version
}
