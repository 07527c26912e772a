//go:build interop

package dialects_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// obedient makes the call of a prompt "CALL NAME ARGS" and then repeats its result.
// To any other prompt it answers with all that the user has said and attached.
func obedient(r *modeltest.Request) modeltest.Reply {
	last := r.Items[len(r.Items)-1]
	if last.Kind == modeltest.KindResult {
		return modeltest.Say("Got: " + last.Text)
	}
	if call, isCall := strings.CutPrefix(r.Newest(), "CALL "); isCall {
		name, args, _ := strings.Cut(call, " ")
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: args}}}
	}
	reply := modeltest.Reply{Reasoning: "Let me think.", Text: r.Model + " " + r.Effort, DeltaBytes: 5}
	for _, item := range r.Items {
		if item.Kind == modeltest.KindText && !item.FromModel {
			reply.Text += " | " + item.Text
		} else if item.Kind == modeltest.KindPDF {
			reply.Text += " | a PDF"
		}
	}
	return reply
}

// claudeLink returns the path of a blitz-claude.
func claudeLink(t *testing.T) string {
	t.Helper()
	link := filepath.Join(t.TempDir(), "blitz-claude")
	if err := os.Symlink(bt.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	return link
}

// runWithSDK runs a file of testdata, which gets the path of blitz-claude in CLI_PATH.
func runWithSDK(t *testing.T, model func(*modeltest.Request) modeltest.Reply, file string, env []string, interpreter ...string) {
	t.Helper()
	p := bt.New(t, nil)
	s := modeltest.Serve(t, modeltest.Anthropic, model)
	cases, _ := filepath.Abs(filepath.Join("testdata", file))
	env = append(append(p.Env.With("CLI_PATH", claudeLink(t)).With("BLITZ_MODEL", s.Model()), s.Env()...), env...)
	program(t, p.Dir, env, append(interpreter, cases)...)
}

// typeScriptSDK returns a folder in which the Agent SDK is installed.
func typeScriptSDK(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	// The optional dependencies are Claude Code itself.
	program(t, dir, nil, "npm", "install", "--silent", "--ignore-scripts", "--omit=optional", "--prefix", dir, "@anthropic-ai/claude-agent-sdk@0.3.358")
	return dir
}

func TestInteropTheTypeScriptSDKHasItsSessionsAndControls(t *testing.T) {
	t.Parallel()
	runWithSDK(t, obedient, "sdk_sessions.mjs", []string{"SDK_DIR=" + typeScriptSDK(t)}, "node", "--test-reporter=dot")
}

func TestInteropThePythonSDKHasItsSessionsAndControls(t *testing.T) {
	t.Parallel()
	runWithSDK(t, obedient, "sdk_sessions.py", nil, pythonWithSDK(t), "-B")
}
