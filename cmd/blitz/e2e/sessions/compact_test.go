//go:build unix

package sessions_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const task = "Read long.txt piece by piece."

var longFile = files{"long.txt": strings.Repeat("some words that fill a line of a long file, and then some more\n", 3000)}

// reader is a model that reads for some steps and then answers. It forgets its
// task if a request does not hold it.
func reader(steps int, onStep func(int)) func(*modeltest.Request) modeltest.Reply {
	var count atomic.Int32
	return func(request *modeltest.Request) modeltest.Reply {
		if request.AsksForSummary() {
			return modeltest.Say("The summary.")
		}
		if !strings.Contains(said(request), task) {
			return modeltest.Reply{Status: 400, Error: "the task is gone"}
		}
		step := int(count.Add(1))
		onStep(step)
		switch {
		case step == 1:
			return modeltest.Use("todo", args{"tasks": []args{{"content": "count the words", "status": "pending"}}})
		case step > steps:
			return modeltest.Say("Done.")
		}
		reply := modeltest.Use("read_file", args{"path": "long.txt", "start_line": step, "end_line": step + 60})
		reply.Reasoning = "thinking"
		reply.Text = strings.Repeat("I read on. ", 100)
		return reply
	}
}

func compactions(out *blitztest.Output) (texts string) {
	for _, notice := range blitztest.All[*streamio.Notice](out) {
		if notice.Code == "compacted" {
			texts += notice.Text + "\n"
		}
	}
	return texts
}

func TestALongTaskIsCompactedBeforeTheWindowFills(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		p := blitztest.New(t, longFile)
		server := use(p, modeltest.Serve(t, api, reader(50, func(int) {})))
		server.SetWindow(24_000)
		provider, _, _ := strings.Cut(server.Model(), "/")
		p.Settings("[llm." + provider + "]\ncontext_window = 24000\n")
		out := p.Exec(task)
		result := out.Want(streamio.Success)

		done := compactions(out)
		if dropped, summarised := strings.Index(done, "dropped"), strings.Index(done, "summarised"); dropped < 0 || summarised < dropped {
			t.Errorf("output should be dropped first, and summarised later:\n%s", done)
		}
		for _, request := range server.Requests() {
			if request.Refusal != "" {
				t.Fatalf("request %d was refused: %s", request.Index, request.Refusal)
			}
		}
		blitztest.Contains(t, said(lastRequest(server)), "The summary.", "count the words", "some words that fill")
		blitztest.Equal(t, "tokens", result.Usage.Tokens, server.Ledger())
	})
}

func TestAHistoryFarPastTheWindowIsCompactedOnTheProvidersError(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		p := blitztest.New(t, longFile)
		use(p, modeltest.Serve(t, api, reader(40, func(int) {})))
		p.Exec("--max-turns", "35", task).Want(streamio.MaxTurns)

		small := use(p, modeltest.Serve(t, api, reader(3, func(int) {})))
		small.SetWindow(6000)
		out := p.Exec("--continue")
		out.Want(streamio.Success)
		blitztest.Contains(t, compactions(out), "summarised")
	})
}

func TestCompactionThatFreesNothingStopsAfterTwoTries(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, reader(1, func(int) {})))
	server.SetWindow(2000)
	out := p.Exec("--append-system-prompt", strings.Repeat("Mind the rules. ", 1000), task)
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "even after compaction")
	blitztest.Equal(t, "compactions", strings.Count(compactions(out), "\n"), 2)
}

func TestCompactionByCommandIsMetered(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := use(p, modeltest.New(t, modeltest.Responses,
		modeltest.Say("Apples."), modeltest.Say("Pears."), modeltest.Say("Plums."), modeltest.Say("Later fruit."), modeltest.Say("Fine."),
		modeltest.Say("All fruit."), modeltest.Say("Fine.")))
	live := p.Drive()
	refused(t, live, "compact", "nothing to summarise")
	turn(live, "One.")
	turn(live, "Two.")
	turn(live, "Three.")

	command(t, live, "rewind 2 summarize-from")
	turn(live, "Four.")
	blitztest.Contains(t, said(lastRequest(server)), "Apples.", "Later fruit.")
	blitztest.Lacks(t, said(lastRequest(server)), "Pears.", "Plums.")

	command(t, live, "compact the prices")
	blitztest.Contains(t, lastRequest(server).Newest(), "the prices")
	turn(live, "Five.")
	blitztest.Lacks(t, said(lastRequest(server)), "Apples.")
	spent := decode[struct{ Usage streamio.TurnUsage }](t, command(t, live, "cost").Data)
	blitztest.Equal(t, "usage", spent.Usage, streamio.TurnUsage{Tokens: server.Ledger(), ModelCalls: 7})
	live.Finish().WantCode(0)
}
