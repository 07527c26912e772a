//go:build unix

package golden_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheFirstRequestOfEachWireFormat(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		wantGolden(t, "request-"+string(api)+".json", firstRequest(t, api, "Say hello.", "-"))
	})
}

// A driver can answer, so its run has more tools.
func TestTheFirstRequestOfADrivenRun(t *testing.T) {
	t.Parallel()
	input := blitztest.Encode(t, &streamio.User{Text: "Say hello."})
	wantGolden(t, "request-driven.json", firstRequest(t, modeltest.Anthropic, input, "--input-format", "stream-json"))
}

var date = regexp.MustCompile(`, \d{4}-\d\d-\d\d\)`)

// firstRequest returns the body that a run in a small project sends, indented, and
// with placeholders for what differs from run to run. The project is no repository,
// because a run on a busy machine leaves out a git status that is slow to come.
func firstRequest(t *testing.T, api modeltest.API, stdin string, flags ...string) string {
	p := blitztest.New(t, blitztest.Files{"AGENTS.md": "Run make test.\n", "src/main.go": "package main\n"})
	server := modeltest.New(t, api, modeltest.Say("Hello."))
	p.Env = append(p.Env, server.Env()...)
	args := append([]string{"exec", "--output-format", "stream-json", "--model", server.Model()}, flags...)
	result := p.Pipe(stdin, args...).Want(streamio.Success)

	var body bytes.Buffer
	if err := json.Indent(&body, server.Requests()[0].Body, "", "  "); err != nil {
		t.Fatal(err)
	}
	placeholders := strings.NewReplacer(p.Dir, "WORKSPACE", result.SessionID, "SESSION", "("+runtime.GOOS+",", "(OS,")
	return date.ReplaceAllString(placeholders.Replace(strings.TrimSpace(body.String())), ", DATE)") + "\n"
}
