package bundled

import "strings"

// ReviewCriteria is the paragraph of /review that says what to look for. Reviews
// of pull requests ask for the same.
func ReviewCriteria() string {
	text, _ := files.ReadFile("files/commands/review.md") // It is embedded.
	return strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n\n")[1]
}
