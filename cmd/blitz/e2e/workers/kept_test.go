package workers_test

import (
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestARunKeepsTheIgnoredFilesOfTheAgentAndNotThoseOfSetup(t *testing.T) {
	s := newSite(t, "worktree: true\npermission_mode: accept-edits\npermissions: shell(*)\nsetup: mkdir out; touch out/tool", bt.Shell("echo findings > out/report.md"))
	s.Write(".gitignore", "out/\n")
	s.Commit()
	run := s.run(streamio.Success, 0)
	bt.Equal(t, "left_out", run.LeftOut, []string{"out/report.md"})
	bt.Equal(t, "the report", s.Read(filepath.Join(run.Kept, "out/report.md")), "findings\n")
}
