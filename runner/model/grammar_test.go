package model_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestASchemaThatTheServerCannotCompileIsSimplifiedNoMoreThanItMustBe(t *testing.T) {
	const (
		ordered = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`
		hard    = `{"type":"object","properties":{"pattern":{"type":"array","items":{"type":"string","maxLength":9000,"pattern":"a+"}},"n":{"anyOf":[{"type":"integer"}]}}}`
	)
	fake.Each(t, func(t *testing.T, api fake.API) {
		for _, test := range []struct{ refused, words, want string }{
			{`"a+"`, "JSON schema conversion failed: Pattern must start with '^' and end with '$'", `"n":{"anyOf":[{"type":"integer"}]}`},
			{"maxLength", "Failed to initialize samplers: failed to parse grammar", `"pattern":{"items":{"type":"string"},"type":"array"}`},
			{"anyOf", "Invalid schema for function 'put'", `"n":{}`},
		} {
			server := fake.Serve(t, api, func(req *fake.Request) fake.Reply {
				if strings.Contains(string(req.Body), test.refused) {
					return fake.Reply{Status: 400, Error: test.words}
				}
				return fake.Say("Hello.")
			})
			c := converse(t, server)
			c.Tools = []model.ToolSpec{{Name: "get", Schema: []byte(ordered)}, {Name: "put", Schema: []byte(hard)}}
			c.step()
			asked := len(server.Requests())
			c.step()
			equal(t, "requests of the next step", len(server.Requests())-asked, 1)
			equal(t, "the other tool", string(last(server).Tools[0].Schema), ordered)
			equal(t, "has "+test.want, strings.Contains(string(last(server).Tools[1].Schema), test.want), true)
		}
	})
}
