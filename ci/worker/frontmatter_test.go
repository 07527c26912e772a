package worker

import (
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A worker that is accepted has caps that cap, and publishes only from a worktree.
func FuzzFrontmatter(f *testing.F) {
	f.Add("schedule: '@daily'\nlimits: {max_cost_usd: 1, timeout: 20m, max_turns: 3}\ndaily_cost_usd: 2\npublish: {branch: b}\npermissions:\n  deny: [shell]")
	f.Add("json_schema: {type: object, required: &a [b], enum: *a}\nallow_hosts: a.test:443\nverify: [ -e a ]\npermissions: read, write\npublish: true")
	f.Add("json_schema: s.json\ntimezone: Europe/Oslo\nlimits:\n  Max-Turns: 0x10")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := markdown.Parse("WORKER.md", "---\n"+text+"\n---\nWork.")
		if err != nil {
			return
		}
		file.Source = &markdown.Source{FS: fstest.MapFS{"w/s.json": {Data: []byte("{}")}}}
		file.Path = "w/WORKER.md"
		var m Frontmatter
		if err := m.read(file); err != nil {
			if !strings.HasPrefix(err.Error(), "WORKER.md:") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		for _, limit := range []float64{m.DailyCostUSD, m.Run.MaxCostUSD, float64(m.Run.MaxTurns), float64(m.Run.Timeout)} {
			if limit < 0 || math.IsNaN(limit) || math.IsInf(limit, 0) {
				t.Errorf("the limit %v was accepted", limit)
			}
		}
		if m.Publish.On && !m.Worktree || checkHosts(m.Run.AllowHosts) != nil {
			t.Errorf("%+v was accepted", m)
		}
	})
}
