package compact_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/compact"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func size(messages []*model.Message) int64 {
	encoded, _ := json.Marshal(messages)
	return int64(len(encoded) / 4)
}

// Whatever is said, compacted and rewound, each call is followed by its result,
// the task survives, no remark points to text that is gone, and the stored log reads back as the same conversation.
func TestAnyHistoryStaysWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := transcript.InMemory(&transcript.History{}, transcript.Identity{})
		window := rapid.Int64Range(600, 20_000).Draw(t, "window")
		compactor := &compact.Compactor{
			Log: log, Window: &compact.Window{}, Threshold: 0.8, Estimate: size, Emit: func(streamio.Event) {},
			Measure: func() (int64, int64) { return size(log.Messages()), window },
			Price:   &limits.Price{Rates: limits.Rates{Input: 2, CachedInput: 1, CacheWrite: 2, Output: 10}},
			Continue: func(context.Context, *model.Message, int) (*model.Reply, error) {
				stop := rapid.SampledFrom([]model.Stop{model.Finished, model.Truncated}).Draw(t, "stop")
				return &model.Reply{Message: model.UserText("summary"), Stop: stop}, nil
			},
			Generate: func(context.Context, *model.Request) (*model.Reply, error) {
				return &model.Reply{Message: model.UserText("summary")}, nil
			},
		}
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		prompt := func(t *rapid.T) {
			must(log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: model.UserText(rapid.StringMatching("task-[a-z]{8}").Draw(t, "task"))}}))
		}
		prompt(t)
		t.Repeat(map[string]func(*rapid.T){
			"prompt": prompt,
			"step": func(t *rapid.T) {
				reply := &model.Message{Role: model.Assistant, Blocks: []model.Block{{Opaque: []byte(`{"signed":""}`)}, {Text: "text"}}}
				for range rapid.IntRange(0, 4).Draw(t, "calls") {
					reply.Blocks = append(reply.Blocks, model.Block{Call: &model.Call{WireID: "call_0", Args: []byte("{}")}})
				}
				must(log.Reply(reply))
				for _, call := range rapid.Permutation(reply.Calls()).Draw(t, "order") {
					must(log.Result(call, model.Result{Output: strings.Repeat("x", rapid.IntRange(0, 6000).Draw(t, "output"))}))
				}
			},
			"reads": func(t *rapid.T) {
				for range rapid.IntRange(1, 12).Draw(t, "reads") {
					name := rapid.StringMatching("[a-c]").Draw(t, "file")
					call := &model.Call{Name: "read_file", Args: []byte(`{"path":"` + name + `"}`)}
					must(log.Reply(&model.Message{Role: model.Assistant, Blocks: []model.Block{{Call: call}}}))
					text := strings.Repeat(name+rapid.StringMatching("[12]").Draw(t, "version"), 150)
					must(log.Result(call, model.Result{Output: text}))
					must(compactor.KeepRoom(context.Background()))
				}
			},
			"keep room": func(*rapid.T) { must(compactor.KeepRoom(context.Background())) },
			"recover": func(t *rapid.T) {
				must(compactor.Recover(context.Background(), rapid.IntRange(0, 1).Draw(t, "try"), nil))
			},
			"rewind": func(t *rapid.T) {
				must(log.Rewind(rapid.SampledFrom(log.State().Turns).Draw(t, "turn").Entry))
				prompt(t)
			},
			"": func(t *rapid.T) {
				checkWhole(t, log.State())
				history, err := log.History()
				must(err)
				if !reflect.DeepEqual(history.State.Messages, log.Messages()) {
					t.Fatal("the stored log reads back as another conversation")
				}
			},
		})
	})
}

func checkWhole(t *rapid.T, state *transcript.State) {
	var open []*model.Call
	var text strings.Builder
	wireIDs := map[string]bool{}
	hasText := map[string]bool{}
	for i, message := range state.Messages {
		text.WriteString(message.Text())
		result := message.Blocks[0].Result
		if (result != nil) != (len(open) > 0) || (result != nil && result.WireID != open[0].WireID) {
			t.Fatalf("message %d does not follow its call", i)
		}
		if result != nil {
			hasText[result.ID] = transcript.Droppable(result)
			if result.RepeatOf != "" && !hasText[result.RepeatOf] {
				t.Fatalf("%s points to the text of %s, which is gone", result.ID, result.RepeatOf)
			}
			open = open[1:]
			continue
		}
		open = message.Calls()
		for _, call := range open {
			if wireIDs[call.WireID] {
				t.Fatalf("the id %s is used twice", call.WireID)
			}
			wireIDs[call.WireID] = true
		}
	}
	if len(open) > 0 || state.Messages[0].Role != model.User {
		t.Fatal("the conversation starts or ends wrongly")
	}
	if task := state.LastTurn().Prompt.Message.Text(); !strings.Contains(text.String(), task) {
		t.Fatalf("%s is gone", task)
	}
}

func TestWhatTheUserAddsToATurnSurvivesTwoSummaries(t *testing.T) {
	log := transcript.InMemory(&transcript.History{}, transcript.Identity{})
	compactor := &compact.Compactor{
		Log: log, Window: &compact.Window{}, Emit: func(streamio.Event) {},
		Measure: func() (int64, int64) { return size(log.Messages()), 0 },
		Continue: func(context.Context, *model.Message, int) (*model.Reply, error) {
			return &model.Reply{Message: model.UserText("summary")}, nil
		},
	}
	for _, entry := range []transcript.Entry{
		{Turn: &transcript.Prompt{Message: model.UserText("Tidy up.")}},
		{Message: model.Note("A reminder.")},
		{Message: model.UserText("Leave the tests alone.")},
	} {
		if err := log.Append(entry); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		if err := compactor.Summarise(t.Context(), 0, len(log.Messages()), ""); err != nil {
			t.Fatal(err)
		}
	}
	if text := log.Messages()[0].Text(); strings.Count(text, "Leave the tests alone.") != 1 || strings.Contains(text, "A reminder.") {
		t.Errorf("the summary is %q", text)
	}
}
