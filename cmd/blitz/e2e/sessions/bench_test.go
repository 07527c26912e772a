//go:build unix

package sessions_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func store(b *testing.B, p *blitztest.Project, steps int) string {
	log, err := transcript.NewStore(p.BlitzHome).Create(&transcript.History{}, transcript.Identity{Workspace: p.Dir})
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: model.UserText("Read every file of this project.")}})
	for step := range steps {
		call := &model.Call{Name: "read_file", Args: fmt.Appendf(nil, `{"path":"f%d.txt"}`, step)}
		log.Reply(&model.Message{Role: model.Assistant, Blocks: []model.Block{{Call: call}}})
		log.Result(call, model.Result{Output: strings.Repeat("\tif err := \"quoted\"; err != nil {\n", 130)})
	}
	return log.Identity().ID
}

// BenchmarkResume times a fresh start and a 10 MB resume, up to the first request.
func BenchmarkResume(b *testing.B) {
	for _, steps := range []int{0, 2000} {
		b.Run(fmt.Sprint(steps, "-steps"), func(b *testing.B) {
			p := blitztest.New(b, nil)
			arrived := make(chan time.Time, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				arrived <- time.Now()
				io.Copy(io.Discard, r.Body)
				w.WriteHeader(http.StatusUnauthorized)
			}))
			defer server.Close()
			// A summary would take the place of the request that is timed.
			p.Settings("[compaction]\nby_price = false\n[llm.anthropic]\ncontext_window = 100000000\napi_key = 'dummy-key'\nbase_url = '" + server.URL + "'")
			id := store(b, p, steps)
			var total time.Duration
			for b.Loop() {
				start := time.Now()
				p.Run("exec", "--max-cost-usd", "1000", "--resume", id, "Go on.")
				total += (<-arrived).Sub(start)
			}
			b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms-to-request")
		})
	}
}

func BenchmarkListTenThousandSessions(b *testing.B) {
	p := blitztest.New(b, nil)
	for range 10_000 {
		store(b, p, 0)
	}
	for b.Loop() {
		p.Run("sessions", "list").WantCode(0)
	}
}

// BenchmarkFiftyThousandRuns lists runs that were recorded as a real one is.
func BenchmarkFiftyThousandRuns(b *testing.B) {
	p := blitztest.New(b, nil)
	for i := range 50_000 {
		log, err := transcript.NewStore(p.BlitzHome).Create(&transcript.History{}, transcript.Identity{Workspace: p.Dir})
		if err != nil {
			b.Fatal(err)
		}
		origin := transcript.Origin{Kind: "batch", Name: fmt.Sprint("task-", i), Repository: fmt.Sprint("example.com/acme/service-", i%200)}
		run := runs.NewStore(p.BlitzHome).Begin(log, origin)
		log.Append(transcript.Entry{Epoch: &transcript.Epoch{Model: "anthropic/claude-sonnet-5-5"}})
		log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: model.UserText("Upgrade the logging library, and fix whatever breaks in this repository's tests.")}})
		log.Append(transcript.Entry{Settle: &transcript.Settlement{CostUSD: new(0.0123)}})
		run.End(streamio.NewResult(nil))
		log.Close()
	}
	for _, flags := range []string{"--format=table", "--limit=0", "--json", "--by=repository", "--format=html"} {
		b.Run(flags, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				cmd := p.Command("runs", flags)
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}
