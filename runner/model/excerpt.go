package model

import (
	"fmt"
	"strings"
)

// Excerpt returns text if it has at most limit bytes, and otherwise its head
// and tail around a remark that says how much is missing. Mask secrets first:
// half of one is not recognised.
func Excerpt(text string, limit int) string {
	const remark = 50
	if len(text) <= limit {
		return text
	}
	half := max(limit-remark, 0) / 2
	head := strings.ToValidUTF8(text[:half], "")
	tail := strings.ToValidUTF8(text[len(text)-half:], "")
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-2*half, tail)
}
