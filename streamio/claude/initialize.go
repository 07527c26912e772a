package claude

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// An initializeRequest is the client's first line. It has what is too long or too secret for flags.
type initializeRequest struct {
	Hooks map[string][]struct {
		Matcher, OnFailure string
		HookCallbackIDs    []string
		Timeout            float64
	}
	SystemPrompt                                    streamio.Strings
	AppendSystemPrompt, PlanModeInstructions, Title string
	Agents, JSONSchema, Settings, ManagedSettings   fields
	MCPServers, SDKMCPServerConfigs                 fields
	SDKMCPServers, Skills                           []string
	DisallowedTools, AdditionalDirectories          []string
	ToolAliases                                     map[string]string
	Plugins                                         []struct {
		Path             string
		SkipMCPDiscovery bool
	}
}

// honouredInInitialize are the fields above, and those that ask for what Blitz does anyway.
const honouredInInitialize = "subtype hooks systemPrompt appendSystemPrompt planModeInstructions title agents jsonSchema settings managedSettings " +
	"mcpServers sdkMcpServerConfigs sdkMcpServers skills disallowedTools additionalDirectories toolAliases plugins " +
	"sdkMcpServerManifests sdkMcpServerManifestsOrigin agentSdkVersion forwardSubagentText"

// initialize adds a request to the launch.
func (c *Conn) initialize(text []byte) error {
	var request initializeRequest
	if err := json.Unmarshal(text, &request); err != nil {
		return usage("the initialize request cannot be read: %w", err)
	}
	if err := streamio.RefuseRestrictions(text, strings.Fields(honouredInInitialize)...); err != nil {
		return usage("the initialize request: %w", err)
	}
	l := c.launch
	given := fieldsOf(text)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !isAmong(key, honouredInInitialize) && !isEmpty(given[key]) && string(given[key]) != "false" {
			l.Warn("the initialize request: %.60s is ignored", key)
		}
	}
	c.greeted = maps.Clone(given)
	delete(c.greeted, "sdkMcpServerManifests") // Only the first request has them.
	c.applied = object{"hooks_applied": true, "hook_on_failure_supported": true}
	for field, flag := range map[string]string{
		"mcpServers": "mcp_servers_applied", "settings": "settings_applied", "managedSettings": "managed_settings_applied", "plugins": "plugins_applied",
		"disallowedTools": "disallowed_tools_applied", "additionalDirectories": "additional_directories_applied",
	} {
		if given[field] != nil {
			c.applied[flag] = true
		}
	}
	l.addHooks(&request)
	l.Skills = request.Skills
	l.NoSkills = l.NoSkills || request.Skills != nil && len(request.Skills) == 0
	// The boundary marks where Claude Code's cache may end, and is no part of the prompt.
	blocks := slices.DeleteFunc(request.SystemPrompt, func(block string) bool { return block == "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__" })
	l.SystemPrompt = cmp.Or(strings.Join(blocks, "\n\n"), l.SystemPrompt)
	l.PlanInstructions = request.PlanModeInstructions
	l.Title = request.Title
	l.ToolAliases = request.ToolAliases
	l.Deny = append(l.Deny, request.DisallowedTools...)
	if len(request.Agents) > 0 {
		l.Agents = jsonOf(request.Agents)
	}
	if request.Settings != nil && l.GivenSettings != "" {
		return usage("settings came both in --settings and in the initialize request; give them once")
	} else if request.Settings != nil {
		l.GivenSettings = jsonOf(request.Settings)
	}
	if request.ManagedSettings != nil {
		l.ManagedSettings = jsonOf(request.ManagedSettings)
	}
	return l.passOn(&request)
}

func (l *Launch) addHooks(request *initializeRequest) {
	for _, event := range slices.Sorted(maps.Keys(request.Hooks)) {
		for _, group := range request.Hooks[event] {
			for _, id := range group.HookCallbackIDs {
				timeout := time.Duration(min(max(group.Timeout, 0), math.MaxInt32) * float64(time.Second))
				l.Hooks = append(l.Hooks, Hook{event, group.Matcher, id, timeout, cmp.Or(group.OnFailure, "continue") != "continue"})
			}
		}
	}
}

// passOn hands to `blitz exec` all of a request that it has a flag for.
func (l *Launch) passOn(request *initializeRequest) error {
	add := func(name, value string) { l.Exec = append(l.Exec, name+"="+value) }
	if request.AppendSystemPrompt != "" {
		add("--append-system-prompt", request.AppendSystemPrompt)
	}
	if request.JSONSchema != nil {
		add("--json-schema", jsonOf(request.JSONSchema))
	}
	for _, dir := range request.AdditionalDirectories {
		add("--add-dir", dir)
	}
	for _, plugin := range request.Plugins {
		if plugin.SkipMCPDiscovery {
			return usage("the plugin %.200s: skipMcpDiscovery cannot be honoured; leave it out, or use strictMcpConfig", plugin.Path)
		}
		add("--plugin-dir", plugin.Path)
	}
	servers := fields{}
	for _, name := range request.SDKMCPServers {
		server := fields{"type": []byte(`"sdk"`)}
		maps.Copy(server, fieldsOf(request.SDKMCPServerConfigs[name]))
		servers[name] = []byte(jsonOf(server))
	}
	maps.Copy(servers, request.MCPServers)
	if len(servers) > 0 {
		add("--mcp-config", `{"mcpServers":`+jsonOf(servers)+"}")
	}
	return nil
}

func jsonOf(given fields) string { return string(vocabulary.Arguments(given).JSON()) }
