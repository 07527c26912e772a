package provider

import (
	"path"
	"strings"
)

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

// UnaliasOnCloud does the same after the name of a cloud that lists Anthropic's models.
// On Bedrock, the result keeps to the regions of beside, which is the model in use or "".
func UnaliasOnCloud(name, beside string) string {
	cloud, short, _ := strings.Cut(name, "/")
	id := Unalias(short)
	switch {
	case id == short:
	case cloud == "vertex-anthropic":
		return cloud + "/" + id
	case cloud == "bedrock" && !strings.HasPrefix(beside, "bedrock/"):
		return "bedrock/global.anthropic." + id
	case cloud == "bedrock":
		if scope, _, known := strings.Cut(path.Base(beside), "anthropic."); known {
			return "bedrock/" + scope + "anthropic." + id
		}
	}
	return name
}
