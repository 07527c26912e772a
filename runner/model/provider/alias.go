package provider

import "strings"

// Unalias spells out the short names that files written for Claude Code give
// as their model. Any other name is returned as it is.
func Unalias(name string) string {
	switch short := strings.ToLower(name); short {
	case "haiku":
		return "claude-haiku-5-5"
	case "fable":
		return "claude-fable-5-2"
	case "sonnet", "opus":
		return "claude-" + short + "-5-6"
	}
	return name
}
