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
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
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
			p.Settings("[llm.anthropic]\ncontext_window = 100000000\napi_key = 'dummy-key'\nbase_url = '" + server.URL + "'")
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
