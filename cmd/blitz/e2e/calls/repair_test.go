//go:build unix

// Package calls_test holds calls as real models and their servers write them.
package calls_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// script makes the model write each call, given as a name and the bytes of its arguments.
func script(p *bt.Project, calls ...[2]string) {
	var lines strings.Builder
	for _, call := range calls {
		name, _ := json.Marshal(call[0])
		args, _ := json.Marshal(call[1])
		fmt.Fprintf(&lines, `{"calls":[{"name":%s,"args":%s}]}`+"\n", name, args)
	}
	p.ScriptLines(lines.String() + strings.Repeat(`{"text":"Done."}`+"\n", 3))
}

// try runs one call in a small project, and returns it as it was understood.
func try(t *testing.T, name, args string) (*bt.Project, *streamio.ToolCall, *streamio.ToolResult) {
	t.Helper()
	p := bt.New(t, bt.Files{"a.txt": "one\ntwo\nthree\n404\n", "lib/a.txt": "inner\n"})
	script(p, [2]string{name, args})
	out := p.Exec("--permission-mode", "accept-edits", "--allow", "shell(*)", "Go on.")
	return p, bt.One[*streamio.ToolCall](out), bt.One[*streamio.ToolResult](out)
}

func TestACallWithOneMeaningIsUnderstood(t *testing.T) {
	const read = `read_file {"path":"a.txt"}`
	for kind, c := range map[string][3]string{
		"a number in quotes":       {"read_file", `{"path":"a.txt","end_line":"2"}`, `read_file {"path":"a.txt","end_line":2}`},
		"Python's True in quotes":  {"list_files", `{"recursive":"True"}`, `list_files {"recursive":true}`},
		"a list in quotes":         {"edit_file", `{"path":"a.txt","edits":"[{'oldText': 'one\ntwo', 'newText': '2'}]"}`, `edit_file {"path":"a.txt","edits":[{"old_string":"one\ntwo","new_string":"2"}]}`},
		"placeholders":             {"grep", `{"pattern":"o","context":"","path":null,"glob":[],"ignore_case":"None"}`, `grep {"pattern":"o"}`},
		"digits for text":          {"grep", `{"pattern":404}`, `grep {"pattern":"404"}`},
		"text in a list":           {"read_file", `{"path":["a.txt"]}`, read},
		"an item for a list":       {"todo", `{"tasks":{"content":"x","status":"Done"}}`, `todo {"tasks":[{"content":"x","status":"done"}]}`},
		"an object for a file":     {"write_file", `{"path":"p.json","content":{"z":1.10,"a":[]}}`, `write_file {"path":"p.json","content":"{\n  \"z\": 1.10,\n  \"a\": []\n}\n"}`},
		"raw control characters":   {"write_file", "{\"path\":\"b\",\"content\":\"x\n\ty\"}", `write_file {"path":"b","content":"x\n\ty"}`},
		"a lone backslash":         {"grep", `{"pattern":"\d+\."}`, `grep {"pattern":"\\d+\\."}`},
		"a Python dict":            {"list_files", `{'path': 'lib', 'recursive': False,}`, `list_files {"path":"lib","recursive":false}`},
		"bare names":               {"read_file", `{path:"a.txt"}`, read},
		"doubled braces":           {"read_file", `{{"path":"a.txt"}}`, read},
		"a template's quotes":      {"read_file", `{path:<|"|>a.txt<|"|>}`, read},
		"a brace too many":         {"read_file", `{"path":"a.txt"}}`, read},
		"a fence and a tag":        {"read_file", "```json\n{\"path\":\"a.txt\"}\n```</tool_call>", read},
		"arguments streamed twice": {"read_file", `{}{"path":"a.txt"}{"path": "a.txt"}`, read},
		"an envelope":              {"read_file", `{"name":"read_file","arguments":"{\"path\":\"a.txt\"}"}`, read},
		"a channel after the name": {"functions.read_file<|channel|>analysis", `{"path":"a.txt"}`, read},
		"space and an index":       {" read_file:0", `{"path":"a.txt"}`, read},
		"a name streamed twice":    {"read_fileread_file", `{"path":"a.txt"}`, read},
		"camel case":               {"ReadFile", `{"filePath":"a.txt","path":"a.txt"}`, read},
		"Claude Code's Read":       {"Read", `{"file_path":"a.txt","offset":2,"limit":"2"}`, `read_file {"path":"a.txt","start_line":2,"end_line":3}`},
		"Claude Code's Grep":       {"Grep", `{"pattern":"O","-i":true,"output_mode":"files_with_matches"}`, `grep {"pattern":"O","ignore_case":true,"files_only":true}`},
		"Claude Code's Bash":       {"Bash", `{"command":"ls","timeout":30000,"description":"List"}`, `run_shell_command {"command":"ls","timeout_seconds":30,"description":"List"}`},
		"Codex's plan":             {"update_plan", `{"plan":[{"step":"x","status":"completed"}]}`, `todo {"tasks":[{"content":"x","status":"done"}]}`},
		"Codex's shell":            {"shell", `{"command":["bash","-lc","ls | wc"],"timeout_ms":9500}`, `run_shell_command {"command":"ls | wc","timeout_seconds":9.5}`},
		"a command as its words":   {"container.exec", `{"cmd":["echo","a b","$HOME"]}`, `run_shell_command {"command":"echo 'a b' '$HOME'"}`},
		"an empty text that fits":  {"edit_file", `{"path":"a.txt","old_string":"two","new_string":""}`, `edit_file {"path":"a.txt","old_string":"two","new_string":""}`},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			_, call, result := try(t, c[0], c[1])
			bt.Equal(t, "the call", call.Name+" "+string(call.Args), c[2])
			if result.IsError {
				t.Error(result.Output)
			}
		})
	}
}

