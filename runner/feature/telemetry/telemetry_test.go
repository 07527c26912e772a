package telemetry

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// silent returns an exporter whose collector takes every request and never answers.
func silent(t testing.TB, variables ...string) *Exporter {
	e, err := Open(append(env.List{"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1"}, variables...), "1")
	if err != nil {
		t.Fatal(err)
	}
	e.http.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go io.Copy(io.Discard, far)
		return near, nil
	}}
	e.Send(&streamio.Session{Model: "anthropic/claude"})
	return e
}

func TestASilentCollectorHoldsUpOnlyARunThatIsShorterThanItsPatience(t *testing.T) {
	for run, want := range map[time.Duration]time.Duration{200 * time.Millisecond: 300 * time.Millisecond, time.Second: 0, 12 * time.Second: 0, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			e := silent(t)
			time.Sleep(run)
			ended := time.Now()
			e.Send(&streamio.Result{})
			e.Close()
			if waited := time.Since(ended); waited != want {
				t.Errorf("a run of %s waited %s, want %s", run, waited, want)
			}
		})
	}
}

func TestSpansThatCannotLeaveAreDroppedAndTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := silent(t, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
		defer e.Close()
		synctest.Wait()
		for range 1000 {
			e.Send(&streamio.ToolCall{ID: "1"})
			e.Send(&streamio.ToolResult{ID: "1", Output: strings.Repeat("x", 1<<15)})
		}
		if problem := e.Problem(); e.spans.bytes > maxQueueBytes+2*maxContentBytes || problem == nil || e.Problem() != nil {
			t.Errorf("%d bytes are queued, and the problem is %v", e.spans.bytes, problem)
		}
	})
}

func TestAParentThatIsNotValidIsIgnored(t *testing.T) {
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	for _, header := range []string{
		"", "00-" + trace + "-" + span, "ff-" + trace + "-" + span + "-00", "00-" + trace + "-0000000000000000-00",
		"00-" + span + "-" + span + "-00", "00-" + trace + "-" + span + "-zz", "00-" + trace + "-" + span + "-00-more",
	} {
		if parent := readParent(header, ""); parent.IsValid() {
			t.Errorf("%q gave %+v", header, parent)
		}
	}
}

func BenchmarkAStep(b *testing.B) {
	e := silent(b)
	defer e.Close()
	for b.Loop() {
		e.Send(&streamio.Usage{Model: "anthropic/claude", CostUSD: new(0.1)})
		e.Send(&streamio.ToolCall{ID: "1"})
		e.Send(&streamio.ToolResult{ID: "1", Name: "read_file"})
		e.mu.Lock()
		e.spans.take(nil)
		e.mu.Unlock()
	}
}
