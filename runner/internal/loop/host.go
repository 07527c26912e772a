package loop

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// A host is the [ext.Host] of a turn that another loop runs.
type host struct {
	turn     *Turn
	converse func(context.Context, string) error
	// stop ends the loop's context, so that a loop which swallows an error still ends.
	stop context.CancelCauseFunc
	// writing keeps a call and its result together in the transcript.
	writing sync.Mutex
}

// RunWith is [Turn.Run], with another loop in place of Blitz's.
func (t *Turn) RunWith(ctx context.Context, other ext.Loop) error {
	t.host = &host{turn: t}
	t.host.converse = other(t.host)
	return t.Run(ctx)
}

// run gives the loop all that was said to the agent since it last spoke.
func (h *host) run(ctx context.Context) error {
	ctx, h.stop = context.WithCancelCause(ctx)
	defer h.stop(nil)
	var texts []string
	for _, message := range h.turn.Agent.Log.Messages() {
		if message.Role == model.Assistant {
			texts = nil
		} else if text := message.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	err := h.converse(ctx, strings.Join(texts, "\n\n"))
	return cmp.Or(context.Cause(ctx), err)
}

func (h *host) fail(err error) error {
	if err != nil {
		h.stop(err)
	}
	return err
}

func (h *host) Generate(ctx context.Context, request *model.Request) (*model.Reply, error) {
	t := h.turn
	h.mask(request)
	request.Effort = t.Agent.Request.Effort
	request.CacheKey = t.Agent.Request.CacheKey
	request.OnNotice = func(code, text string) { t.Account.Emit(&streamio.Notice{Code: code, Text: text}) }
	reply, err := t.withPlugins(ctx, request, func() (*model.Reply, error) {
		return t.Account.Generate(ctx, t.Agent.Meter, meter.Call{Request: request})
	})
	if err == nil && reply.Stop == model.Refused {
		err = refused(reply.Reason)
	}
	return reply, h.fail(err)
}

func (h *host) mask(request *model.Request) {
	masker := h.turn.Account.Masker
	request.System = masker.Mask(request.System)
	for _, message := range request.Messages {
		for i := range message.Blocks {
			block := &message.Blocks[i]
			block.Text = masker.Mask(block.Text)
			if block.Call != nil {
				block.Call.Args = masker.MaskJSON(block.Call.Args)
			}
			if block.Result != nil {
				block.Result.Output = masker.Mask(block.Result.Output)
			}
		}
	}
}

func (h *host) CountStep() error { return h.fail(h.turn.Account.Budget.Step()) }

func (h *host) Call(ctx context.Context, of tool.Tool, call *model.Call) (tool.Result, error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	t := h.turn
	message := replyOf([]*model.Call{call})
	t.Account.mask(message)
	if err := t.Agent.Log.Reply(message); err != nil {
		return tool.Result{}, h.fail(err)
	}
	own := *t.Gate
	own.Tools, _ = gate.NewToolbox([]tool.Tool{of}) // One name cannot clash.
	outcome := own.Pass(ctx, call)
	if outcome.Denial != nil {
		t.Denials(*outcome.Denial)
	}
	return tool.Result{Output: outcome.Output, IsError: outcome.IsError}, h.fail(outcome.End)
}

func (h *host) Say(ctx context.Context, text string) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	message := &model.Message{Role: model.Assistant, Blocks: []model.Block{{Text: text}}}
	h.turn.Account.mask(message)
	return h.fail(h.turn.accept(ctx, &model.Reply{Message: message, Stop: model.Finished}))
}
