package config

import (
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
	"github.com/blitz-runner/blitz/streamio"
)

func serversKey() []string { return []string{"mcp", "servers"} }

func disabledKey() []string { return []string{"mcp", "disabled"} }

// writtenList returns a list below [mcp], in whose place one item may stand.
func writtenList(d *tomldoc.Document, key []string) []any {
	table, _ := d.Tree[key[0]].(map[string]any)
	if items, isList := table[key[1]].([]any); isList || table[key[1]] == nil {
		return items
	}
	return []any{table[key[1]]}
}

func serverIndex(d *tomldoc.Document, name string) int {
	return slices.IndexFunc(writtenList(d, serversKey()), func(item any) bool {
		table, _ := item.(map[string]any)
		return table["name"] == name
	})
}

// AddMCPServer writes a server into a scope's file.
func AddMCPServer(options Options, scope Scope, server MCPServer) error {
	if err := server.Check(); err != nil {
		return &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	var taken bool
	err := options.edit(scope, func(d *tomldoc.Document) []byte {
		if taken = serverIndex(d, server.Name) >= 0; taken {
			return nil
		}
		return d.AddTable(serversKey(), server)
	})
	if taken {
		return streamio.Fail(streamio.UsageError, "the %s settings already have a server named %q; remove it first, or choose another name", scope, server.Name)
	}
	return err
}

// RemoveMCPServer takes a server out of the first file that has it: the user's,
// the local one, the project's. The scope is empty if none has.
func RemoveMCPServer(options Options, name string) (Scope, error) {
	for _, scope := range []Scope{User, Local, Project} {
		var found, removed bool
		err := options.edit(scope, func(d *tomldoc.Document) (text []byte) {
			if i := serverIndex(d, name); i >= 0 {
				text = d.RemoveTable(serversKey(), i)
				found = true
				removed = text != nil
			}
			return text
		})
		if found && !removed {
			err = fmt.Errorf("the %s settings do not have %q under a [[mcp.servers]] line; remove it in an editor", scope, name)
		}
		if err != nil || found {
			return scope, err
		}
	}
	return "", nil
}

// DisableMCPServer puts a name on the user's list of servers that are not
// started, or takes it off.
func DisableMCPServer(options Options, name string, disabled bool) error {
	return options.edit(User, func(d *tomldoc.Document) []byte {
		switch i := slices.Index(writtenList(d, disabledKey()), any(name)); {
		case disabled && i < 0:
			return d.AddItem(disabledKey(), name)
		case !disabled && i >= 0:
			return d.ReplaceItem(disabledKey(), i, "")
		}
		return nil
	})
}
