package mcp

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Relay is the [Transport] of a server that another program holds: it hands
// over one JSON-RPC message, and returns the response. Calls may overlap.
type Relay func(ctx context.Context, message []byte) (response []byte, err error)

// Connect opens a session. It sends nothing.
func (r Relay) Connect(context.Context) (sdk.Connection, error) {
	life, end := context.WithCancel(context.Background())
	return &relayed{r, life, end, make(chan *jsonrpc.Response)}, nil
}

type relayed struct {
	relay     Relay
	life      context.Context
	end       context.CancelFunc
	responses chan *jsonrpc.Response
}

func (c *relayed) SessionID() string { return "" }

func (c *relayed) Close() error {
	c.end()
	return nil
}

func (c *relayed) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case response := <-c.responses:
		return response, nil
	case <-c.life.Done():
		return nil, io.EOF
	}
}

func (c *relayed) Write(ctx context.Context, message jsonrpc.Message) error {
	request, isRequest := message.(*jsonrpc.Request)
	encoded, err := jsonrpc.EncodeMessage(message)
	switch {
	case err != nil || !isRequest:
	case request.IsCall():
		go c.call(ctx, request.ID, encoded)
	case request.Method == "notifications/initialized": // No call may overtake it.
		_, err = c.relay(ctx, encoded)
	default:
		go func() { _, _ = c.relay(c.life, encoded) }()
	}
	return err
}

func (c *relayed) call(ctx context.Context, id jsonrpc.ID, request []byte) {
	var message jsonrpc.Message
	encoded, err := c.relay(ctx, request)
	if err == nil {
		message, err = jsonrpc.DecodeMessage(encoded)
	}
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		failure := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the answer is not a JSON-RPC response"}
		if err != nil {
			failure.Message = err.Error()
		}
		response = &jsonrpc.Response{Error: failure}
	}
	response.ID = id
	select {
	case c.responses <- response:
	case <-c.life.Done():
	}
}
