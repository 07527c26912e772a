package adk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

const secret = "correct-horse-battery-staple"

// A fixture is a run with a scripted model, and what it wrote.
type fixture struct {
	t *testing.T
	runner.Config
	results []*streamio.ToolResult
	usages  []*streamio.Usage
}

func newFixture(t *testing.T, replies ...string) *fixture {
	config, remove := scratch(strings.Join(replies, "\n"))
	t.Cleanup(remove)
	config.Secrets = []string{secret}
	return &fixture{t: t, Config: config}
}

func (f *fixture) plug(config plugin.Config) {
	config.Name = "probe"
	f.ADKPlugins = append(f.ADKPlugins, must(plugin.New(config)))
}

func (f *fixture) run(want streamio.Status) *streamio.Result {
	f.t.Helper()
	result := runner.Exec(f.t.Context(), f.Config, &streamio.User{Text: "Do it."}, streamio.SinkFunc(func(event streamio.Event) error {
		switch event := event.(type) {
		case *streamio.ToolResult:
			f.results = append(f.results, event)
		case *streamio.Usage:
			f.usages = append(f.usages, event)
		}
		return nil
	}))
	if result.Status != want {
		f.t.Fatalf("the turn ended as %s (%s), want %s", result.Status, result.Error, want)
	}
	return result
}

func (f *fixture) exists(name string) bool {
	_, err := os.Stat(filepath.Join(f.Dir, name))
	return err == nil
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) || strings.Contains(text, secret) {
		t.Errorf("want %q, and no secret, in %q", want, text)
	}
}

func call(name, args string) string { return `{"calls":[{"name":"` + name + `","args":` + args + `}]}` }

// done is an answer, twice: one that follows a denial is asked for again.
const done = `{"text":"Done."}` + "\n" + `{"text":"Done."}`

func callResponse(name string, args map[string]any) *adkmodel.LLMResponse {
	return &adkmodel.LLMResponse{Content: genai.NewContentFromFunctionCall(name, args, genai.RoleModel)}
}
