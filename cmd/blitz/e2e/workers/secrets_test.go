package workers_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAWorkerPublishesNoCredential(t *testing.T) {
	token := fmt.Sprintf("glpat-%x", sha256.Sum256([]byte("made up")))
	s := newSite(t, "", bt.Call("write_file", bt.Args{"path": "b.txt", "content": token}))
	s.Dir = t.TempDir()
	forge := forgetest.New(t, forgetest.GitHub, bt.Files{file: "---\ndescription: Refresh b\npublish: true\npermission_mode: accept-edits\n---\nRefresh."})
	s.Git("clone", "--quiet", "file://"+forge.Path(), ".")
	s.Git("remote", "set-url", "origin", forge.URL+"/"+forgetest.Repository+".git")
	s.Setenv("GITHUB_SERVER_URL", forge.URL)
	s.Setenv("GITHUB_TOKEN", forgetest.Token)
	s.Setenv("TMPDIR", t.TempDir())
	bt.Contains(t, s.run(streamio.Blocked, 4).Reason, "GitLab token, in b.txt")
	bt.Equal(t, "branches", forge.Git("branch", "--format=%(refname:short)"), "main")
}
