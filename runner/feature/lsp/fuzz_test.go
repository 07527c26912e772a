package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sourcegraph/jsonrpc2"
)

// hear returns the methods in a stream, the replies to them, and what ended it.
func hear(input io.Reader) (methods []string, replies []byte, err error) {
	s := newStream(input)
	record := handler(func(method string, _ []byte) (any, bool) {
		methods = append(methods, method)
		return method, len(method)%2 == 0
	})
	<-jsonrpc2.NewConn(context.Background(), s, record, jsonrpc2.SetLogger(log.New(io.Discard, "", 0))).DisconnectNotify()
	return methods, s.unsent, s.err
}

// A stream reads the same however it arrives, and Blitz's replies are frames of JSON.
func FuzzFrames(f *testing.F) {
	f.Add("banner\n\ncontent-length: 22\r\nContent-Type: a\r\n\r\n" + `{"id":"","method":"a"}` + "Content-Length:23\n\n" + `{"id":1,"method":"ab"} `)
	f.Add("Content-Length: 99999999999\r\n\r\n")
	f.Fuzz(func(t *testing.T, stream string) {
		methods, replies, _ := hear(strings.NewReader(stream))
		if again, same, _ := hear(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(methods, again) || !bytes.Equal(replies, same) {
			t.Errorf("whole it is %q, and in pieces %q", methods, again)
		}
		if _, _, err := hear(bytes.NewReader(replies)); !errors.Is(err, io.EOF) {
			t.Errorf("%q: %v", replies, err)
		}
		for _, frame := range bytes.Split(replies, []byte("\r\n\r\n"))[1:] {
			if err := json.NewDecoder(bytes.NewReader(frame)).Decode(new(json.RawMessage)); err != nil {
				t.Errorf("%q: %v", frame, err)
			}
		}
	})
}

func TestALongLineOfAWrapperScriptIsSkipped(t *testing.T) {
	if methods, _, err := hear(strings.NewReader(strings.Repeat("x", 10_000) + "\nContent-Length: 14\r\n\r\n" + `{"method":"a"}`)); len(methods) != 1 {
		t.Error(err)
	}
}
