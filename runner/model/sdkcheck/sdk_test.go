package sdkcheck

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	system      = "You fix code."
	prompt      = "What is in the picture?"
	picture     = "\x89PNG\r\n\x1a\n"
	toolName    = "read_file"
	description = "Read."
	output      = "package sum"
	maxTokens   = 2000
)

func schema() map[string]any {
	return map[string]any{"type": "object", "properties": map[string]any{"path": map[string]any{"type": "string"}}}
}

// heard is what a client made of a reply.
type heard struct {
	Text   string
	Calls  []string
	Tokens streamio.Tokens
}

// An sdk has a conversation of two steps, and returns the first reply and the
// error of the second.
type sdk func(t *testing.T, url, id string) (heard, error)

func script(api modeltest.API) []modeltest.Reply {
	first := modeltest.Reply{
		Text:  "Reading both files.",
		Calls: []modeltest.Call{{Name: toolName, Args: `{"path":"a.go"}`}, {Name: toolName, Args: `{"path":"b.go"}`}},
		Usage: &streamio.Tokens{Input: 11, CachedInput: 22, CacheWrite: 33, Output: 44},
	}
	if api != modeltest.Chat { // OpenAI's own Chat Completions shows no reasoning
		first.Reasoning = "Two files matter."
	}
	if api == modeltest.Gemini {
		first.Usage.CacheWrite = 0
	}
	return []modeltest.Reply{first, {Status: 403, Error: "Its own words"}}
}

// check compares an SDK with the adapter. Params is the SDK's type for a request.
func check[Params any](t *testing.T, api modeltest.API, theirs sdk) {
	ourServer := modeltest.New(t, api, script(api)...)
	theirServer := modeltest.New(t, api, script(api)...)
	_, id, _ := strings.Cut(theirServer.Model(), "/")
	got, gotErr := adapter(t, ourServer, nil)
	want, wantErr := theirs(t, theirServer.URL, id)
	if !reflect.DeepEqual(got, want) || len(want.Calls) != 2 || want.Tokens != *script(api)[0].Usage {
		t.Errorf("the adapter read %+v, and the SDK %+v", got, want)
	}
	for _, err := range []error{gotErr, wantErr} {
		if err == nil || !strings.Contains(err.Error(), "Its own words") {
			t.Errorf("the error was read as %v", err)
		}
	}
	if ours, theirs := meaning(ourServer.Requests()[1]), meaning(theirServer.Requests()[1]); ours != theirs {
		t.Errorf("the adapter sent\n%s\nand the SDK\n%s", ours, theirs)
	}

	withImages := modeltest.New(t, api, script(api)...)
	_, _ = adapter(t, withImages, []model.Image{{MediaType: "image/png", Data: []byte(picture)}})
	for _, request := range []*modeltest.Request{ourServer.Requests()[1], withImages.Requests()[1]} {
		var params Params
		var sent, kept map[string]any
		must(t, json.Unmarshal(request.Body, &params))
		again, err := json.Marshal(params)
		must(t, err)
		must(t, json.Unmarshal(again, &kept))
		must(t, json.Unmarshal(request.Body, &sent))
		delete(sent, "stream") // the SDKs add it as they send
		survives(t, "request", sent, kept)
	}
}

func adapter(t *testing.T, server *modeltest.Server, resultImages []model.Image) (heard, error) {
	m, err := provider.Resolve(server.Model(), provider.Options{Env: server.Env()})
	must(t, err)
	parameters, _ := json.Marshal(schema())
	req := &model.Request{
		System: system, MaxTokens: maxTokens, Effort: "high", CacheKey: "conversation",
		Tools:    []model.ToolSpec{{Name: toolName, Description: description, Schema: parameters}},
		Messages: []*model.Message{{Role: model.User, Blocks: []model.Block{{Text: prompt}, {Image: &model.Image{MediaType: "image/png", Data: []byte(picture)}}}}},
	}
	if resultImages != nil {
		req.CacheKey = ""
	}
	reply, err := m.Provider.Generate(t.Context(), req)
	must(t, err)
	first := heard{Text: reply.Message.Text(), Tokens: *reply.Tokens}
	req.Messages = append(req.Messages, reply.Message)
	for _, call := range reply.Message.Calls() {
		first.Calls = append(first.Calls, call.WireID+call.Name+string(call.Args))
		result := &model.Result{WireID: call.WireID, Name: call.Name, Output: output, Images: resultImages}
		req.Messages = append(req.Messages, &model.Message{Role: model.User, Blocks: []model.Block{{Result: result}}})
	}
	_, err = m.Provider.Generate(t.Context(), req)
	return first, err
}

// meaning leaves out what may differ: the order of a schema's keys, and so the
// value of a signature, which the fake has checked; cache markers; and where
// text is divided.
func meaning(r *modeltest.Request) string {
	var parameters any
	_ = json.Unmarshal(r.Tools[0].Schema, &parameters)
	text := fmt.Sprintln(r.Model, r.System, r.MaxTokens, r.Effort, r.Tools[0].Name, r.Tools[0].Description, parameters)
	previous := ""
	for _, item := range r.Items {
		if label := fmt.Sprintln("", item.Kind, item.FromModel, item.ID, item.Name, item.Signature != ""); label != previous {
			text = text + label
			previous = label
		}
		text += item.Text
	}
	return text
}

// survives requires each value that was sent to be in what the SDK kept of it.
func survives(t *testing.T, path string, sent, kept any) {
	switch sent := sent.(type) {
	case map[string]any:
		fields, _ := kept.(map[string]any)
		for name, value := range sent {
			survives(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := kept.([]any)
		items = append(items, make([]any, len(sent))...)
		for i, value := range sent {
			survives(t, fmt.Sprintf("%s[%d]", path, i), value, items[i])
		}
	default:
		// Anthropic's SDK writes out the text block that a string stands for.
		if sent != kept && !reflect.DeepEqual(kept, []any{map[string]any{"type": "text", "text": sent}}) {
			t.Errorf("%s is %v, but the SDK's types make it %v", path, sent, kept)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
