//go:build unix

package hooks_test

import (
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestEachChangeOfTheSettingsIsToldOnceAndAppliesToNoRunningSession(t *testing.T) {
	p := project(t, recording("config_change"), say("One."), shell("touch b.txt"), say("Two.").After("Denied"))
	live := p.Drive("--permission-mode", "dont-ask", "--trust-project")
	live.Send(&streamio.User{Text: "One."})
	blitztest.Next[*streamio.Result](live)
	local := p.Write(".blitz/settings.local.toml", "[permissions]\nallow = ['shell']\n")
	live.Send(&streamio.User{Text: "Two."}, &streamio.Command{Name: "config", Args: []string{"effort=low --save"}})
	live.Finish().Want(streamio.Success, streamio.Success)
	events, names := recorded(t, p)
	same(t, names, "config_change/local config_change/user")
	same(t, fmt.Sprint(events[0]["message"]), local)
}
