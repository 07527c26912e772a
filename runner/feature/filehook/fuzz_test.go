package filehook

import (
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A file that is not trusted does not load with a hook that could refuse something.
func FuzzUntrustedFrontmatter(f *testing.F) {
	f.Add("hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks: [{type: command, command: exit 2}]")
	f.Add("hooks: {PostToolUse: [{hooks: [{command: make}]}], SessionEnd: &a [], Stop: *a}")
	f.Add("hooks: {PostToolUse: [{hooks: [{command: make}]}]}")
	f.Fuzz(func(t *testing.T, front string) {
		file, err := markdown.Parse("SKILL.md", "---\n"+front+"\n---\nWork.")
		if err != nil {
			return
		}
		file.Source = &markdown.Source{}
		if Vet(file) != nil {
			return
		}
		declared, _ := Read(file)
		if slices.ContainsFunc(declared.Hooks, func(h hook.Hook) bool { return h.Event.Decides() }) {
			t.Errorf("it loads without its hooks %+v", declared.Hooks)
		}
	})
}
