// Package secrets_test checks, through the binary, what keeps credentials from
// the model and out of patches.
package secrets_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func read(path string) blitztest.Reply {
	return blitztest.Call("read_file", blitztest.Args{"path": path})
}

func edit(path, from, to string) blitztest.Reply {
	return blitztest.Call("edit_file", blitztest.Args{"path": path, "old_string": from, "new_string": to})
}

// unconfined makes a project whose commands can read every file, so that only masks stand in the way.
func unconfined(t *testing.T, files blitztest.Files) *blitztest.Project {
	p := blitztest.New(t, files)
	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	return p
}

func TestCommittedFixtureIsListedEditedAndPatched(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"spec/.env.quoted": "COLOUR='red'\n"})
	p.Commit()
	// The second run finds the file changed, and not committed.
	for _, colours := range [][2]string{{"red", "green"}, {"green", "blue"}} {
		p.Script(blitztest.Call("glob", blitztest.Args{"pattern": "spec/.env*"}), edit("spec/.env.quoted", colours[0], colours[1]), blitztest.Say("Done."))
		out := p.Exec("--permission-mode", "accept-edits", "--patch", p.Home+"/out.patch", "Recolour.")
		blitztest.Equal(t, "changed", out.Want(streamio.Success).FilesChanged, []string{"spec/.env.quoted"})
		blitztest.Contains(t, out.ToolOutputs()[0], ".env.quoted")
		blitztest.Contains(t, p.Read(p.Home+"/out.patch"), "+COLOUR='"+colours[1]+"'")
	}
}

func TestOnlyACommitMakesAFixture(t *testing.T) {
	t.Parallel()
	p := unconfined(t, blitztest.Files{
		"filled/.env": "PORT=80\n", "empty/.env": "", "listed/.env": "A=b\n", "tests/id_rsa": "old\n",
		"deploy/id_rsa": "old\n", "deploy/.env": "DB_PASSWORD=hunter2\n",
	})
	p.Commit()
	p.Write("filled/.env", "PORT=80\nDB_PASSWORD=hunter2\n")
	p.Write("empty/.env", "A=b\n")
	p.Write("tests/id_rsa", "new\n")
	p.Write("staged/.env", "A=b\n")
	p.Git("add", "staged")
	p.Write("untracked/.env", "A=b\n")
	p.Settings("[sandbox]\nblocked_paths = ['listed/.env']\n")
	p.Script(
		blitztest.Shell("git add -A && git -c user.name=t -c user.email=t@example.com commit -qm all && echo committed"),
		read("untracked/.env"), read("staged/.env"), read("filled/.env"), read("empty/.env"), read("tests/id_rsa"), read("listed/.env"),
		read("deploy/id_rsa"), read("deploy/.env"),
		blitztest.Say("Done."),
	)
	outputs := p.Exec("--permission-mode", "bypass", "Look.").ToolOutputs()
	blitztest.Equal(t, "calls", len(outputs), 9)
	blitztest.Contains(t, outputs[0], "committed")
	for _, output := range outputs[1:] {
		blitztest.Contains(t, output, "blocked")
	}
}

func TestFixtureStaysOneWhateverTheAgentWritesInIt(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{".env.development": "PORT=80\n"})
	p.Commit()
	p.Script(edit(".env.development", "80", "80\nDB_PASSWORD=hunter2"), read(".env.development"), blitztest.Say("Done.").After("hunter2"))
	result := p.Exec("--permission-mode", "accept-edits", "Add it.").Want(streamio.Success)
	blitztest.Equal(t, "changed", result.FilesChanged, []string{".env.development"})
}
