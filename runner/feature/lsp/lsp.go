// Package lsp gives an agent what language servers know: definitions,
// references, hovers, symbols, and the diagnostics that its edits cause.
//
// A server starts in the sandbox when a call first touches one of its files,
// and ends with the session. It never changes a file, and a server that is slow,
// missing or broken never stops an edit. A source that may not be read is empty
// to the server, and is left out of every answer.
package lsp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// A Language is a server, as the settings give it.
type Language struct {
	Name string
	// Command is shell text.
	Command string
	// Extensions default to the usual ones of Name.
	Extensions []string
}

// Config is what the servers need from the session.
type Config struct {
	Languages []Language
	Sandbox   *sandbox.Sandbox
	Workspace *safefs.FS
	// Hidden names the paths that a rule keeps from being read.
	Hidden func(abs string) bool
	// Mask is applied to text before it is cut.
	Mask func(string) string
}

// Servers are those of one workspace. They are safe for concurrent use.
type Servers struct {
	config  *Config
	servers []*server
}

// New starts nothing.
func New(config Config) (*Servers, error) {
	s := &Servers{config: &config}
	for _, language := range config.Languages {
		extensions := usualExtensions(strings.ToLower(language.Name))
		if len(language.Extensions) > 0 {
			extensions = nil
		}
		for _, extension := range language.Extensions {
			extensions = append(extensions, "."+strings.TrimLeft(extension, "*. "))
		}
		language.Extensions = extensions
		if language.Command == "" {
			return nil, fmt.Errorf(`lsp.%s needs a command, as in command = "gopls"`, language.Name)
		} else if len(extensions) == 0 {
			return nil, fmt.Errorf(`lsp.%s needs the extensions of its files, as in extensions = [".zig"]`, language.Name)
		}
		s.servers = append(s.servers, &server{Language: language, config: s.config, turn: make(chan struct{}, 1)})
	}
	slices.SortFunc(s.servers, func(a, b *server) int { return strings.Compare(a.Name, b.Name) })
	if len(s.servers) > 0 {
		config.Sandbox = config.Sandbox.Stricter(config.hidden)
	}
	return s, nil
}

// Close ends the servers. It is for the end of the session, whose own sandbox it may close.
func (s *Servers) Close() {
	if len(s.servers) > 0 {
		s.config.Sandbox.Close()
	}
}

func (s *Servers) serverFor(path string) *server {
	if i := slices.IndexFunc(s.servers, func(s *server) bool { return s.handles(path) }); i >= 0 {
		return s.servers[i]
	}
	return nil
}

func (c *Config) hidden(abs string) bool { return c.Workspace.Closed(abs) || c.Hidden(abs) }

func (c *Config) leadsToHidden(abs string) bool { return c.hidden(pathpolicy.Resolve(abs)) }

// name is a path as the file tools take it.
func (c *Config) name(abs string) string { return pathpolicy.Shorten(c.Workspace.Dir(), abs) }
