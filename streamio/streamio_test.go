package streamio_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/streamio"
)

func TestEverySpellingOfALineIsRead(t *testing.T) {
	at := streamio.Source{Line: 1}
	for line, want := range map[string]streamio.Input{
		"\ufeff" + `{"type":"User","text":"hi","later":[1]}` + "\r\n":        &streamio.User{Source: at, Text: "hi"},
		`{"type":"user","message":{"role":"user","content":"hi"}}`:           &streamio.User{Source: at, Text: "hi"},
		`{"type":"user","text":"hi","json_schema":null,"images":["a.png"]}`:  &streamio.User{Source: at, Text: "hi", Images: []streamio.Image{{Path: "a.png"}}},
		`{"type":"user","text":"hi","limits":{"timeout":1.5,"max_turns":2}}`: &streamio.User{Source: at, Text: "hi", Limits: streamio.Limits{Timeout: streamio.Duration(1500 * time.Millisecond), MaxTurns: 2}},
		`{"type":"user","text":"hi","limits":{"timeout":"2m"}}`:              &streamio.User{Source: at, Text: "hi", Limits: streamio.Limits{Timeout: streamio.Duration(2 * time.Minute)}},
		`{"type":"approval","id":"approval-1","decision":"Allow"}`:           &streamio.Approval{Source: at, ID: "approval-1", Decision: streamio.Once},
		`{"type":"answer","id":"question-1","answer":"yes"}`:                 &streamio.Answer{Source: at, ID: "question-1", Answer: []string{"yes"}},
		`{"type":"answer","id":"question-1","answer":["a","b"]}`:             &streamio.Answer{Source: at, ID: "question-1", Answer: []string{"a", "b"}},
		`{"type":"user","message":{"content":[{"type":"text","text":"hi"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AQI="}}]}}`: &streamio.User{
			Source: at, Text: "hi", Images: []streamio.Image{{MediaType: "image/png", Data: []byte{1, 2}}},
		},
	} {
		got, err := streamio.NewReader(strings.NewReader(line)).Read()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
}

func TestABadLineIsReportedAndReadingGoesOn(t *testing.T) {
	for line, code := range map[string]string{
		`not json`: "bad_line", `[1]`: "bad_line", `null`: "bad_line", `{}`: "bad_line",
		`{"type":"interrupt"} {"type":"interrupt"}`: "bad_line",
		`{"type":"user"}`:          "bad_line",
		`{"type":"user","text":7}`: "bad_line",
		`{"type":"user","text":"a","limits":{"timeout":"soon"}}`:  "bad_line",
		`{"type":"user","text":"a","limits":{"max_cost_usd":-1}}`: "bad_line",
		`{"type":"user","text":"a","limits":{"max_cost":1}}`:      "bad_line",
		`{"type":"user","text":"a","max_cost_usd":1}`:             "bad_line",
		`{"type":"approval","id":"approval-1","decision":"ok"}`:   "bad_line",
		`{"type":"prompt"}`:                     "unknown_type",
		strings.Repeat("x", streamio.MaxLine+1): "line_too_long",
	} {
		reader := streamio.NewReader(strings.NewReader("\n" + line + "\n" + `{"type":"interrupt"}`))
		_, err := reader.Read()
		if bad, ok := errors.AsType[*streamio.LineError](err); !ok || bad.Code != code || bad.Line != 2 {
			t.Errorf("%.60s: got %+v, want %s on line 2", line, err, code)
		}
		if next, err := reader.Read(); err != nil || next.Kind() != "interrupt" {
			t.Errorf("after %.60s: got %v, %v", line, next, err)
		}
	}
}

func TestPromptsSurviveAnyFraming(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.String()).Draw(t, "texts")
		var stream bytes.Buffer
		for _, text := range texts {
			line, err := streamio.EncodeInput(&streamio.User{Text: "." + text})
			if err != nil {
				t.Fatal(err)
			}
			stream.Write(line)
			stream.WriteString(rapid.SampledFrom([]string{"\n", "\r\n", "\n\n \n"}).Draw(t, "end"))
		}
		reader := streamio.NewReader(iotest.OneByteReader(&stream))
		for _, text := range texts {
			if got, err := reader.Read(); err != nil || got.(*streamio.User).Text != "."+text {
				t.Fatalf("got %+v, %v; want %q", got, err, text)
			}
		}
		if _, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v after the last line", err)
		}
	})
}

func TestAnyEventIsOneValidLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		output := string(rapid.SliceOf(rapid.Byte()).Draw(t, "output"))
		var out bytes.Buffer
		writer := streamio.NewWriter(&out)
		for _, event := range []streamio.Event{&streamio.ToolResult{Output: output}, &streamio.ToolCall{Args: []byte("{\n\"a\": 1}")}} {
			if err := writer.Send(event); err != nil {
				t.Fatal(err)
			}
		}
		lines := bytes.Split(bytes.TrimSpace(out.Bytes()), []byte("\n"))
		if len(lines) != 2 || !json.Valid(lines[0]) || !json.Valid(lines[1]) {
			t.Fatalf("wrote %q", out.Bytes())
		}
		event, err := streamio.DecodeEvent(lines[0])
		if err != nil || event.(*streamio.ToolResult).Output != string([]rune(output)) {
			t.Fatalf("read %+v, %v from %q", event, err, lines[0])
		}
	})
}

func TestAnOutletWaitsForASlowReaderUntilAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, pipe := io.Pipe()
		outlet := streamio.NewOutlet(pipe)
		var failure error
		go func() {
			for failure == nil {
				_, failure = outlet.Write(make([]byte, 1000))
			}
		}()
		synctest.Wait()
		if failure != nil {
			t.Fatalf("gave up on its own: %v", failure)
		}
		stalled := errors.New("stalled")
		outlet.Abandon(stalled)
		synctest.Wait()
		if !errors.Is(failure, stalled) || !errors.Is(outlet.Flush(), stalled) {
			t.Errorf("got %v", failure)
		}
		reader.Close()
	})
}

func FuzzReader(f *testing.F) {
	f.Add(`{"type":"user","text":"hi","limits":{"timeout":"1s"},"images":["a",{"data":"AA=="}]}`)
	f.Add(`{"type":"user","message":{"content":[{"type":"text","text":"\ud83d"}]}}` + "\n" + `{"type":"answer","id":"q","answer":[]}`)
	f.Fuzz(func(t *testing.T, stream string) {
		reader := streamio.NewReader(strings.NewReader(stream))
		for {
			input, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if _, bad := errors.AsType[*streamio.LineError](err); bad == (input != nil) {
				t.Fatalf("got %v and %v", input, err)
			}
		}
	})
}
