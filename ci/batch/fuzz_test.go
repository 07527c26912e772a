package batch

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzTask(f *testing.F) {
	f.Add([]byte(`{"id":"../a","prompt":"Go.","verify":["true"],"json_schema":{},"limits":{"timeout":"1m","max_turns":2}}`))
	f.Add([]byte(`{"ID":7,"prompt":"Go.","limits":null}`))
	f.Add([]byte(`{"id":"a","prompt":"Go.","repository":"git@host:a/b.git","dir":"c","publish":{"branch":"d/e","title":"F"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if line = bytes.TrimSpace(line); len(line) == 0 { // The reader passes over such a line.
			return
		}
		task, err := parseTask(line)
		if err != nil {
			return
		}
		if name := patchName(task); !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || len(name) > 255 {
			t.Errorf("the patch of %q is %q", task.ID, name)
		}
	})
}
