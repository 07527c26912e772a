package workers_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAWorkerIsOnFlexUnlessItSaysOtherwise(t *testing.T) {
	s := newSite(t, "")
	server := modeltest.New(t, modeltest.Gemini, modeltest.Say("Done."), modeltest.Say("Done."))
	s.Env = append(s.Env, server.Env()...)
	s.Setenv("BLITZ_MODEL", server.Model())
	for i, key := range []string{"", "service_tier: standard"} {
		s.define("schedule: @every 24h\n" + key)
		s.run(streamio.Success, 0)
		if flex := server.Requests()[i].Flex; flex != (key == "") {
			t.Errorf("with %q, flex is %t", key, flex)
		}
	}
}
