package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/limits"
)

const (
	defaultCallTimeout = 5 * time.Minute
	pingTimeout        = 2 * time.Second
)

// A call is a request that a server is working on.
type call struct {
	ctx   context.Context
	clock *limits.Clock
	// asking counts the server's questions that still wait.
	asking sync.WaitGroup
	// refusal says why one of them was not answered. The client's lock guards it.
	refusal error
}

type callKey struct{}

// do makes one request within the server's timeout. remark is what the model
// should know beside its result.
func (c *client) do(ctx context.Context, request func(context.Context, *sdk.ClientSession) error) (remark string, err error) {
	for try := 0; ; try++ {
		l, err := c.connected(ctx)
		if err != nil {
			return "", c.blame(ctx, err)
		}
		var sent delivery
		remark, err = c.send(context.WithValue(ctx, deliveryKey{}, &sent), l, request)
		if sent.lostSession.Load() && try == 0 {
			c.drop(l, errors.New("it forgot the session"))
			continue
		}
		return remark, c.blame(ctx, err)
	}
}

func (c *client) blame(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("the MCP server %s failed: %s", c.Name, err.Error()))
}

func (c *client) send(parent context.Context, l *link, request func(context.Context, *sdk.ClientSession) error) (remark string, _ error) {
	limit := cmp.Or(time.Duration(c.Timeout), defaultCallTimeout)
	ctx, clock := limits.WithTimeout(parent, limit, "")
	defer clock.Stop()
	asking, stopAsking := context.WithCancel(ctx)
	now := &call{ctx: asking, clock: clock}
	c.mu.Lock()
	c.calls = append(c.calls, now)
	c.mu.Unlock()

	err := request(context.WithValue(ctx, callKey{}, now), l.session)
	timedOut := ctx.Err() != nil && parent.Err() == nil

	c.mu.Lock()
	c.calls = slices.DeleteFunc(c.calls, func(other *call) bool { return other == now })
	if err == nil {
		c.restarts = 0
	}
	c.mu.Unlock()
	stopAsking()
	now.asking.Wait()
	if now.refusal != nil {
		remark = fmt.Sprintf("[The server asked the user for input, and was refused: %v.]", now.refusal)
	}
	switch {
	case err == nil || parent.Err() != nil:
		return remark, err
	case timedOut:
		err = fmt.Errorf("it did not answer within %v (its timeout), so what it did is unknown", limit)
		if !answersPing(parent, l) {
			c.drop(l, err)
		}
	case !isAnswer(err) && l.program != nil && !answersPing(parent, l):
		c.drop(l, err)
	}
	return remark, c.explain(l, err)
}

func answersPing(ctx context.Context, l *link) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := l.session.Ping(ctx, nil)
	return err == nil || isAnswer(err)
}

// isAnswer reports whether an error is the server's own reply. The SDK gives its
// failures to deliver a message the same type.
func isAnswer(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !strings.Contains(answer.Message, "rejected by transport") && !errors.Is(err, sdk.ErrConnectionClosed)
}
