//go:build unix

package hooks_test

import "testing"

func TestAKeyThatCouldNeverApplyIsRefused(t *testing.T) {
	p := project(t, "", say("Done."))
	for settings, want := range map[string]string{
		on("session_start", "true", `match = "startup|clear"`): `unknown kind "clear"; use one of startup, resume, new, cd, compact`,
		on("config_change", "true", `match = "usr"`):           `did you mean "user"?`,
		on("prompt_submit", "true", `match = "password"`):      "no tool and no kind for match",
		on("post_tool", "true", "fail_closed = true"):          "nothing to block",
	} {
		p.Settings(settings)
		contains(t, p.Run("exec", "Go.").WantCode(2).Stderr, ".env.toml:1: hooks.", want)
	}
	p.Settings(on("notification", "true", `match = "*_waiting, idle"`) + on("subagent_stop", "true", `match = "tester"`) + on("stop", "true", `match = "*"`))
	p.Run("exec", "Go.").WantCode(0)
}
