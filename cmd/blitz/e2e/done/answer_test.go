// Package done_test holds runs to the promise that success means done.
package done_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func serve(p *blitztest.Project, server *modeltest.Server) *modeltest.Server {
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", server.Model())
	return server
}

func giveUp(reason string) blitztest.Reply {
	return blitztest.Call("give_up", blitztest.Args{"reason": reason})
}

func todo(statuses ...string) blitztest.Reply {
	var tasks []blitztest.Args
	for _, status := range statuses {
		tasks = append(tasks, blitztest.Args{"content": "Port a module", "status": status})
	}
	return blitztest.Call("todo", blitztest.Args{"tasks": tasks})
}

func TestAnAgentThatGivesUpKeepsItsWorkAndFailsTheRun(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Write("half.txt", "x"), giveUp(" "), giveUp("The vendor's header is missing.").After("give the reason"))
	result := p.Exec("--permission-mode", "accept-edits", "--verify", "true", "Port it.").WantCode(1).Want(streamio.Incomplete)
	blitztest.Contains(t, result.Error, "The vendor's header is missing.")
	blitztest.Equal(t, "files", result.FilesChanged, []string{"half.txt"})
}

func TestGivingUpNeedsNoPermission(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"plan", "default", "dont-ask"} {
		p := blitztest.New(t, blitztest.Files{".blitz/commands/look.md": "---\nallowed-tools: [read_file]\n---\nLook."})
		p.Script(giveUp("No."))
		p.Exec("--permission-mode", mode, "/look").Want(streamio.Incomplete)
	}
}

func TestASubAgentThatGivesUpFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(
		blitztest.Call("invoke_agent", blitztest.Args{"agent": "explorer", "prompt": "Find the parser."}),
		giveUp("There is no parser."),
		blitztest.Say("It has none.").After("There is no parser."),
	)
	p.Exec("Is there a parser?").Want(streamio.Success)
}

func TestAnAnswerThatLooksUnfinishedIsQuestionedOnce(t *testing.T) {
	t.Parallel()
	say := blitztest.Say
	denied := blitztest.Shell("touch made")
	const asked = "Is the task done?"
	for name, c := range map[string]struct {
		replies []blitztest.Reply
		want    streamio.Status
	}{
		"open tasks, given up": {[]blitztest.Reply{todo("done", "pending"), say("Half."), giveUp("Too hard.").After(asked)}, streamio.Incomplete},
		"open tasks, upheld":   {[]blitztest.Reply{todo("in_progress"), say("Done."), say("Yes, done.").After(asked)}, streamio.Success},
		"no open tasks":        {[]blitztest.Reply{todo("done"), say("Done.")}, streamio.Success},
		"a denial":             {[]blitztest.Reply{denied, say("I could not."), giveUp("Denied.").After(asked)}, streamio.Incomplete},
		"a denial, then work":  {[]blitztest.Reply{denied, blitztest.Write("made", ""), say("Done.")}, streamio.Success},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			p.Script(c.replies...)
			result := p.Exec("--permission-mode", "accept-edits", "--deny", "shell(touch *)", "Port it.").Want(c.want)
			blitztest.Equal(t, "model calls", result.Usage.ModelCalls, len(c.replies))
		})
	}
}

func TestAnEarlierPromptsOpenTasksAreNotHeldAgainstTheNext(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(todo("pending"), giveUp("Later."), blitztest.Say("It is Tuesday."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Port it."}, &streamio.User{Text: "What day is it?"})
	blitztest.Equal(t, "model calls", live.Finish().Want(streamio.Incomplete, streamio.Success).Usage.ModelCalls, 1)
}

func TestACallWrittenAsTextIsNoAnswer(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Let me look.\n<tool_call>\n{\"name\": \"glob\", \"arguments\": {\"pattern\": \"*\"}}\n</tool_call>",
		"<tool_call>glob\n<arg_key>pattern</arg_key><arg_value>*</arg_value></tool_call>",
		`[TOOL_CALLS]glob[ARGS]{"pattern":"*"}`,
		`<minimax:tool_call><invoke name="glob"><parameter name="pattern">*</parameter></invoke>`,
		`<|channel|>commentary to=functions.glob <|message|>{"pattern":"*"}`,
		"I will list them.\n```json\n{\n  \"name\": \"glob\",\n  \"arguments\": {\"pattern\": \"*\"}\n}\n```",
	} {
		p := blitztest.New(t, nil)
		p.Script(blitztest.Say(text), blitztest.Say("None.").After("as text"))
		blitztest.Equal(t, "answer", p.Exec("List the files.").Want(streamio.Success).Result, "None.")
		p.Script(blitztest.Say(text), blitztest.Say(text), blitztest.Say(text))
		blitztest.Contains(t, p.Exec("List the files.").Want(streamio.Stuck).Error, "parser")
	}
}

func TestAnAnswerMayTalkAboutCallsAndThoughts(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Qwen writes `<function=glob>` for a call.",
		"Like so:\n```\n<tool_call>{\"name\": \"glob\"}</tool_call>\n```\nThe server parses it.",
		`{"name": "get_weather", "arguments": {"city": "Oslo"}}`,
		"The parser drops all between <think> and </think>\nand keeps the rest.",
		"It ends at `</think>`.",
	} {
		p := blitztest.New(t, nil)
		p.Script(blitztest.Say(text))
		blitztest.Equal(t, "answer", p.Exec("Explain.").Want(streamio.Success).Result, text)
	}
}

func TestAThoughtIsNeverTheAnswer(t *testing.T) {
	t.Parallel()
	const draft = "```json\n[1]\n```"
	for _, texts := range [][]string{
		{"<think>" + draft + "</think>[2]"},
		{"Perhaps " + draft + "\n</think>\n\n[2]"},
		{"\n<thinking>" + draft + "</thinking>\n<think>no</think> [2]"},
		{"<think>" + draft + "</think>", "[2]"},
		{"<think>" + draft, "[2]"},
	} {
		p := blitztest.New(t, nil)
		var replies []blitztest.Reply
		for _, text := range texts {
			replies = append(replies, blitztest.Say(text))
		}
		p.Script(replies...)
		result := p.Exec("--json-schema", `{"type":"array"}`, "Count.").Want(streamio.Success)
		blitztest.Equal(t, "answer", result.Result, "[2]")
		blitztest.Equal(t, "value", string(result.StructuredResult), "[2]")
	}
}

func TestCommentaryIsNoAnswer(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	serve(p, modeltest.New(t, modeltest.Responses, modeltest.Reply{Text: "I will start now.", Commentary: true}, modeltest.Say("Four.")))
	blitztest.Equal(t, "answer", p.Exec("Add two and two.").Want(streamio.Success).Result, "Four.")
}
