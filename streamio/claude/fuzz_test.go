package claude

import (
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
)

func FuzzFlags(f *testing.F) {
	f.Add("-p\n--output-format=stream-json\n--verbose\n--allowedTools\nBash(git:*) Read\n--agents\n{\"a\":{\"prompt\":\"b\"}}\n--\nGo.")
	f.Fuzz(func(t *testing.T, args string) {
		if launch, err := ParseFlags(strings.Split(args, "\n")); launch == nil && err == nil {
			t.Error("there is neither a launch nor an error")
		}
	})
}

// Whatever an untrusted project writes, it gains nothing by it.
func FuzzUntrustedSettings(f *testing.F) {
	f.Add(`{"env":{"A":1},"model":"script/x","hooks":{"Stop":[]},"permissions":{"allow":["Bash"],"deny":["Read"],"defaultMode":"plan"}}`)
	f.Add(`{"enableAllProjectMcpServers":true,"disableAllHooks":true,"Permissions":{"additionalDirectories":["/"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var l Launch
		if l.ReadSettings(Layer{Text: []byte(text), Origin: UntrustedProject}) != nil {
			return
		}
		s := l.Settings
		allows := slices.ContainsFunc(s.Rules, func(rule Rule) bool { return rule.Outcome == "allow" })
		lists := len(s.Env) + len(s.CommandEnv) + len(s.AddDirs) + len(s.Hooks) + len(s.Servers)
		if allows || lists > 0 || s.AllServers || s.NoHooks || s.Model+s.FallbackModel+s.Agent+s.Effort != "" || s.Mode != "" && s.Mode != "plan" {
			t.Errorf("it gains by %+v", s)
		}
	})
}

func FuzzASessionsFileHasAChainThatEnds(f *testing.F) {
	f.Add(`{"type":"user","uuid":"a","parentUuid":"a","blitz":{"entry":3}}` + "\n" + `{"type":"blitz-branch","parentUuid":"a"}` + "\n{")
	f.Fuzz(func(t *testing.T, file string) {
		if chain := parseHistory([]byte(file)).chain(); len(chain) > strings.Count(file, "\n")+1 {
			t.Errorf("the chain has %d messages", len(chain))
		}
	})
}

// Settings that change in a session run only the commands that set them, and open no closed mode.
func FuzzLivePermissions(f *testing.F) {
	f.Add(`{"allow": ["Write"], "deny": ["Bash(rm *)"], "defaultMode": "bypass Permissions"}`)
	f.Add(`{"ask": null, "defaultMode": "manual"}`)
	f.Fuzz(func(t *testing.T, written string) {
		c := &Conn{launch: &Launch{Settings: Settings{ClosedModes: []string{"bypass"}}}}
		steps, _ := c.permissionSteps([]byte(written))
		for _, s := range steps {
			rules, setsRules := strings.CutPrefix(s.args, "set ")
			if s.name == "permissions" && setsRules && json.Valid([]byte(rules)) {
				continue
			}
			if s.name != "mode" || strings.HasPrefix(strings.ToLower(strings.TrimSpace(s.args)), "bypass") {
				t.Errorf("it runs %+v", s)
			}
		}
	})
}
