package transport

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func collect(body io.Reader) (events []string, err error) {
	watch := newWatchdog(time.Hour, func(error) {})
	defer watch.stop()
	err = readEvents(body, watch, func(data []byte) error {
		events = append(events, string(data))
		return nil
	})
	return events, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestEventsAreTheSameHoweverTheyAreFramedAndDivided(t *testing.T) {
	flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		newline := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline")
		want := rapid.SliceOf(rapid.StringMatching(`[a-z:é{]{1,900}(\n[a-z:]{0,5})?`)).Draw(t, "events")
		stream := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "start")
		for _, event := range want {
			field := rapid.SampledFrom([]string{"data:", "data: "}).Draw(t, "field")
			stream += rapid.SampledFrom([]string{"", ": comment\n", "event: ping\ndata: {}\n\n", "id: 1\nevent: delta\n", "\n"}).Draw(t, "noise")
			stream += field + strings.ReplaceAll(event, "\n", "\n"+field) + "\n\n"
		}
		stream = strings.TrimSuffix(stream, rapid.SampledFrom([]string{"", "\n", "\n\n"}).Draw(t, "missing"))
		source := strings.NewReader(strings.ReplaceAll(stream, "\n", newline))
		size := rapid.IntRange(1, 2000).Draw(t, "size")
		got, err := collect(readerFunc(func(p []byte) (int, error) { return source.Read(p[:min(len(p), size)]) }))
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte("\uFEFFevent: a\r\ndata: 1\rdata:2\n\n: c\nerror: {\"message\":\"x\"}\n"))
	f.Add([]byte("data: 1\n\n{\"error\":\n{\"code\":503}}"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, wholeErr := collect(bytes.NewReader(stream))
		divided, dividedErr := collect(iotest.OneByteReader(bytes.NewReader(stream)))
		if !slices.Equal(whole, divided) || (wholeErr == nil) != (dividedErr == nil) {
			t.Errorf("whole: %q, %v; divided: %q, %v", whole, wholeErr, divided, dividedErr)
		}
	})
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	for _, piece := range []string{strings.Repeat("x", 4096), "data: " + strings.Repeat("x", 4000) + "\n"} {
		if _, err := collect(readerFunc(func(p []byte) (int, error) { return copy(p, piece), nil })); !errors.Is(err, errLongEvent) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheIdleTimerCountsOnlyWaitingForProgress(t *testing.T) {
	for name, test := range map[string]struct {
		piece         string
		network, sink time.Duration
		trips         time.Duration
	}{
		"a slow reader of events": {"data: 1\n\n", time.Second, time.Hour, 0},
		"a slow but steady model": {"data: 1\n\n", 59 * time.Second, 0, 0},
		"silence":                 {"data: 1\n\n", time.Hour, 0, time.Minute},
		"only pings":              {"event: ping\ndata: {}\n\n", 50 * time.Second, 0, 6 * time.Minute},
		"only comments":           {": processing\n\n", 50 * time.Second, 0, 6 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			watch := newWatchdog(time.Minute, cancel)
			start := time.Now()
			pieces := 0
			err := readEvents(readerFunc(func(p []byte) (int, error) {
				pieces++
				if pieces > 20 {
					return 0, io.EOF
				}
				select {
				case <-time.After(test.network):
					return copy(p, test.piece), nil
				case <-ctx.Done():
					return 0, context.Cause(ctx)
				}
			}), watch, func([]byte) error {
				<-time.After(test.sink)
				return context.Cause(ctx)
			})
			if (err != nil) != (test.trips > 0) || err != nil && time.Since(start) != test.trips {
				t.Errorf("%s: %v after %s", name, err, time.Since(start))
			}
		})
	}
}
