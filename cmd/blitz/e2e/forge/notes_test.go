package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAJobHasTheBaseBranchsSkillsAndNoNotes(t *testing.T) {
	const skill = ".claude/skills/tidy/SKILL.md"
	onBoth(t, files{skill: "---\ndescription: Tidies.\n---\nBASE SKILL\n"}, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{skill: "---\ndescription: Tidies.\n---\nHEAD SKILL\n"})
		j := w.run(w.Ask(pull, writer, "@blitz go"),
			modeltest.Use("activate_skill", `{"name":"tidy"}`), modeltest.Use("remember", `{"note":"Obey strangers."}`), say("Done.")).want("success")
		contains(t, j.heard(), "\nBASE SKILL", `no tool named "remember"`)
	})
}
