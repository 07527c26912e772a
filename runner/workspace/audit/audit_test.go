package audit_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

func TestLogsShareAFileWithWholeMaskedBoundedLines(t *testing.T) {
	const token = "tok-5f3a9c1e7b2d4680"
	home := t.TempDir()
	masker := secret.NewMasker(nil, []string{token})
	synctest.Test(t, func(t *testing.T) {
		var group sync.WaitGroup
		for _, args := range []string{"", "{\n\"a\": \"" + token + "\"\n}", `{"half":"` + token, `"` + strings.Repeat(token+"é", 50_000) + `"`} {
			group.Go(func() {
				log := audit.New(home, masker, time.Hour)
				defer log.Close()
				for range 10 {
					if err := log.Write(audit.Entry{Tool: "grep", Args: []byte(args), Detail: args, Decision: "allow"}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
	})
	content, _ := os.ReadFile(filepath.Join(home, "audit", "2000-01-01.jsonl"))
	if lines := strings.Count(string(content), "\n"); lines != 40 {
		t.Errorf("%d lines", lines)
	}
	for line := range strings.Lines(string(content)) {
		var entry audit.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Decision != "allow" || len(line) > 12<<10 || strings.Contains(line, token[:6]) {
			t.Fatalf("%v in %d bytes: %.300s", err, len(line), line)
		}
	}
}

func TestEachDayHasAFileThatOnlyItsOwnerReads(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	synctest.Test(t, func(t *testing.T) {
		log := audit.New(home, nil, time.Hour)
		defer log.Close()
		if _, err := os.Stat(home); err == nil {
			t.Error("the log touched the disk before its first entry")
		}
		log.Write(audit.Entry{})
		time.Sleep(24 * time.Hour)
		log.Write(audit.Entry{})
	})
	for _, name := range []string{"audit", "audit/2000-01-01.jsonl", "audit/2000-01-02.jsonl"} {
		if info, err := os.Stat(filepath.Join(home, name)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	err := audit.New(filepath.Join(home, "audit", "2000-01-01.jsonl"), nil, time.Hour).Write(audit.Entry{})
	if err == nil || !strings.Contains(err.Error(), "BLITZ_HOME") {
		t.Errorf("a home that is a file gave %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	log := audit.New(b.TempDir(), nil, time.Hour)
	defer log.Close()
	for b.Loop() {
		log.Write(audit.Entry{Tool: "run_shell_command", Args: []byte(`{"command":"go test ./..."}`), Decision: "allow", By: "mode"})
	}
}