func TestACallInDoubtDoesNothingAndSaysWhy(t *testing.T) {
	for kind, c := range map[string][3]string{
		"an unknown argument":       {"run_shell_command", `{"command":"rm a.txt","folder":"lib"}`, `"folder" is unknown`},
		"an unknown inner argument": {"edit_file", `{"path":"a.txt","edits":[{"path":"lib/a.txt","old_string":"one","new_string":""}]}`, `"path" is unknown`},
		"two names that disagree":   {"delete_file", `{"path":"a.txt","file_path":"lib/a.txt"}`, "twice"},
		"two calls in one":          {"delete_file", `{"path":"a.txt"}{"path":"lib/a.txt"}`, "one call for each"},
		"a call cut short":          {"run_shell_command", `{"command":"rm a.txt`, "ends too early"},
		"a Windows path":            {"write_file", `{"path":"a.txt","content":"C:\new\dir"}`, "no escape"},
		"an argument in the name":   {"run_shell_command<arg_key>workdir</arg_key>lib", `{"command":"rm a.txt"}`, "no tool named"},
		"two names in one":          {"read_filedelete_file", `{"path":"a.txt"}`, "no tool named"},
		"an operator among words":   {"shell", `{"command":["rm","b","&&","cat","a.txt"]}`, "want string"},
		"a timeout of either unit":  {"Bash", `{"command":"rm a.txt","timeout":1800}`, "timeout_seconds"},
		"a needed argument":         {"write_file", `{"path":"a.txt","content":null}`, "got null"},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p, _, result := try(t, c[0], c[1])
			bt.Contains(t, result.Output, c[2])
			bt.Equal(t, "a.txt", p.Read("a.txt"), "one\ntwo\nthree\n404\n")
		})
	}
}

