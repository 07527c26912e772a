package lsp

import (
	"context"
	"errors"
	"io"
	"log"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"
)

var errGone = errors.New("the server has ended")

// A conn speaks JSON-RPC with a server. Sending never blocks, so a server that
// has stopped reading holds up nothing but its own answers.
type conn struct {
	rpc    *jsonrpc2.Conn
	stream *stream
	// done is closed when the server can no longer be heard. The stream's err says why.
	done   <-chan struct{}
	lastID atomic.Uint64
}

// A handler gets the server's notifications and requests, in order.
type handler func(method string, params []byte) (result any, known bool)

func connect(r io.Reader, w io.Writer, handle handler) *conn {
	c := &conn{stream: newStream(r)}
	quiet := jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
	c.rpc = jsonrpc2.NewConn(context.Background(), c.stream, handle, quiet)
	c.done = c.rpc.DisconnectNotify()
	go c.stream.writeTo(w, c.done)
	return c
}

// Handle replies to a request. A reply fails only once the server is gone.
func (h handler) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params []byte
	if request.Params != nil {
		params = *request.Params
	}
	result, known := h(request.Method, params)
	switch {
	case request.Notif:
	case known:
		_ = rpc.Reply(ctx, request.ID, result)
	default:
		_ = rpc.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "not supported"})
	}
}

// notify reports no error: the next call finds out that the server is gone.
func (c *conn) notify(method string, params any) {
	_ = c.rpc.Notify(context.Background(), method, params)
}

// call asks the server, and tells it to stop if ctx ends before it has answered.
func (c *conn) call(ctx context.Context, method string, params, result any) error {
	id := jsonrpc2.ID{Num: c.lastID.Add(1)}
	err := c.rpc.Call(ctx, method, params, result, jsonrpc2.PickID(id))
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return errors.New("the server answered: " + refusal.Message)
	}
	switch {
	case errors.Is(err, jsonrpc2.ErrClosed):
		return errGone
	case err != nil && ctx.Err() != nil:
		c.notify("$/cancelRequest", object{"id": id})
		return context.Cause(ctx)
	}
	return err
}
