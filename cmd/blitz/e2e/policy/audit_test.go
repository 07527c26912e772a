package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/streamio"
)

// auditLog returns every day's file, since a test may run over midnight.
func auditLog(t *testing.T, p *bt.Project) (text string) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(p.BlitzHome, "audit", "*"))
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not its owner's alone (%v)", name, err)
		}
		text += p.Read(name)
	}
	return text
}

func decisions(t *testing.T, p *bt.Project) string {
	t.Helper()
	var all []string
	for line := range strings.Lines(auditLog(t, p)) {
		var entry audit.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if entry.Decision != "" {
			all = append(all, entry.Decision)
		}
	}
	return strings.Join(all, " ")
}

func TestTheAuditLogHasEachDecisionAndNoSecret(t *testing.T) {
	const key = "canary-from-the-settings-0123456789"
	p := project(t, nil)
	p.Settings("llm.openai.api_key = '" + key + "'")
	p.Script(bt.Shell("echo "+key+"; exit 3"), bt.Shell("rm -r src"), bt.Say("Done."))
	result := p.Exec("--permission-mode", "bypass", "--deny", "shell(rm *)", "--no-session-persistence", "Do it.").Want(streamio.Success)
	if got := decisions(t, p); got != "bypass deny" {
		t.Errorf("the decisions are %s", got)
	}
	bt.Contains(t, auditLog(t, p), result.SessionID, `"exit_code":3`, "rm -r src", "deny rule shell(rm *)")
	bt.Lacks(t, auditLog(t, p), key)
}

func TestOnlyTheUserCanTurnTheAuditLogOff(t *testing.T) {
	p := project(t, bt.Files{".blitz/settings.toml": "audit.enabled = false"})
	p.Script(bt.Shell("ls"), bt.Say("Done."))
	p.Exec("--trust-project", "Do it.").Want(streamio.Success)
	p.Settings("audit.enabled = false")
	p.Exec("Do it.").Want(streamio.Success)
	if got := decisions(t, p); got != "allow" {
		t.Errorf("the decisions of both runs are %q", got)
	}
}
