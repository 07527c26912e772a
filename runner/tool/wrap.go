package tool

// Wrap returns copies of tools whose calls are planned by plan, which gets the original tool.
func Wrap(tools []Tool, plan func(inner Tool, args []byte) (*Action, error)) []Tool {
	wrapped := make([]Tool, len(tools))
	for i, inner := range tools {
		wrapped[i] = inner
		wrapped[i].Plan = func(args []byte) (*Action, error) { return plan(inner, args) }
	}
	return wrapped
}
