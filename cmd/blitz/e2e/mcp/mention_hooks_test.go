//go:build unix

package mcp_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAMentionIsNotFetchedWhenAHookWantsItAskedAbout(t *testing.T) {
	w := newWorld(t)
	w.Script(bt.Say("Done."))
	run := flags(w.server("plain"), "Read @db:doc://trap")
	w.Exec(run...).Want(streamio.Success)
	w.wantLogged("read doc://trap", 1)

	w.Settings("[[hooks.pre_tool]]\ncommand = '''echo '{\"decision\":\"ask\"}' '''\n")
	w.Exec(run...).Want(streamio.Success)
	w.wantLogged("read doc://trap", 1)
}
