//go:build linux

// Package bench_test times the real binary, with its defaults, against a model
// that answers at once. The figures are Blitz's own overhead, as medians.
package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func BenchmarkStartToFirstRequest(b *testing.B) {
	measure(b, []string{text(1)}, func(r run) figures {
		return figures{
			"first-request-ms":    ms(r.exchanges[0].arrived.Sub(r.started)),
			"first-request-bytes": float64(r.exchanges[0].bytes),
			"exit-ms":             ms(r.ended.Sub(r.started)),
		}
	})
}

func BenchmarkShellStep(b *testing.B) {
	measure(b, steps(100, "run_shell_command", `{"command":"printf %d"}`), func(r run) figures {
		return figures{"first-step-ms": r.step(0, 1), "step-ms": r.step(1, 100)}
	})
}

// A late step should cost what an early one does, apart from its longer request.
func BenchmarkReadStep(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			measure(b, steps(count, "read_file", `{"path":"lines.txt","start_line":%d,"end_line":%[1]d}`), func(r run) figures {
				return figures{"step-ms": r.step(0, count), "last-steps-ms": r.step(count-50, count)}
			})
		})
	}
}

func BenchmarkTwentyThousandDeltas(b *testing.B) {
	measure(b, []string{text(20_000)}, func(r run) figures {
		return figures{"stream-ms": ms(r.ended.Sub(r.exchanges[0].answered))}
	})
}

// figures maps a unit to its value.
type figures map[string]float64

type run struct {
	started, ended time.Time
	exchanges      []exchange
}

// step is the mean time from a reply to the next request, over a range of steps.
func (r run) step(from, to int) float64 {
	return ms(r.exchanges[to].arrived.Sub(r.exchanges[from].answered)) / float64(to-from)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// measure runs Blitz again and again, and reports the median of each figure,
// of its CPU time and of its memory.
func measure(b *testing.B, replies []string, read func(run) figures) {
	p := blitztest.New(b, blitztest.Files{"lines.txt": strings.Repeat("a line of text\n", 1000)})
	p.Commit()
	s := newServer(b, replies)
	p.Setenv("ANTHROPIC_BASE_URL", s.url)
	p.Setenv("ANTHROPIC_API_KEY", "dummy-key")

	samples := map[string][]float64{}
	for b.Loop() {
		cmd := p.Command("exec", "--output-format", "stream-json", "--include-partial-messages",
			"--allow", "shell(printf *)", "--max-turns", "2000", "Do the task.")
		var stdout strings.Builder
		cmd.Stdout = &stdout
		var memory float64

		s.mu.Lock()
		s.exchanges = nil
		s.onLast = func() { memory = treeMiB(fmt.Sprint(cmd.Process.Pid), "VmHWM") }
		r := run{started: time.Now()}
		err := cmd.Start()
		s.mu.Unlock()
		if err != nil {
			b.Fatal(err)
		}
		cmd.Wait()
		r.ended = time.Now()

		out := blitztest.Lines(b, stdout.String(), cmd.ProcessState.ExitCode())
		out.Want(streamio.Success)
		for _, result := range blitztest.All[*streamio.ToolResult](out) {
			if result.IsError {
				b.Fatalf("a step failed, and so proves nothing: %s", result.Output)
			}
		}
		s.mu.Lock()
		r.exchanges = s.exchanges
		all := read(r)
		all["peak-MiB"] = memory
		all["cpu-ms"] = ms(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
		s.mu.Unlock()
		for unit, value := range all {
			samples[unit] = append(samples[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op") // It would include the checks above.
	for unit, values := range samples {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

// treeMiB adds a field of a process's status to the private memory of its
// descendants, which share the binary's pages with it.
func treeMiB(pid, field string) float64 {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, value, _ := strings.Cut(string(status), field+":")
	var kib float64
	fmt.Sscan(value, &kib)
	total := kib / 1024

	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeMiB(child, "RssAnon")
		}
	}
	return total
}
