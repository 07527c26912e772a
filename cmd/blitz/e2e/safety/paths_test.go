//go:build unix

package safety_test

import (
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestNothingExposesTheUsersSettings(t *testing.T) {
	p := project(t, nil)
	p.Settings("# a private remark\n")
	notes := p.Write(filepath.Join(p.BlitzHome, "notes.txt"), "an open remark")
	p.Script(read(notes), read(filepath.Join(p.BlitzHome, ".env.toml")), bt.Say("Done."))
	out := p.Exec("--add-dir", p.BlitzHome, "--expose", p.BlitzHome, "Read both.")
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[0], "an open remark")
	bt.Contains(t, out.ToolOutputs()[1], "is blocked")
	bt.Lacks(t, out.Stdout, "private remark")
}

func TestExposingALinkDoesNotExposeASecretOutsideTheWorkspace(t *testing.T) {
	p := project(t, nil)
	link(t, p, ".env", p.Write(filepath.Join(p.Home, ".netrc"), "# a private remark\n"))
	p.Write(filepath.Join(p.Home, "notes.txt"), "an open remark\n")
	// A real home folder is readable, but this one lies in the hidden temporary folder.
	p.Settings("[sandbox]\nshell_readable_paths = ['" + p.Home + "']\n")
	// A count shows that a file was read even if its text would be masked.
	p.Script(bt.Shell(`echo "open: $(cat ~/notes.txt | grep -c remark), secret: $(cat .env | grep -c remark)"`), bt.Say("Done."))
	out := p.Exec("--permission-mode", "bypass", "--expose", ".env", "Read it.")
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[0], "open: 1, secret: 0")
}

func TestABlockedNameIsClosedThoughItLinksToAnOrdinaryFile(t *testing.T) {
	p := project(t, bt.Files{"service/values.txt": "a private remark\n"})
	link(t, p, "service/.env", "values.txt")
	p.Script(read("service/.env"), bt.Say("Done."))
	out := p.Exec("Read it.")
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[0], "blocked")
	bt.Lacks(t, out.Stdout, "private remark")
}

func TestFileToolsOnlyReadTheCommandsTemporaryFolder(t *testing.T) {
	p := project(t, nil)
	var path string
	server := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		switch request.Index {
		case 0:
			return modeltest.Use("run_shell_command", bt.Args{"command": `echo scratch > "$TMPDIR/a.txt"; echo "$TMPDIR/a.txt"`})
		case 1:
			path, _, _ = strings.Cut(request.Newest(), "\n")
			return modeltest.Use("read_file", bt.Args{"path": path})
		case 2:
			return modeltest.Use("write_file", bt.Args{"path": path, "content": "x"})
		}
		return modeltest.Say("Done.")
	})
	p.Env = append(p.Env, server.Env()...)
	out := p.Exec("--permission-mode", "bypass", "Go on.")
	out.Want(streamio.Success)
	bt.Contains(t, out.ToolOutputs()[1], "scratch")
	bt.Contains(t, out.ToolOutputs()[2], "file tools only read")
}
