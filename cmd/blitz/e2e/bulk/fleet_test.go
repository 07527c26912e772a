package bulk_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/ci/worker"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner"
)

// answerAfter gives a project a model that answers every request in one step.
func answerAfter(b *testing.B, p *bt.Project, delay time.Duration) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Done."},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n")
	}))
	b.Cleanup(server.Close)
	p.Env = append(p.Env, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY=dummy-key", "BLITZ_MODEL=openai/fake")
}

// BenchmarkLargePrompts runs a batch of prompts of about 50 KB.
func BenchmarkLargePrompts(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count, "-tasks"), func(b *testing.B) {
			var tasks strings.Builder
			for i := range count {
				line, _ := json.Marshal(bt.Args{"id": i, "prompt": prose(i, 1000)})
				tasks.Write(append(line, '\n'))
			}
			p := bt.New(b, bt.Files{"tasks.jsonl": tasks.String()})
			answerAfter(b, p, 0)
			for b.Loop() {
				_ = os.Remove(p.Path("results.jsonl"))
				measure(b, p, "batch", "tasks.jsonl", "-j", "8", "-o", "results.jsonl")
				wantCount(b, "successes", strings.Count(p.Read("results.jsonl"), `"status":"success"`), count)
			}
		})
	}
}

// BenchmarkTick has workers of one workspace that are all due, and then none. Each run waits 1 s for its model.
func BenchmarkTick(b *testing.B) {
	for _, count := range []int{100, 1000} {
		p := bt.New(b, nil)
		answerAfter(b, p, time.Second)
		for i := range count {
			p.Write(fmt.Sprintf(".agents/workers/w%d/WORKER.md", i), fmt.Sprintf("---\nschedule: %d 3 1 1 *\ntimezone: Europe/Berlin\n---\n%s", i%60, prose(i, 40)))
			p.Write(fmt.Sprintf(".agents/workers/w%d/notes.txt", i), prose(i, 100))
		}
		library := worker.Load(p.Env, p.Dir)
		scheduler := &worker.Scheduler{Base: runner.Config{Env: p.Env}}
		for _, due := range []int{0, count} {
			b.Run(fmt.Sprintf("%d-workers-%d-due", count, due), func(b *testing.B) {
				for b.Loop() {
					_ = os.RemoveAll(p.BlitzHome + "/worker-state")
					for _, w := range library.Winners() {
						if _, err := scheduler.Enable(w, library.Dir); err != nil {
							b.Fatal(err)
						}
					}
					if due > 0 {
						backdate(p)
					}
					wantCount(b, "successes", strings.Count(measure(b, p, "workers", "tick", "--json").Stdout, `"status":"success"`), due)
				}
			})
		}
	}
}

// backdate makes it as if the last tick were in the year 2025.
func backdate(p *bt.Project) {
	folders, _ := os.ReadDir(p.BlitzHome + "/worker-state")
	for _, folder := range folders {
		path := p.BlitzHome + "/worker-state/" + folder.Name() + "/state.json"
		before, after, _ := strings.Cut(p.Read(path), `"since":"`)
		p.Write(path, before+`"since":"2025`+after[4:])
	}
}
