package permission

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Example returns the effect of a call that a person describes, to see what the
// policy makes of it: a command, or a kind of rule and what it acts on.
func (p *Policy) Example(words []string) (Effect, error) {
	if len(words) == 1 {
		words = []string{string(shellKind), words[0]}
	}
	if len(words) == 2 && words[1] != "" {
		what := words[1]
		path := words[1]
		if !filepath.IsAbs(path) {
			path = p.config.Roots[0] + "/" + path
		}
		paths := []string{pathpolicy.Resolve(path)}
		switch k, _ := meaning(words[0]); k {
		case shellKind:
			return Effect{Tool: "run_shell_command", Command: what}, nil
		case readKind, writeKind, deleteKind:
			if !p.inRoots(paths[0]) {
				return Effect{}, errors.New("that path is outside the workspace, where file tools go only with --add-dir")
			}
			return map[kind]Effect{
				readKind:   {Tool: "read_file", Reads: paths},
				writeKind:  {Tool: "write_file", Writes: paths},
				deleteKind: {Tool: "delete_file", Deletes: paths},
			}[k], nil
		case webKind:
			return Effect{Host: what}, nil
		case mcpKind:
			return Effect{Tool: "mcp__" + strings.Replace(what, ":", "__", 1), MCP: what, Unknown: true}, nil
		}
	}
	return Effect{}, errors.New("give a command in quotes, as in 'git push'; or read, write or delete and a path; web and a host; or mcp and SERVER:TOOL")
}
