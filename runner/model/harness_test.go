package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/model/provider"
)

// picture has a PNG's signature, and bytes that are not text.
const picture = "\x89PNG\r\n\x1a\n\x00\xff"

func png(suffix string) model.Image {
	return model.Image{MediaType: "image/png", Data: []byte(picture + suffix)}
}

// A conversation drives one adapter as the runner does.
type conversation struct {
	model.Request
	t       testing.TB
	model   *provider.Model
	deltas  strings.Builder
	notices []string
}

func converse(t testing.TB, server *modeltest.Server, env ...string) *conversation {
	return converseWith(t, server.Model(), append(server.Env(), env...)...)
}

func converseWith(t testing.TB, name string, env ...string) *conversation {
	t.Helper()
	m, err := provider.Resolve(name, provider.Options{Env: env})
	if err != nil {
		t.Fatal(err)
	}
	c := &conversation{t: t, model: m}
	c.Request = model.Request{
		System:    "You fix code.",
		Tools:     []model.ToolSpec{{Name: "read_file", Description: "Read.", Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"}}}`)}},
		Messages:  []*model.Message{model.UserText("Fix the test.")},
		MaxTokens: 30_000,
		CacheKey:  "conversation-1",
		OnText:    func(delta string) { c.deltas.WriteString(delta) },
		OnNotice:  func(code, text string) { c.notices = append(c.notices, code+": "+text) },
	}
	return c
}

// step asks for a reply and adds it, with a result for each call or else a prompt.
func (c *conversation) step() *model.Reply {
	c.t.Helper()
	c.deltas.Reset()
	reply, err := c.model.Provider.Generate(c.t.Context(), &c.Request)
	if err != nil {
		c.t.Fatal(err)
	}
	c.add(reply.Message)
	return reply
}

func (c *conversation) add(reply *model.Message) {
	c.Messages = append(c.Messages, reply)
	for _, call := range reply.Calls() {
		if call.WireID == "" {
			call.WireID = fmt.Sprint("own_", len(c.Messages))
		}
		result := &model.Result{WireID: call.WireID, Name: call.Name, Output: "result of " + string(call.Args)}
		c.Messages = append(c.Messages, &model.Message{Role: model.User, Blocks: []model.Block{{Result: result}}})
	}
	if len(reply.Calls()) == 0 {
		c.Messages = append(c.Messages, model.UserText("Go on."))
	}
}

// fail asks for a reply that must fail with a fault, and with all of the words.
func (c *conversation) fail(ctx context.Context, fault model.Fault, words ...string) *model.Error {
	c.t.Helper()
	reply, err := c.model.Provider.Generate(ctx, &c.Request)
	failure, ok := errors.AsType[*model.Error](err)
	if reply != nil || !ok || failure.Fault != fault {
		c.t.Fatalf("got %+v and %#v (%v), want fault %d", reply, failure, err, fault)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			c.t.Errorf("%q lacks %q", err, word)
		}
	}
	return failure
}

// reload replaces the messages with what a transcript would give back.
func (c *conversation) reload() {
	saved, err := json.Marshal(c.Messages)
	c.Messages = nil
	if err == nil {
		err = json.Unmarshal(saved, &c.Messages)
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func callsOf(reply *model.Reply) (calls []string) {
	for _, call := range reply.Message.Calls() {
		calls = append(calls, call.Name+string(call.Args)+call.Malformed)
	}
	return calls
}

func last(server *modeltest.Server) *modeltest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func reads(paths ...string) (calls []modeltest.Call) {
	for _, path := range paths {
		calls = append(calls, modeltest.Call{Name: "read_file", Args: map[string]string{"path": path}})
	}
	return calls
}

// raw is a reply of events with this data.
func raw(events ...string) modeltest.Reply {
	return modeltest.Reply{Raw: "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"}
}
