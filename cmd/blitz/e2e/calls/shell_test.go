//go:build unix

package calls_test

import (
	"os"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func in(workdir, command string) bt.Reply {
	return bt.Call("run_shell_command", bt.Args{"command": command, "workdir": workdir})
}

func TestACommandStartsInItsWorkdir(t *testing.T) {
	p := bt.New(t, bt.Files{"out/a": "1", "it's $here/out/a": "2"})
	p.Script(
		in("it's $here", "rm -r out"),
		in("missing", "true; rm -r out"),
		in("..", "touch escaped"),
		bt.Call("run_shell_command", bt.Args{"command": "pwd", "cwd": "out", "background": true}),
		bt.Call("shell_output", bt.Args{"id": 1, "wait_seconds": 30}),
		bt.Shell("ls"),
		bt.Say("Done."),
	)
	outputs := p.Exec("--allow", "shell(*)", "Go on.").ToolOutputs()
	bt.Equal(t, "the inner folder is there", p.Exists("it's $here/out"), false)
	bt.Equal(t, "the outer file", p.Read("out/a"), "1")
	bt.Contains(t, outputs[1], "No such file")
	bt.Contains(t, outputs[2], "outside the workspace")
	bt.Contains(t, outputs[4], "/out\n")
	bt.Contains(t, outputs[5], "it's $here")
}

func TestRulesReadACommandsPathsFromItsWorkdir(t *testing.T) {
	p := bt.New(t, bt.Files{"private/plan": "marker", "docs/draft": "marker", "docs/index": "public", "draft": "top"})
	if err := os.Symlink("docs", p.Path("link")); err != nil {
		t.Fatal(err)
	}
	p.Script(
		in("link", "cat draft"), in("docs", "echo x > index"), in("private", "ls"),
		in("docs", "cat ../draft index"), bt.Say("Done."), bt.Say("Done."),
	)
	outputs := p.Exec("--allow", "shell(*)", "--deny", "read(docs/draft)", "--deny", "write(docs/**)", "--deny", "read(private/**)", "Go on.").ToolOutputs()
	for _, output := range outputs[:3] {
		bt.Contains(t, output, "Denied")
	}
	bt.Contains(t, outputs[3], "toppublic")
}

const patch = "*** Begin Patch\n*** Add File: new.txt\n+$(date) it's\n*** End Patch\n"

func TestAPatchThroughTheShellIsACallOfApplyPatch(t *testing.T) {
	const document = " <<'EOF'\n" + patch + "EOF\n"
	for name, c := range map[string]struct {
		args    bt.Args
		created string
	}{
		"a here-document": {bt.Args{"command": "apply_patch" + document}, "new.txt"},
		"after cd":        {bt.Args{"command": "cd 'b c' && applypatch" + document, "workdir": "a"}, "a/b c/new.txt"},
		"as words":        {bt.Args{"command": []string{"apply_patch", patch}, "workdir": "a"}, "a/new.txt"},
		"a denied file":   {bt.Args{"command": "apply_patch" + document, "workdir": "locked"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := bt.New(t, nil)
			server := modeltest.New(t, modeltest.Chat, modeltest.Use("run_shell_command", c.args), modeltest.Say("Done."), modeltest.Say("Done."))
			p.Env = append(p.Env, server.Env()...)
			out := p.Exec("--model", "openai/gpt-5.4", "--permission-mode", "accept-edits", "--deny", "write(locked/**)", "Go on.")
			bt.Equal(t, "the tool", bt.One[*streamio.ToolCall](out).Name, "apply_patch")
			if c.created == "" {
				bt.Contains(t, out.ToolOutputs()[0], "Denied")
			} else {
				bt.Equal(t, "the file", p.Read(c.created), "$(date) it's\n")
			}
		})
	}
}

func TestAModelWithoutApplyPatchIsToldWhatToUse(t *testing.T) {
	p := bt.New(t, nil)
	p.Script(bt.Shell("apply_patch <<'EOF'\n"+patch+"EOF"), bt.Say("Done."))
	bt.Contains(t, p.Exec("--allow", "shell(*)", "Go on.").ToolOutputs()[0], "with a file tool")
}
