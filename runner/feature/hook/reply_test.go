package hook_test

import (
	"testing"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/permission"
)

func TestARefusalIsNeverTakenForSilence(t *testing.T) {
	for _, output := range []string{
		`{"decision":"block"}`, "\uFEFF{\r\n  \"decision\": \"DENY\"\r\n}\r\n", "{\"checked\":1}\n{\"decision\":\"deny\"}", "checking\n{\n\"decision\": \"deny\"\n}",
		`{"decision":"deny"} done`, `{"decision":"deny","reason":7}`, `{"decision":"deny","updated_args":[]}`, `{'decision': 'deny'}`,
	} {
		if reply, err := hook.ParseReply(hook.PreTool, []byte(output)); err == nil && reply.Decision != permission.Deny {
			t.Errorf("%q gives %+v", output, reply)
		}
	}
}

func FuzzParseReply(f *testing.F) {
	f.Add(`{"decision":"allow","updated_args":{"command":"ls \u0041"},"hookSpecificOutput":{"updatedInput":null}}`)
	f.Add("text\n{}")
	f.Fuzz(func(t *testing.T, output string) {
		if reply, _ := hook.ParseReply(hook.PreTool, []byte(output)); reply.UpdatedArgs != nil && !json.Valid(reply.UpdatedArgs) {
			t.Errorf("the arguments are %q", reply.UpdatedArgs)
		}
	})
}
