package limits_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestOldAuditFilesAreRemovedAndNothingElse(t *testing.T) {
	for settings, keeps := range map[string]bool{"": false, "audit.max_age_days = 999999": true} {
		p := bt.New(t, nil)
		p.Settings(settings)
		p.Script(bt.Call("list_files", bt.Args{}), bt.Say("Done."))
		days := map[string]int{"2001-01-01.jsonl": 91, "2001-01-03.jsonl": 89, "archive.tar": 91}
		for name, age := range days {
			then := time.Now().AddDate(0, 0, -age)
			if err := os.Chtimes(p.Write(filepath.Join(p.BlitzHome, "audit", name), "{}\n"), then, then); err != nil {
				t.Fatal(err)
			}
		}
		p.Exec("List.").Want(streamio.Success)
		for name := range days {
			if want := keeps || name != "2001-01-01.jsonl"; p.Exists(filepath.Join(p.BlitzHome, "audit", name)) != want {
				t.Errorf("with %q, that %s stays should be %v", settings, name, want)
			}
		}
	}
}
