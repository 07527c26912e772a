// Package models_test runs the real binary against a fake of each model API.
package models_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// project returns a project whose default model is the first server's.
func project(t *testing.T, servers ...*fake.Server) *blitztest.Project {
	p := blitztest.New(t, blitztest.Files{"a.txt": "apple\n", "b.txt": "banana\n"})
	for _, server := range servers {
		p.Env = append(p.Env, server.Env()...)
	}
	p.Setenv("BLITZ_MODEL", servers[0].Model())
	return p
}

func read(path string) fake.Call {
	return fake.Call{Name: "read_file", Args: blitztest.Args{"path": path}}
}

func notices(out *blitztest.Output, code string) (texts []string) {
	for _, notice := range blitztest.All[*streamio.Notice](out) {
		if notice.Code == code {
			texts = append(texts, notice.Text)
		}
	}
	return texts
}

func calls(out *blitztest.Output) (made []string) {
	for _, call := range blitztest.All[*streamio.ToolCall](out) {
		made = append(made, fmt.Sprintf("%s%s", call.Name, call.Args))
	}
	slices.Sort(made) // a reply's reads run concurrently
	return made
}

func TestATurnWithReasoningAndParallelCallsCostsWhatWasBilled(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Reply{Reasoning: "Both matter.", Text: "Reading.", Calls: []fake.Call{read("a.txt"), read("b.txt")}},
			fake.Reply{Signed: true, Calls: []fake.Call{{Name: "glob", Args: `{"pattern":"*.txt"}`}}}, fake.Say("Two fruits."))
		result := project(t, server).Exec("What is here? " + strings.Repeat("Caches take only long prompts. ", 150)).Want(streamio.Success)
		blitztest.Equal(t, "answer", result.Result, "Two fruits.")
		blitztest.Equal(t, "usage", result.Usage.Tokens, server.Ledger())
		requests := server.Requests()
		blitztest.Contains(t, requests[1].Newest(), "apple", "banana")
		blitztest.Equal(t, "each request extends the last", requests[1].Extends(requests[0]) && requests[2].Extends(requests[1]), true)
		blitztest.Equal(t, "the cache was hit", result.Usage.CachedInput, requests[0].Tokens()+requests[1].Tokens())
		blitztest.Equal(t, "connections", server.Connections(), 1)
	})
}

func TestImagesAndEffortReachTheModel(t *testing.T) {
	var picture bytes.Buffer
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Reply{Calls: []fake.Call{read("shot.png"), read("a.txt")}}, fake.Say("Black."))
		p := project(t, server)
		p.Write("shot.png", picture.String())
		p.Exec("--image", "shot.png", "--effort", "high", "What colour?").Want(streamio.Success)
		sent := server.Requests()[1]
		blitztest.Equal(t, "images", sent.Texts(fake.KindImage), []string{picture.String(), picture.String()})
		blitztest.Equal(t, "effort", sent.Effort, "high")
	})
}

func TestASchemaToolsAndResumingWorkWithoutAForcedToolChoice(t *testing.T) {
	const schema = `{"type":"object","properties":{"fruit":{"type":"string"}},"required":["fruit"]}`
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api,
			fake.Reply{Reasoning: "Look first.", Calls: []fake.Call{read("a.txt")}}, fake.Say("It is an apple."), fake.Reply{Signed: true, Text: `{"fruit":"apple"}`},
			fake.Reply{Reasoning: "The other.", Calls: []fake.Call{read("b.txt")}}, fake.Say(`{"fruit":"banana"}`))
		p := project(t, server)
		first := p.Exec("--json-schema", schema, "Name the fruit in a.txt.").Want(streamio.Success)
		second := p.Exec("--json-schema", schema, "--resume", first.SessionID, "And in b.txt?").Want(streamio.Success)
		blitztest.Equal(t, "answers", string(first.StructuredResult)+string(second.StructuredResult), `{"fruit":"apple"}{"fruit":"banana"}`)
		blitztest.Equal(t, "the resumed request extends the saved one", server.Requests()[3].Extends(server.Requests()[2]), true)
	})
}

func TestCallsWithMissingOrReusedIDsAreEachAnswered(t *testing.T) {
	stream := func(calls ...string) fake.Reply {
		return fake.Reply{Raw: `data: {"choices":[{"delta":{"tool_calls":[` + strings.Join(calls, ",") + `]},"finish_reason":"stop"}]}` + "\n\n"}
	}
	call := func(id, path string) string {
		return fmt.Sprintf(`{"index":0,"id":%q,"function":{"name":"read_file","arguments":{"path":%q}}}`, id, path)
	}
	server := fake.New(t, fake.Chat, stream(call("", "a.txt"), call("", "b.txt")), stream(call("call_0", "a.txt")),
		stream(call("call_0", "b.txt"), call("functions.read_file:1", "a.txt")), fake.Say("Done."))
	out := project(t, server).Exec("Read them.")
	out.Want(streamio.Success)
	a := `read_file{"path":"a.txt"}`
	b := `read_file{"path":"b.txt"}`
	blitztest.Equal(t, "calls", calls(out), []string{a, a, a, b, b})
	blitztest.Equal(t, "results", len(server.Requests()[3].Texts(fake.KindResult)), 5)
}

func TestARecordedRunReplaysWithoutAModel(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Reply{Reasoning: "Look.", Text: "Reading.", Calls: []fake.Call{read("a.txt"), read("b.txt")}},
			fake.Use("run_shell_command", blitztest.Args{"command": "echo cherry > c.txt"}), fake.Say("Added. The key is "+fake.Key))
		p := project(t, server)
		recorded := p.Exec("--record", "run.jsonl", "--allow", "shell(*)", "--permission-mode", "accept-edits", "Add a fruit.")
		blitztest.Lacks(t, p.Read("run.jsonl"), fake.Key)

		again := blitztest.New(t, blitztest.Files{"a.txt": "apple\n", "b.txt": "banana\n", "run.jsonl": p.Read("run.jsonl")})
		replayed := again.Exec("--model", "script/run.jsonl", "--allow", "shell(*)", "--permission-mode", "accept-edits", "Add a fruit.")
		blitztest.Equal(t, "answer", replayed.Want(streamio.Success).Result, recorded.Want(streamio.Success).Result)
		blitztest.Equal(t, "calls", calls(replayed), calls(recorded))
		blitztest.Equal(t, "file", again.Read("c.txt"), "cherry\n")
	})
}

func TestAReplayThatDivergesNamesItsLine(t *testing.T) {
	p := blitztest.New(t, blitztest.Files{"a.txt": "apple\n"})
	p.Script(blitztest.Call("read_file", blitztest.Args{"path": "a.txt"}), blitztest.Say("A pear.").After("pear"))
	blitztest.Contains(t, p.Exec("Which fruit?").Want(streamio.Failed).Error, ":2:", `expected "pear"`, "apple")
}

func TestWithoutAKeyTheErrorSaysWhichToSet(t *testing.T) {
	blitztest.Contains(t, blitztest.New(t, nil).Exec("Hello there.").Want(streamio.UsageError).Error, "ANTHROPIC_API_KEY", "ollama/")
}
