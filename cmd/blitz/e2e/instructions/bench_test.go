package instructions_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// BenchmarkFirstRequest times a start with no hand-written files, and with 200:
// a sixth each of rules, scoped rules, commands, skills, agents and workflows.
func BenchmarkFirstRequest(b *testing.B) {
	for _, count := range []int{0, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p := blitztest.New(b, nil)
			old := time.Now().Add(-time.Hour)
			for i := range count {
				kind := [][2]string{
					{".agents/rules/r%d.md", "Rule %d: keep functions short."},
					{".claude/rules/s%d.md", "---\npaths: [\"src/%d/**/*.go\"]\n---\n"},
					{".claude/commands/c%d.md", "---\ndescription: Command %d\nargument-hint: [pr] [priority]\nallowed-tools: Read, Bash(git *)\n---\n"},
					{".claude/skills/k%d/SKILL.md", "---\nname: k%d\ndescription: Use it when the task is of this kind.\n---\n"},
					{".claude/agents/a%d.md", "---\nname: a%d\ndescription: Use it for work of this kind.\ntools: Read, Grep\nmodel: inherit\n---\n"},
					{".agents/workflows/w%d.flow.yaml", "description: Flow %d\nsteps:\n  - id: test\n    run: make test\n    continue-on-error: true\n" +
						"  - if: steps.test.status == failed\n    tools: Read, Edit\n    prompt: |\n      Fix this: ${{ steps.test.output }}\n  - run: make test\n"},
				}[i%6]
				lines := []int{0, 30, 30, 30, 30, 0}[i%6]
				body := strings.Repeat("A line of advice, of the usual length for such a file.\n", lines)
				if err := os.Chtimes(p.Write(fmt.Sprintf(kind[0], i), fmt.Sprintf(kind[1], i)+body), old, old); err != nil {
					b.Fatal(err)
				}
			}
			var arrived atomic.Pointer[time.Time]
			server := modeltest.Serve(b, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply {
				arrived.Store(new(time.Now()))
				return ok()
			})
			(&world{Project: p}).use(server)
			var waits, cpu []time.Duration
			for b.Loop() {
				cmd := p.Command("exec", "Hi.")
				started := time.Now()
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				waits = append(waits, arrived.Load().Sub(started))
				cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
			}
			for unit, samples := range map[string][]time.Duration{"first-request-ms": waits, "cpu-ms": cpu} {
				slices.Sort(samples)
				b.ReportMetric(samples[len(samples)/2].Seconds()*1000, unit)
			}
			b.ReportMetric(float64(len(server.Requests()[0].Body)), "first-request-bytes")
		})
	}
}
