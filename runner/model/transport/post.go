package transport

import (
	"context"
	"io"

	"github.com/goccy/go-json"
)

// Post sends a request whose answer is one JSON document, and decodes that into
// value. It retries as [Client.Stream] does, and its error is a model.Error too.
func (c *Client) Post(ctx context.Context, req *Request, value any) error {
	return c.exchange(ctx, req, func(x *exchange, body io.Reader) error {
		x.watch.start()
		return json.NewDecoder(io.LimitReader(body, maxEventBytes)).Decode(value)
	})
}
