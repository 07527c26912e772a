package claude

import (
	"cmp"
	"strings"
)

const shortNames = "sonnet opus haiku fable"

// ownModel is "" for the default one.
func ownModel(model string) string {
	if model == "default" {
		return ""
	}
	return strings.Replace(strings.TrimSuffix(model, "[1m]"), "opusplan", "opus", 1)
}

// ModelName returns Blitz's name for a model, given the variables with which Claude
// Code's users pin its short names and choose a cloud. A name with a provider is Blitz's already.
func (l *Launch) ModelName(name string) string {
	name = ownModel(strings.TrimSpace(name))
	if isAmong(name, shortNames) {
		name = cmp.Or(ownModel(l.variable("ANTHROPIC_DEFAULT_"+strings.ToUpper(name)+"_MODEL")), name)
	}
	if cloud := l.cloud(); cloud != "" && name != "" && !hasProvider(name) {
		return cloud + "/" + name
	}
	return name
}

// StartModel returns the model that a run starts on, or "" for that of Blitz's settings.
// flag is the value of --model.
func (l *Launch) StartModel(flag string) string {
	theirs := l.variable("ANTHROPIC_MODEL")
	switch {
	case flag != "":
		return l.ModelName(flag)
	case l.variable("BLITZ_MODEL") != "":
		if theirs != "" {
			l.Warn("ANTHROPIC_MODEL is ignored, since BLITZ_MODEL is set")
		}
		return l.ModelName(l.Settings.ClientModel)
	case theirs == "":
		return cmp.Or(l.ModelName(l.Settings.Model), l.cloud())
	}
	// A gateway that speaks Anthropic's API has names of its own.
	name := l.ModelName(theirs)
	if hasProvider(name) || isAmong(name, shortNames) || name == "" {
		return name
	}
	return "anthropic/" + name
}

// FallbackName returns the first of a list of models, which is all that Blitz falls back on.
func (l *Launch) FallbackName(list string) string {
	first, rest, more := strings.Cut(list, ",")
	if more {
		l.Warn("the fallback models after the first are ignored: %.200s", rest)
	}
	return l.ModelName(first)
}

func hasProvider(name string) bool {
	return strings.Contains(name, "/") && !strings.HasPrefix(name, "arn:")
}

// cloud returns the provider that is to serve Claude, or "" for Anthropic itself.
func (l *Launch) cloud() string {
	for _, cloud := range [][2]string{{"BEDROCK", "bedrock"}, {"VERTEX", "vertex-anthropic"}, {"FOUNDRY", "azure"}} {
		if isAmong(strings.ToLower(l.variable("CLAUDE_CODE_USE_"+cloud[0])), "1 true yes on") {
			return cloud[1]
		}
	}
	return ""
}

func (l *Launch) variable(name string) string {
	if l.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(l.Getenv(name))
}
