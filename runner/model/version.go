package model

import (
	"path"
	"strconv"
	"strings"
)

// GPTVersion is the number in the name of a GPT model, which decides what its
// API takes: 6.1 for "gpt-6.1-sol", also behind a gateway's prefix. It is 0 for
// any other model.
func GPTVersion(id string) float64 {
	rest, ok := strings.CutPrefix(path.Base(id), "gpt-")
	version, err := strconv.ParseFloat(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789.")), 64)
	if !ok || err != nil || version == 35 { // Azure's spelling of 3.5
		return 0
	}
	return version
}
