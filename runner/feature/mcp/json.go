package mcp

import (
	"bytes"
	"cmp"
	"encoding/json" // goccy's errors do not say where a file is wrong.
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// MaxFileBytes is the size of the largest file of servers that is read.
const MaxFileBytes = 1 << 20

// An entry is a server as Claude Code, Cursor, VS Code, Gemini CLI and
// Antigravity write it. Their other keys are passed over.
type entry struct {
	Type, Command, Cwd          string
	URL, HTTPURL, ServerURL     string
	Args                        []scalar
	Env, Headers                map[string]scalar
	Disabled, Optional          bool
	Enabled                     *bool
	Timeout, StartupTimeout     json.Number
	Prefix, Roots               string
	Agents, IncludeTools        []string
	ExcludeTools, DisabledTools []string
	Tools                       []json.RawMessage
	OAuth                       struct {
		ClientID     string
		CallbackPort int
	}
}

// A scalar is text, for which people also write a bare number or boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], `"[{n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// ParseJSON reads {"mcpServers": {NAME: {…}}}. source names it in errors. A
// server of the type "sdk" comes back with nothing to reach it by: the caller
// gives it a Transport.
func ParseJSON(source string, text []byte) ([]Server, error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", source)
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text) // Bad bytes are replaced.
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	var file struct{ MCPServers, Servers map[string]json.RawMessage }
	var top map[string]json.RawMessage
	err := cmp.Or(json.Unmarshal(text, &file), json.Unmarshal(text, &top))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: this is not JSON: %w; JSON has no comments, and no comma after a last item", source, line, err)
	}
	entries := file.MCPServers
	if entries == nil {
		entries = file.Servers
	}
	if entries == nil && err == nil { // A plugin's file may have the servers at the top.
		delete(top, "$schema")
		entries = top
	}
	const form = `the form is {"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}`
	if err != nil {
		return nil, fmt.Errorf("%s: %s", source, form)
	}
	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server, err := parseEntry(name, entries[name])
		if err != nil {
			return nil, fmt.Errorf("%s: the server %.64q: %w; %s", source, name, err, form)
		}
		server.Source = source
		servers = append(servers, server)
	}
	return servers, nil
}

func parseEntry(name string, raw []byte) (Server, error) {
	var e entry
	if err := json.Unmarshal(raw, &e); err != nil {
		if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			kind, _, _ := strings.Cut(misfit.Value, " ")
			err = fmt.Errorf("%s cannot be this %s", cmp.Or(strings.ToLower(misfit.Field), "it"), kind)
		}
		return Server{}, err
	}
	server := Server{Disabled: e.Disabled || e.Enabled != nil && !*e.Enabled}
	server.MCPServer = config.MCPServer{
		Name:           strings.TrimSpace(name),
		Command:        strings.TrimSpace(e.Command),
		Env:            texts(e.Env),
		Cwd:            e.Cwd,
		URL:            strings.TrimSpace(cmp.Or(e.HTTPURL, e.URL, e.ServerURL)),
		Headers:        texts(e.Headers),
		ClientID:       e.OAuth.ClientID,
		CallbackPort:   e.OAuth.CallbackPort,
		Prefix:         e.Prefix,
		Roots:          e.Roots,
		Agents:         e.Agents,
		IncludeTools:   e.IncludeTools,
		ExcludeTools:   append(e.ExcludeTools, e.DisabledTools...),
		Optional:       e.Optional,
		Timeout:        duration(e.Timeout),
		StartupTimeout: duration(e.StartupTimeout),
	}
	if err := server.readTools(e.Tools); err != nil {
		return server, err
	}
	if !slices.Contains([]string{"", "workspace", "none"}, e.Roots) {
		return server, fmt.Errorf("roots is workspace or none, not %.40q", e.Roots)
	}
	for _, arg := range e.Args {
		server.Args = append(server.Args, string(arg))
	}
	server.Type = strings.ToLower(strings.TrimSpace(e.Type))
	switch server.Type {
	case "sdk":
		return server, nil
	case "streamable-http", "streamable_http", "streamablehttp":
		server.Type = "http"
	case "", "stdio", "http", "sse":
	default:
		return server, fmt.Errorf("the type %.40q is not stdio, http or sse", e.Type)
	}
	return server, server.Check()
}

// duration reads milliseconds, as most agents do. Cline counts seconds, and
// nobody means less than a second.
func duration(written json.Number) streamio.Duration {
	const longest = 1e12
	number, _ := written.Float64() // None is zero, which is the default.
	if number < 1000 {
		number *= 1000
	}
	return streamio.Duration(min(max(number, 0), longest) * float64(time.Millisecond))
}

func texts(scalars map[string]scalar) map[string]string {
	if len(scalars) == 0 {
		return nil
	}
	result := map[string]string{}
	for name, value := range scalars {
		result[name] = string(value)
	}
	return result
}
