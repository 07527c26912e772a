// Package mcp gives a session the tools, resources and prompts of Model Context
// Protocol servers.
//
// A [Hub] starts its servers together. One that does not start fails the run,
// unless it is optional; one that later hangs or ends fails the call that it was
// serving, and is started again for the next. A call that may have reached a
// server is never sent twice. A server gets only the variables that its
// definition names, and the credentials among them join the masker.
package mcp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// A Transport carries the messages of a server that Blitz neither starts nor
// dials. Its Connect is called again whenever a new session is needed.
type Transport = sdk.Transport

// A Server is a server's definition.
type Server struct {
	config.MCPServer
	// Transport, if set, stands in for a command or a URL.
	Transport Transport
	// Vars are further ${NAME}s that its texts may use.
	Vars     map[string]string
	Disabled bool
	// Rules are what its definition says of single tools. Those that allow are the caller's to add.
	Rules []permission.Entry

	// own marks a server of the user's settings, and project one of the project's.
	own, project bool
	// added marks one that the mcp command has set.
	added bool
	// confined marks one of a project that is not trusted.
	confined bool
}

// kind names the transport, for people.
func (s *Server) kind() string {
	switch {
	case s.Transport != nil:
		return "sdk"
	case s.Command != "":
		return "stdio"
	}
	return cmp.Or(s.Type, "http")
}

func (s *Server) serves(agent string) bool {
	return len(s.Agents) == 0 || slices.Contains(s.Agents, agent)
}

func (s *Server) offers(tool string) bool {
	return (len(s.IncludeTools) == 0 || slices.Contains(s.IncludeTools, tool)) && !slices.Contains(s.ExcludeTools, tool)
}

// label is the server's part of a name. It has no "__", which ends that part.
func (s *Server) label() string {
	words := strings.FieldsFunc(plain(cmp.Or(s.Prefix, s.Name)), func(r rune) bool { return r == '_' })
	return shorten(cmp.Or(strings.Join(words, "_"), "server"), s.Name, 32)
}

// fullName is what a model or a user calls one of the server's tools or prompts.
// Every model API accepts it.
func (s *Server) fullName(name string) string {
	return shorten("mcp__"+s.label()+"__"+plain(name), name, longestName)
}

const longestName = 64

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}

func shorten(name, original string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return distinguish(name, original, limit)
}

// distinguish ends a name with a hash of what it was made from.
func distinguish(name, original string, limit int) string {
	sum := sha256.Sum256([]byte(original))
	return fmt.Sprintf("%s-%x", name[:min(len(name), limit-7)], sum[:3])
}
