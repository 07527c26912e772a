package script_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/script"
)

func load(t *testing.T, content string) (*script.Script, error) {
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return script.Load(path)
}

func ask(t *testing.T, s *script.Script, messages ...*model.Message) (*model.Reply, error) {
	return s.Generate(t.Context(), &model.Request{Messages: messages})
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestAScriptReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = `{"text":"é","calls":[{"name":"grep","args":{"pattern": "a"}},{"name":"list_files"}]}` + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, content := range []string{clean, "\uFEFF" + clean, "\r\n  " + strings.TrimSpace(clean) + " \r\n\r\n", strings.Replace(clean, "text", "Text", 1), utf16} {
		s, err := load(t, content)
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := ask(t, s)
		calls := reply.Message.Calls()
		if got := fmt.Sprintf("%s %s%s %s%s", reply.Message.Text(), calls[0].Name, calls[0].Args, calls[1].Name, calls[1].Args); got != `é grep{"pattern":"a"} list_files{}` {
			t.Errorf("%q gave %s", content, got)
		}
	}
}

func TestABadScriptIsRefusedWithItsLine(t *testing.T) {
	for content, words := range map[string]string{
		"\r\n\n":                      "is empty",
		"{}\n\n{\"call\":[]}":         `replies.jsonl:3: unknown field "call"`,
		"{\n\"text\":\"a\"\n}":        "replies.jsonl:1: unexpected EOF; a script has one reply a line",
		`[{"text":"a"}]`:              ":1: the line is not a JSON object",
		`{"text":"a"},`:               ":1: there is more after",
		`{"calls":[{"args":{}}]}`:     `:1: a call has no "name"`,
		`{"text":"a","stop":"early"}`: `"stop" is "early"`,
	} {
		_, err := load(t, content)
		wantError(t, err, words)
	}
}

func TestARunThatLeavesOrOutlastsItsScriptFails(t *testing.T) {
	s, _ := load(t, "\n"+`{"expect":"FAIL","text":"One test fails."}`)
	history := func(outputs ...string) []*model.Message {
		messages := []*model.Message{model.UserText("An old FAIL."), {Role: model.Assistant}}
		for _, output := range outputs {
			messages = append(messages, &model.Message{Role: model.User, Blocks: []model.Block{{Result: &model.Result{Output: output}}}})
		}
		return messages
	}
	_, err := ask(t, s, history("PASS")...)
	wantError(t, err, `replies.jsonl:2: the run has left the script: expected "FAIL" in the newest message, which is "PASS"`)
	if _, err := ask(t, s, history("--- FAIL", "another result")...); err != nil {
		t.Error(err)
	}
	_, err = ask(t, s, history("More?")...)
	wantError(t, err, `replies.jsonl:2: the script ends here, but the run needs a reply to "More?"`)
}

func TestConcurrentRequestsEachTakeOneReply(t *testing.T) {
	s, _ := load(t, strings.Repeat(`{"calls":[{"name":"glob"}]}`+"\n", 20))
	var group sync.WaitGroup
	var seen sync.Map
	for range 20 {
		group.Go(func() {
			reply, _ := ask(t, s)
			if _, twice := seen.LoadOrStore(reply.Message.Calls()[0].WireID, true); twice {
				t.Error("a reply was given twice")
			}
		})
	}
	group.Wait()
}

func TestARecordingReplaysTheSameReplies(t *testing.T) {
	const lines = `{"text":"a <b>\n\"c\"","calls":[{"name":"x","args":{"n":9007199254740993}},{"name":"y","args":"{\"broken"}]}
{"text":"cut","stop":"truncated"}
{}
`
	original, _ := load(t, lines)
	path := filepath.Join(t.TempDir(), "recorded.jsonl")
	recorder, err := script.Record(path)
	if err != nil {
		t.Fatal(err)
	}
	defer recorder.Close()
	var stops []model.Stop
	for range 3 {
		reply, _ := ask(t, original)
		stops = append(stops, reply.Stop)
		if recorder.Add(&model.Request{}, reply) != nil {
			t.Fatal("the reply was not recorded")
		}
	}
	if recorded, _ := os.ReadFile(path); string(recorded) != lines || !reflect.DeepEqual(stops, []model.Stop{model.Finished, model.Truncated, model.Finished}) {
		t.Errorf("recorded %s with %v", recorded, stops)
	}
}
