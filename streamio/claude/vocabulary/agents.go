package vocabulary

// Agents returns Blitz's built-in agents, by Claude Code's names for them in lower case.
func Agents() map[string]string {
	return map[string]string{"general-purpose": "coder", "explore": "explorer", "plan": "planner"}
}
