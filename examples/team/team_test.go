package team_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// newProject returns a copy of the example's project.
func newProject(t *testing.T) *blitztest.Project {
	t.Helper()
	p := blitztest.New(t, nil)
	if err := os.CopyFS(p.Dir, os.DirFS("project")); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheCommandUsesTheRuleAndTheSkill(t *testing.T) {
	p := newProject(t)
	script, err := filepath.Abs("replies.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	out := p.Exec("--model", "script/"+script, "--trust-project", "--permission-mode", "accept-edits", "/migrate orders get a discount")
	if result := out.Want(streamio.Success); len(result.Denials) > 0 {
		t.Errorf("calls were denied: %v", result.Denials)
	}
	blitztest.Contains(t, p.Read("db/002_discount.sql"), "discount_cents")
}

func TestEveryFileLoads(t *testing.T) {
	p := newProject(t)
	p.Script(blitztest.Say("Unused."))
	live := p.Drive("--trust-project")
	live.Send(&streamio.Command{Name: "memory"})
	loaded := blitztest.Next[*streamio.CommandResult](live).Text
	blitztest.Contains(t, loaded, ".agents/AGENTS.md", "docs/naming.md", "migrations.md", "style (", "migrate", "release-notes")
	blitztest.Lacks(t, loaded, "Left out")
	live.Finish().WantCode(0)
}
