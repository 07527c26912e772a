package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/permission"
)

// ClaudeFiles are a project's settings for Claude Code, the personal ones last.
func ClaudeFiles() []string { return []string{".claude/settings.json", ".claude/settings.local.json"} }

// ClaudeFiles are those of the project's settings for Claude Code that apply.
func (l *Loaded) ClaudeFiles() []string {
	if l.options.NoClaudeLocal {
		return ClaudeFiles()[:1]
	}
	return ClaudeFiles()
}

// readClaude takes the rules, closed paths and modes, and disabled servers from Claude Code's settings.
func (l *Loaded) readClaude(project fs.FS) error {
	l.ClosedModes = map[permission.Mode]string{}
	for _, name := range l.ClaudeFiles() {
		text, err := readFile(project, name, maxFileBytes)
		if err != nil {
			return unreadable(name, err)
		}
		text = bytes.TrimPrefix(text, []byte("\uFEFF"))
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		var settings struct {
			Permissions struct {
				Deny []string `json:"deny"`
				Ask  []string `json:"ask"`

				DisableBypass string `json:"disableBypassPermissionsMode"`
				DisableAuto   string `json:"disableAutoMode"`
			} `json:"permissions"`
			Sandbox struct {
				Filesystem struct {
					DenyRead  []string `json:"denyRead"`
					DenyWrite []any    `json:"denyWrite"`
				} `json:"filesystem"`
			} `json:"sandbox"`
			DisabledServers []string `json:"disabledMcpjsonServers"`
			DisableAuto     string   `json:"disableAutoMode"`
		}
		if err := json.Unmarshal(text, &settings); err != nil {
			return claudeError(name, text, err)
		}
		add := func(outcome permission.Outcome, rules []string) {
			rest := text
			line := 1
			for _, rule := range rules {
				// The decoder keeps no positions. A rule that is escaped in
				// another way gets the line of the one before it.
				if at := bytes.Index(rest, []byte(strconv.Quote(rule))); at >= 0 {
					line += bytes.Count(rest[:at], []byte("\n"))
					rest = rest[at:]
				}
				l.Rules = append(l.Rules, permission.Entry{Outcome: outcome, Text: rule, Source: fmt.Sprintf("%s:%d", name, line), Foreign: true})
			}
		}
		add(permission.Deny, settings.Permissions.Deny)
		add(permission.Ask, settings.Permissions.Ask)
		for _, path := range settings.Sandbox.Filesystem.DenyRead {
			l.Sandbox.BlockedPaths = append(l.Sandbox.BlockedPaths, ClaudePath(path))
		}
		if len(settings.Sandbox.Filesystem.DenyWrite) > 0 {
			l.ignore(name, "sandbox.filesystem.denyWrite is for Claude Code's sandbox, and is not applied", "use a deny rule, such as write(docs/**)")
		}
		if settings.Permissions.DisableBypass != "" {
			l.ClosedModes[permission.Bypass] = name
		}
		if settings.DisableAuto != "" || settings.Permissions.DisableAuto != "" {
			l.ClosedModes[permission.Auto] = name
		}
		l.DisabledProjectServers = append(l.DisabledProjectServers, settings.DisabledServers...)
	}
	return nil
}

// ClaudePath returns the pattern for a path of sandbox.filesystem. A relative one
// stays relative, so that it holds in a worktree too.
func ClaudePath(written string) string {
	if filepath.IsAbs(written) || strings.HasPrefix(written, "~") || strings.TrimSpace(written) == "" {
		return written
	}
	return "./" + strings.TrimPrefix(written, "./")
}

func claudeError(name string, text []byte, err error) error {
	offset := int64(0)
	problem := "this is not JSON, which has no comments and no comma after a last item"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	}
	if json.Valid(text) {
		problem = "permissions.deny, permissions.ask, sandbox.filesystem's paths and disabledMcpjsonServers must be lists of strings, and a key that disables a mode must be \"disable\""
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = mismatch.Offset
		}
	}
	line := 1 + bytes.Count(text[:min(max(offset, 0), int64(len(text)))], []byte("\n"))
	return fmt.Errorf("%s:%d: %s; mend it, so that its deny rules can apply", name, line, problem)
}
