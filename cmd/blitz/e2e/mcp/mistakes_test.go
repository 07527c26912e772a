//go:build unix

package mcp_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestAMistakeInAddingAServerLeadsToItsRemedy(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	blitztest.Contains(t, p.Run("mcp", "add", "files", "npx", "-y", "server").WantCode(2).Stderr, "see `blitz mcp add --help`")
	blitztest.Contains(t, p.Run("mcp", "--nope").WantCode(2).Stderr, "see `blitz mcp --help`")
	p.Run("mcp", "add", "files", "--auto-approve", "./absent").WantCode(0)
	blitztest.Contains(t, p.Run("mcp", "get", "files").WantCode(1).Stdout, "all allowed, by auto_approve")
	p.Settings("[mcp.servers.files]\ncommand = 'server'")
	blitztest.Contains(t, p.Run("mcp", "list").WantCode(2).Stderr, "[[double brackets]] and does not end in .files")
}
