package foreign

import (
	"testing"

	"github.com/goccy/go-json"
)

// A guard in Claude Code's settings runs, or the settings are refused.
func FuzzAGuardIsNeverLost(f *testing.F) {
	f.Add("Bash|Edit", `{"type": "command", "command": "exit 2", "if": "Bash(rm *)", "timeout": 5}`)
	f.Add("(?!Read)", `{"type": "agent", "prompt": "Is it safe?"}`)
	f.Add("", `{"type": "http", "url": "https://host.test", "async": true}`)
	f.Fuzz(func(t *testing.T, matcher, handler string) {
		group := map[string]any{"matcher": matcher, "hooks": []json.RawMessage{[]byte(handler)}}
		text, err := json.Marshal(map[string]any{"PreToolUse": []any{group}})
		if err != nil || !json.Valid([]byte(handler)) {
			return
		}
		if found, err := ReadHooks("settings.json", text); err == nil && len(found.Hooks) == 0 {
			t.Errorf("the guard of %s is lost: %v", text, found.LeftOut)
		}
	})
}
