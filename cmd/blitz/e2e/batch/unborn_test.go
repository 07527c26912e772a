package batch_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestARepositoryWithNoCommitGetsARemedyThatABatchHas(t *testing.T) {
	p, _ := project(t, numbered(1), echo)
	p.Git("init", "--quiet")
	out := p.Run(batch("--permission-mode", "accept-edits")...)
	bt.Contains(t, out.Stdout, "commit first")
	bt.Lacks(t, out.Stdout+out.Stderr, "--ref")
}
