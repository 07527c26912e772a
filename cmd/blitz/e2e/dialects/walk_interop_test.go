//go:build interop

package dialects_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// candid does as the latest prompt says: CALL NAME ARGS, SAY TEXT, ENDLESS, FAIL or
// NO OPUS. It repeats a call's result, and answers any other prompt with what it was sent.
func candid(r *modeltest.Request) modeltest.Reply {
	var said, notes, tools []string
	result := ""
	for _, item := range r.Items {
		switch {
		case item.Kind == modeltest.KindResult:
			result = "Got: " + item.Text
		case item.FromModel || item.Kind != modeltest.KindText:
		case strings.HasPrefix(strings.TrimSpace(item.Text), "<blitz>"):
			notes = append(notes, item.Text)
		default:
			said = append(said, item.Text)
			result = ""
		}
	}
	order, rest, _ := strings.Cut(said[len(said)-1], " ")
	switch {
	case result != "":
		return modeltest.Say(result)
	case order == "CALL":
		name, args, _ := strings.Cut(rest, " ")
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: args}}}
	case order == "SAY":
		return modeltest.Say(rest)
	case order == "ENDLESS":
		return modeltest.Reply{Endless: true, DeltaBytes: 1000}
	case order == "FAIL":
		return modeltest.Reply{Status: http.StatusBadRequest}
	case order == "NO" && strings.Contains(r.Model, "opus"):
		return modeltest.Reply{Status: http.StatusServiceUnavailable, RetryAfter: "0"}
	}
	for _, tool := range r.Tools {
		tools = append(tools, tool.Name)
	}
	seen, _ := json.Marshal(object{"model": r.Model, "effort": r.Effort, "system": r.System, "tools": tools, "said": strings.Join(said, "\n"), "notes": notes})
	return modeltest.Say(string(seen))
}

// walk runs a file that tries each option and method of an SDK, and holds the outcomes against the docs.
func walk(t *testing.T, file string, env []string, interpreter ...string) {
	t.Helper()
	written := filepath.Join(t.TempDir(), "outcomes.json")
	runWithSDK(t, candid, file, append(env, "OUTCOMES="+written), interpreter...)
	var outcomes map[string]string
	text, _ := os.ReadFile(written)
	if err := json.Unmarshal(text, &outcomes); err != nil {
		t.Fatal(err)
	}
	listed := listedOutcomes(t)
	for name, outcome := range outcomes {
		if got := listed[foldName(name)]; got != outcome {
			t.Errorf("%s: its outcome is %q, and docs/claude-code.md says %q", name, outcome, got)
		}
	}
}

// listedOutcomes reads the rows of the docs' table that begin with an outcome.
func listedOutcomes(t *testing.T) map[string]string {
	page, err := os.ReadFile(filepath.Join(bt.Root(t), "docs", "claude-code.md"))
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| (Works|Ignored|Refused)\b.*`).FindAllStringSubmatch(string(page), -1) {
		for _, name := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row[0], -1) {
			listed[foldName(name[1])] = strings.ToLower(row[1])
		}
	}
	return listed
}

// foldName makes one name of maxTurns and max_turns.
func foldName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func TestInteropEachOptionAndMethodOfTheTypeScriptSDKWorksOrIsNamed(t *testing.T) {
	t.Parallel()
	walk(t, "sdk_walk.mjs", []string{"SDK_DIR=" + typeScriptSDK(t)}, "node", "--test-reporter=spec")
}

func TestInteropEachOptionAndMethodOfThePythonSDKWorksOrIsNamed(t *testing.T) {
	t.Parallel()
	walk(t, "sdk_walk.py", nil, pythonWithSDK(t), "-B")
}