func TestRulesHooksAndTheAuditSeeTheRepairedCallAndTheTranscriptTheModels(t *testing.T) {
	p := bt.New(t, bt.Files{"a.txt": "kept\n"})
	seen := filepath.Join(p.Home, "seen")
	p.Settings(fmt.Sprintf("[[hooks.pre_tool]]\ncommand = 'cat >> %s'\n", seen))
	script(p, [2]string{"Bash", `{'cmd': 'rm a.txt'}`}, [2]string{"Read", `{"file_path":"a.txt"}`})
	out := p.Exec("--allow", "shell(*)", "--deny", "shell(rm *)", "Go on.")
	bt.Contains(t, out.ToolOutputs()[0], "Denied")
	bt.Contains(t, p.Read(seen), `"read_file"`, `"path":"a.txt"`)

	var audit, transcript string
	filepath.WalkDir(p.BlitzHome, func(path string, _ os.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		if filepath.Base(filepath.Dir(path)) == "audit" {
			audit += string(text)
		} else if strings.HasSuffix(path, ".jsonl") {
			transcript += string(text)
		}
		return nil
	})
	bt.Contains(t, audit, `"run_shell_command"`, `{"command":"rm a.txt"}`)
	bt.Contains(t, transcript, `"Bash"`, `{'cmd': 'rm a.txt'}`, `{"file_path":"a.txt"}`)
}

func TestLaterRequestsRepeatACallInAFormThatAPIsTake(t *testing.T) {
	for _, api := range []modeltest.API{modeltest.Anthropic, modeltest.Responses, modeltest.Chat} {
		p := bt.New(t, bt.Files{"unusual.txt": "x"})
		server := modeltest.New(t, api, modeltest.Use("functions.glob<|channel|>json", `{'pattern': 'unus*'}`), modeltest.Say("Done."))
		p.Env = append(p.Env, server.Env()...)
		p.Exec("--model", server.Model(), "Go on.").Want(streamio.Success)
		second := string(server.Requests()[1].Body)
		bt.Contains(t, second, "unus*", "unusual.txt")
		bt.Lacks(t, second, "functions.glob", "'pattern'")
	}
}

func TestADriverGetsRepairedArgumentsAndThoseThatItDidNotDeclare(t *testing.T) {
	p := bt.New(t, nil)
	script(p, [2]string{"Tag-Issue", `{"id":"9007199254740993","labels":"bug","to":{"n":"2"},"note":"7","due":"","extra":null}`})
	live := p.Drive("--allow", "mcp(driver)")
	live.Write(`{"type":"tools","tools":[{"name":"tag_issue","description":"Tags.","read_only":true,"schema":{"type":"object","properties":{` +
		`"id":{"type":"integer"},"labels":{"type":"array"},"to":{"anyOf":[{"$ref":"#/$defs/to"},{"type":"string"}]},"note":{"type":["string","integer"]},` +
		`"due":{"pattern":"^\\d+$"}},"$defs":{"to":{"type":"object","properties":{"n":{"type":"integer"}}}}}}]}` + "\n")
	live.Send(&streamio.User{Text: "Go on."})
	request := bt.Next[*streamio.ToolRequest](live)
	bt.Equal(t, "the arguments", string(request.Args), `{"id":9007199254740993,"labels":["bug"],"to":{"n":2},"note":"7","extra":null}`)
	live.Send(&streamio.ToolResponse{ID: request.ID, Output: "tagged"})
	live.Finish().Want(streamio.Success)
}

func TestACallInANewerTemplateIsNotTakenForTheAnswer(t *testing.T) {
	for _, text := range []string{
		`<｜DSML｜invoke name="read_file">`, `<|tool_call_start|>[read_file(path='a')]`, `<function_calls>read_file(path="a")`,
		`<function=Bash><parameter=command>ls`,
	} {
		p := bt.New(t, nil)
		p.Script(bt.Say(text), bt.Say("Done.").After("as text"))
		bt.Contains(t, p.Exec("Go on.").WantCode(0).Stdout, "Done.")
	}
}
