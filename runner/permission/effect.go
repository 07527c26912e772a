// Package permission decides whether a call may run, from its described
// [Effect], the rules and the mode. The only program that it runs is git, to
// learn which files a command would show.
package permission

// An Effect describes what a call would do. Rules, hooks and approvals read
// only this, so a new tool needs no policy code.
type Effect struct {
	// Tool is the tool's name. The gate fills it in.
	Tool string
	// Reads, Writes and Deletes are absolute paths with their links resolved.
	// A search reads the folder that it starts from.
	Reads, Writes, Deletes []string
	// Command is shell text.
	Command string
	// Dir is the folder that Command starts in, absolute and with its links
	// resolved, or "" for the workspace.
	Dir string
	// Host is a web host that the call contacts.
	Host string
	// Submits says that the call may change what Host holds, as a click can.
	Submits bool
	// InOrder says that the call changes nothing that needs a permission, and
	// yet later calls depend on it, as on the page that a browser shows.
	InOrder bool
	// Search is the provider of a web search.
	Search string
	// MCP is "server:tool".
	MCP string
	// Skill and Agent name what the call activates or starts.
	Skill, Agent string
	// Unknown marks a call that may change things in ways that are not
	// described here, such as a tool of another program.
	Unknown bool
}
