package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// MCP names the servers that give the agent further tools.
type MCP struct {
	Servers []MCPServer `toml:"servers" project:"trust"`
	// Disabled names servers, from any source, that are not started.
	Disabled   []string `toml:"disabled"`
	ToolSearch string   `toml:"tool_search" project:"trust" oneof:"auto always never"`
}

// An MCPServer is a program to start or an address to reach. Its texts may hold
// ${VARIABLES}.
type MCPServer struct {
	Name string `toml:"name" json:"name"`
	// Type, if empty for a URL, means streamable HTTP and failing that SSE.
	Type string `toml:"type,omitempty" json:"type,omitempty" oneof:"stdio http sse"`

	Command string            `toml:"command,omitempty" json:"command,omitempty"`
	Args    []string          `toml:"args,omitempty" json:"args,omitempty"`
	Env     map[string]string `toml:"env,omitempty" json:"env,omitempty" secret:"true"`
	Cwd     string            `toml:"cwd,omitempty" json:"cwd,omitempty"`

	URL     string            `toml:"url,omitempty" json:"url,omitempty"`
	Headers map[string]string `toml:"headers,omitempty" json:"headers,omitempty" secret:"true"`
	// ClientID and CallbackPort are those of an OAuth client that was registered by hand.
	ClientID     string `toml:"client_id,omitempty" json:"client_id,omitempty"`
	CallbackPort int    `toml:"callback_port,omitempty" json:"callback_port,omitempty"`

	// Prefix takes the place of Name in the names of its tools and prompts.
	Prefix string `toml:"prefix,omitempty" json:"prefix,omitempty"`
	// Agents, if any, are the only ones that get its tools.
	Agents       []string `toml:"agents,omitempty" json:"agents,omitempty"`
	IncludeTools []string `toml:"include_tools,omitempty" json:"include_tools,omitempty"`
	ExcludeTools []string `toml:"exclude_tools,omitempty" json:"exclude_tools,omitempty"`

	// Roots says whether it is given the workspace as its root. By default it is,
	// unless its definition names a folder.
	Roots string `toml:"roots,omitempty" json:"roots,omitempty" oneof:"workspace none"`

	// AutoApprove stands for an allow rule on all of its tools. Only settings can have it.
	AutoApprove bool `toml:"auto_approve,omitempty" json:"auto_approve,omitempty"`

	// Optional lets a run go on without a server that does not start.
	Optional       bool              `toml:"optional,omitempty" json:"optional,omitempty"`
	Timeout        streamio.Duration `toml:"timeout,omitempty" json:"timeout,omitempty" check:"positive"`
	StartupTimeout streamio.Duration `toml:"startup_timeout,omitempty" json:"startup_timeout,omitempty" check:"positive"`

	// Source says where it was defined, such as a file and line.
	Source string `toml:"-" json:"-"`
}

// OfProject reports whether the server comes from the project's settings.
func (s *MCPServer) OfProject() bool {
	return ofProject(s.Source)
}

// Credentials returns, as NAME=value for a masker, all that may be one.
func (s *MCPServer) Credentials() (entries []string) {
	for name, value := range s.Env {
		entries = append(entries, name+"="+value)
	}
	for name, value := range s.Headers {
		name = strings.ReplaceAll(name, "-", "_")
		if _, token, hasScheme := strings.Cut(value, " "); hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization") {
			value = token
		}
		entries = append(entries, name+"="+value)
	}
	flag := ""
	for _, arg := range s.Args {
		if name, value, joined := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") {
			flag = strings.TrimLeft(name, "-")
			if !joined {
				continue
			}
			arg = value
		}
		entries = append(entries, cmp.Or(flag, "argument")+"="+arg)
		flag = ""
	}
	return append(entries, "url="+s.URL)
}

// Shown returns a copy without its credentials. With review, the variables and
// the query that do not look like one are shown too: they decide what is run and sent.
func (s *MCPServer) Shown(review bool) MCPServer {
	shown := shownRecord(reflect.ValueOf(*s)).(MCPServer)
	mask := secret.NewMasker(s.Credentials(), nil).Mask
	hide := func(text string) string {
		if strings.Contains(text, "${") {
			return text
		}
		return mask(text)
	}
	shown.URL = hide(s.URL)
	if !review && strings.ContainsAny(s.URL, "?@") {
		shown.URL = shownURL(s.URL)
	}
	shown.Args = nil
	for _, arg := range s.Args {
		shown.Args = append(shown.Args, hide(arg))
	}
	for name, value := range s.Env {
		if review {
			shown.Env[name] = hide(value)
		}
	}
	return shown
}

// Check holds the fields against each other.
func (s *MCPServer) Check() error {
	const longestName = 64
	switch {
	case s.Name == "" || len(s.Name) > longestName || strings.ContainsFunc(s.Name, func(r rune) bool { return r == ':' || r < ' ' }):
		return fmt.Errorf("give the server a name of 1 to %d characters, with no colon", longestName)
	case (s.Command == "") == (s.URL == ""):
		return errors.New("give either a command or a url")
	case s.Type != "" && (s.Type == "stdio") != (s.Command != ""):
		return fmt.Errorf("the type %s does not fit: stdio goes with a command, and http and sse with a url", s.Type)
	case s.Command != "" && (len(s.Headers) > 0 || s.ClientID != ""):
		return errors.New("headers and client_id need a url; a command takes env")
	case s.URL != "" && len(s.Args)+len(s.Env)+len(s.Cwd) > 0:
		return errors.New("args, env and cwd need a command; a url takes headers")
	case s.CallbackPort < 0 || s.CallbackPort > 65535:
		return errors.New("the callback port must be between 1 and 65535")
	case s.URL != "" && !strings.Contains(s.URL, "${"):
		return check(`check:"url"`, reflect.ValueOf(s.URL))
	}
	return nil
}

func (s *MCPServer) settle(_ []string, source string) error {
	s.Source = source
	return s.Check()
}

// ParseMCPServers reads a file of [[servers]]. Errors call it name.
func ParseMCPServers(name string, text []byte) ([]MCPServer, error) {
	all, err := parseBelow("mcp", name, text)
	if i := slices.IndexFunc(all.MCP.Servers, func(s MCPServer) bool { return s.AutoApprove }); i >= 0 {
		return nil, fmt.Errorf("%s: only the user's settings can approve a server's calls; remove auto_approve", all.MCP.Servers[i].Source)
	}
	return all.MCP.Servers, err
}
