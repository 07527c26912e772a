package lsp

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

func TestAServerThatDoesNotReadBlocksNoSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe() // It has no buffer.
		c := connect(near, near, nil)
		c.notify("first", object{"text": strings.Repeat("x", 1<<20)})
		late := errors.New("too late")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, late)
		defer cancel()
		if err := c.call(ctx, "second", object{}, nil); !errors.Is(err, late) {
			t.Errorf("the call ended with %v", err)
		}

		server := newStream(far)
		var request jsonrpc2.Request
		for _, want := range []string{"first", "second", "$/cancelRequest"} {
			if err := server.ReadObject(&request); err != nil || request.Method != want {
				t.Fatalf("the server read %q, %v; want %q", request.Method, err, want)
			}
		}
		if got := string(*request.Params); got != `{"id":1}` {
			t.Errorf("the request that was cancelled is %s", got)
		}

		far.Close()
		if err := c.call(t.Context(), "third", object{}, nil); !errors.Is(err, errGone) {
			t.Errorf("a call to a server that has ended gave %v", err)
		}
	})
}
