package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// This file sorts the keys that Blitz does not honour: one that may restrict is
// refused, and any other is warned of.

type fields = map[string]json.RawMessage

const (
	honouredSettings = "$schema model fallbackModel effortLevel agent language env hooks disableAllHooks autoMemoryEnabled disableAutoMode " +
		"enableAllProjectMcpServers enabledMcpjsonServers disabledMcpjsonServers enabledPlugins permissions sandbox"
	// restrictingPrefixes begin the names of the settings that restrict. Claude Code
	// has hundreds of others, and adds more each month.
	restrictingPrefixes = "disable denied allowManaged allowed blocked strict force enforce locked max required available " +
		"processWrapper policyHelper skillOverrides claudeMdExcludes autoMode httpHook modelOverrides"
	// mootSettings restrict what Blitz does not have.
	mootSettings = "disableClaudeAiConnectors disableBundledSkills disableReplyCheck disableAgentView disableRemoteControl disableWorkflows " +
		"disableArtifact disableWindowsBashCommandSplit disableDeepLinkRegistration forceLoginMethod maxProseWidth allowedChannelPlugins"
)

// checkSettings sorts the keys of one layer.
func (l *Launch) checkSettings(where string, top fields) error {
	var harmless []string
	for key := range top {
		misspelt := strings.EqualFold(key, "hook") || streamio.LooksLikeRestriction(key)
		if !misspelt && !hasPrefix(key, restrictingPrefixes) || isAmong(key, mootSettings) {
			harmless = append(harmless, key)
		}
	}
	sandbox := fieldsOf(top["sandbox"])
	return cmp.Or(
		l.sortOut(where, top, honouredSettings, strings.Join(harmless, " ")),
		l.sortOut(where+"permissions.", fieldsOf(top["permissions"]), "allow ask deny defaultMode additionalDirectories disableBypassPermissionsMode "+
			"disableAutoMode denyInsteadOfPrompting blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories", "blockReadsExemptPaths webFetchAllowRulesSkipAsk"),
		l.sortOut(where+"sandbox.", sandbox, "enabled failIfUnavailable allowUnsandboxedCommands network filesystem",
			"autoAllowBashIfSandboxed excludedCommands ignoreViolations enableWeakerNestedSandbox enableWeakerNetworkIsolation "+
				"allowNestedUserNamespaces allowAppleEvents ripgrep bwrapPath socatPath"),
		l.sortOut(where+"sandbox.network.", fieldsOf(sandbox["network"]), "",
			"allowedDomains allowUnixSockets allowAllUnixSockets allowLocalBinding allowLocalPorts allowMachLookup"),
		l.sortOut(where+"sandbox.filesystem.", fieldsOf(sandbox["filesystem"]), "denyRead", "allowRead allowWrite"),
	)
}

// sortOut warns of the harmless keys that are not honoured, and refuses the others.
func (l *Launch) sortOut(where string, given fields, honoured, harmless string) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch {
		case isAmong(key, honoured), isEmpty(given[key]):
		case isAmong(key, harmless):
			l.Warn("%s%.60s is ignored", where, key)
		case string(given[key]) == "false" && hasPrefix(key, restrictingPrefixes):
		default:
			return usage("%s%.60s cannot be honoured, and to ignore it might allow more than you meant; leave it out, and use Blitz's own settings", where, key)
		}
	}
	return nil
}

func isEmpty(value json.RawMessage) bool { return string(value) == "null" || string(value) == "{}" }

// decodeBoth reads JSON into its typed form, and again into one that keeps every key.
func decodeBoth(text []byte, typed, all any) error {
	if err := json.Unmarshal(text, typed); err != nil {
		return err
	}
	return json.Unmarshal(text, all)
}

// fieldsOf returns none for what is no object. The types are checked where the values are read.
func fieldsOf(object json.RawMessage) (given fields) {
	_ = json.Unmarshal(object, &given)
	return given
}

func isAmong(word, words string) bool {
	for known := range strings.FieldsSeq(words) {
		if word == known {
			return true
		}
	}
	return false
}

func hasPrefix(word, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}
