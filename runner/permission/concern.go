package permission

import "strings"

// Concerns reports whether the rule could match some call of a built-in tool
// that runs commands or changes files.
func (r Rule) Concerns(tool string) bool {
	k, _ := meaning(tool)
	return r.tool == tool || r.tool == "" && r.kind == k
}

// MatchesAll reports whether the rule matches every call of such a tool.
func (r Rule) MatchesAll(tool string) bool {
	anyCommand := r.kind == shellKind && strings.HasSuffix(r.Text, "(*)")
	anyPath := r.kind.isPath() && strings.HasSuffix(r.Text, "(**)") && len(r.policy.config.Roots) == 1
	return r.Concerns(tool) && (r.all || anyCommand || anyPath)
}
