package batch_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const oneStep = `data: {"choices":[{"index":0,"delta":{"content":"Done."},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}` + "\n\ndata: [DONE]\n\n"

// BenchmarkBatch runs one-step tasks in a repository of 1,000 files. The first
// request of each job waits for the others, so all jobs are open at once.
func BenchmarkBatch(b *testing.B) {
	for _, size := range []struct{ tasks, jobs int64 }{{1000, 4}, {10_000, 4}, {1000, 200}} {
		b.Run(fmt.Sprintf("%d-tasks-%d-jobs", size.tasks, size.jobs), func(b *testing.B) {
			files := bt.Files{"tasks.jsonl": numbered(int(size.tasks))}
			for i := range 1000 {
				files[fmt.Sprintf("src/%d/%d.go", i/20, i)] = "package p\n"
			}
			p := bt.New(b, files)
			p.Commit()
			var wall, cpu time.Duration
			var peakKiB atomic.Int64
			for b.Loop() {
				var asked, pid atomic.Int64
				full := make(chan struct{})
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					io.Copy(io.Discard, r.Body)
					switch asked.Add(1) {
					case size.jobs:
						close(full)
					case size.tasks:
						peakKiB.Store(peakOf(pid.Load()))
					}
					<-full
					w.Header().Set("Content-Type", "text/event-stream")
					io.WriteString(w, oneStep)
				}))
				p.Setenv("OPENAI_BASE_URL", server.URL)
				p.Setenv("OPENAI_API_KEY", "dummy-key")
				os.Remove(p.Path("r.jsonl"))
				cmd := p.Command(batch("-m", "openai/fake", "--price-as", "gpt-6-luna", "--max-cost-usd", "100", "-j", fmt.Sprint(size.jobs), "-o", "r.jsonl")...)
				began := time.Now()
				if err := cmd.Start(); err != nil {
					b.Fatal(err)
				}
				pid.Store(int64(cmd.Process.Pid))
				cmd.Wait()
				wall += time.Since(began)
				cpu = cpu + cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				server.Close()
				wantOneSuccessEach(b, p.Read("r.jsonl"), int(size.tasks))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(wall.Seconds()/float64(b.N), "wall-s")
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(float64(peakKiB.Load())/1024, "peak-MiB")
		})
	}
}

func peakOf(pid int64) (kib int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Sscan(value, &kib)
	return kib
}
