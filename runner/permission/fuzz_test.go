package permission_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/permission"
)

// Each rule of a list stands alone, and denies all that it would allow.
func FuzzRules(f *testing.F) {
	for _, list := range []string{"shell(git push:*), Edit(/src/**) read", `Bash(echo \( *)`, "WebFetch(domain:*.A.test.) mcp__a__b", "write(~/{a,b}/[c-d]*) delete(*.go)"} {
		f.Add(list, "git push origin")
		f.Add(list, "src/main.go")
	}
	dir := workspace(f)
	f.Fuzz(func(t *testing.T, list, value string) {
		allowing := policy(t, dir, permission.Default)
		denying := policy(t, dir, permission.Default)
		neither := policy(t, dir, permission.Default)
		if allowing.Add(permission.Entries(allow, "fuzz", list)...) != nil {
			return
		}
		if err := denying.Add(permission.Entries(deny, "fuzz", permission.Split(list)...)...); err != nil {
			t.Fatal(err)
		}
		if value == "" || strings.Contains(value, "\x00") {
			return
		}
		for _, e := range []effect{shell(value), write(dir, value), {Tool: "web_fetch", Host: value}, {Tool: "mcp__a__b", MCP: value, Unknown: true}} {
			if allowing.Decide(e).Outcome == allow && neither.Decide(e).Outcome != allow && denying.Decide(e).Outcome != deny {
				t.Errorf("%q allows %+v, and does not deny it", list, e)
			}
		}
	})
}
