// Package bulk_test times the forge job, review, publish, batches and workers
// through the real binary, at ten times their usual size.
package bulk_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// measure runs blitz, which must succeed. The CPU time includes that of its git
// processes. The peak is its own, and is sampled, since the one that wait gives
// starts from this test's.
func measure(b *testing.B, p *bt.Project, args ...string) *bt.Output {
	cmd := p.Command(args...)
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	var peakKiB float64
	for sample := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-sample:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, value, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(value, &peakKiB)
		case err := <-ended:
			// No model's window holds these diffs, so their reviews end as incomplete.
			if err != nil && !strings.Contains(stdout.String()+stderr.String(), "without reading all of the diff") {
				b.Fatalf("%v\n%.2000s\n%s", err, stdout.String(), stderr.String()[max(0, stderr.Len()-2000):])
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds(), "wall-s")
			b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			b.ReportMetric(peakKiB/1024, "peak-MiB")
			return &bt.Output{Stdout: stdout.String(), Stderr: stderr.String()}
		}
	}
}

// prose is lines of code and Markdown, the same for the same seed.
func prose(seed, lines int) string {
	words := strings.Fields("func return err := nil { } (ctx) `value` <b> é 日本 @name [link](x) \"text\" // request token 0x1f the of a if for")
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var text strings.Builder
	for line := range lines {
		fmt.Fprint(&text, seed, ".", line)
		for range 2 + random.IntN(12) {
			text.WriteString(" " + words[random.IntN(len(words))])
		}
		text.WriteString("\n")
	}
	return text.String()
}

func wantCount(b *testing.B, what string, got, want int) {
	b.Helper()
	if got != want {
		b.Fatalf("%d %s, want %d", got, what, want)
	}
}
