//go:build unix

package sessions_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func run(command string) modeltest.Reply {
	return modeltest.Use("run_shell_command", args{"command": command})
}

// meanwhile runs a turn of some calls. While the model thinks before the reply with
// a given index, the user does what saves has for it.
func meanwhile(t *testing.T, p *blitztest.Project, calls []modeltest.Reply, saves map[int]func(), flags ...string) (out *blitztest.Output, patch string) {
	use(p, modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if save := saves[r.Index]; save != nil {
			save()
		}
		if r.Index < len(calls) {
			return calls[r.Index]
		}
		return modeltest.Say("Done.")
	}))
	patch = filepath.Join(t.TempDir(), "turn.patch")
	return p.Exec(append(flags, "--permission-mode", "bypass", "--patch", patch, "Go.")...), patch
}

func TestWhatTheUserSavesBetweenCallsIsNotTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"mine.txt": "old\n", "gone.txt": "old\n", "theirs.txt": "old\n", ".gitignore": "*.log\n"})
	p.Commit()
	out, patch := meanwhile(t, p, []modeltest.Reply{
		modeltest.Use("write_file", args{"path": "dir/agent.txt", "content": "a\n"}),
		run("echo new > theirs.txt; echo > agent.log"),
		run("echo more >> theirs.txt"),
	}, map[int]func(){
		1: func() { p.Write("dir/notes.txt", "mine\n") },
		2: func() { _ = os.Remove(p.Path("gone.txt")) },
		3: func() {
			p.Write("mine.txt", "new\n")
			p.Write("mine.log", "new\n")
		},
	}, "--verify", "touch check.log")
	result := out.Want(streamio.Success)
	blitztest.Equal(t, "files_changed", result.FilesChanged, []string{"dir/agent.txt", "theirs.txt"})
	blitztest.Equal(t, "left_out", result.LeftOut, []string{"agent.log"})
	blitztest.Lacks(t, p.Read(patch), "mine", "gone.txt")

	live := p.Drive("--continue")
	defer live.Finish()
	command(t, live, "undo")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain", "-uall"), "D gone.txt\n M mine.txt\n?? dir/notes.txt")
}

func TestAPatchHasOnlyTheAgentsLinesOfAFileThatBothEdited(t *testing.T) {
	t.Parallel()
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	p := blitztest.New(t, files{"apart.txt": lines, "mixed.txt": "1\n"})
	p.Commit()
	out, patch := meanwhile(t, p, []modeltest.Reply{
		run("sed s/1/one/ apart.txt > t; mv t apart.txt; echo agent > mixed.txt"),
		modeltest.Use("edit_file", args{"path": "apart.txt", "old_string": "9", "new_string": "nine"}),
		run("echo agent, user and agent > mixed.txt"),
	}, map[int]func(){1: func() {
		p.Write("apart.txt", strings.Replace(p.Read("apart.txt"), "5", "mine", 1))
		p.Write("mixed.txt", "agent and user\n")
	}})
	out.Want(streamio.Success)
	blitztest.Contains(t, out.Notices(), "someone else made to the agent's lines in mixed.txt")

	live := p.Drive("--continue")
	defer live.Finish()
	refused(t, live, "undo", "apart.txt, mixed.txt")
	p.Git("checkout", ".")
	p.Git("apply", patch)
	blitztest.Equal(t, "apart.txt", p.Read("apart.txt"), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n")
}

func TestWhatABackgroundCommandOrACheckChangesIsTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	out, _ := meanwhile(t, p, []modeltest.Reply{
		modeltest.Use("run_shell_command", args{"command": "until test -e go; do sleep 0.01; done; rm go; touch late", "background": true}),
		modeltest.Use("shell_output", args{"id": 1, "wait_seconds": 60}),
	}, map[int]func(){1: func() { p.Write("go", "") }}, "--verify", "touch formatted")
	blitztest.Equal(t, "files_changed", out.Want(streamio.Success).FilesChanged, []string{"formatted", "late"})
}

func TestWhatAHookChangesIsTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Settings("[[hooks.stop]]\ncommand = 'echo formatted >> a.txt; touch b.txt'\n")
	out, patch := meanwhile(t, p, []modeltest.Reply{modeltest.Use("write_file", args{"path": "a.txt", "content": "a\n"})}, nil)
	blitztest.Equal(t, "files_changed", out.Want(streamio.Success).FilesChanged, []string{"a.txt", "b.txt"})
	blitztest.Contains(t, p.Read(patch), "+formatted")
}

func TestLeftOutTellsNewFilesFromOldOnesInAnIgnoredFolder(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".gitignore": "build/\ndeps/\n"})
	p.Commit()
	p.Write("build/deep/old.o", "")
	out, _ := meanwhile(t, p, []modeltest.Reply{
		run("echo > build/deep/report.md; mkdir -p deps/a; cd deps/a; touch $(seq 30)"),
		modeltest.Use("write_file", args{"path": "build/in-patch.md", "content": "a\n"}),
	}, nil, "--verify", "touch build/deep/coverage")
	blitztest.Equal(t, "left_out", out.Want(streamio.Success).LeftOut, []string{"build/deep/report.md", "deps/"})
}

func TestAWriteThatTheSystemDoesNotReportIsStillTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"src/a.txt": "old\n", "mine.txt": "old\n", "out/keep": "", ".gitignore": "out/\n"})
	p.Commit()
	out, _ := meanwhile(t, p, []modeltest.Reply{run("ln src/a.txt out/a; echo new >> out/a; rm out/a")},
		map[int]func(){1: func() { p.Write("mine.txt", "new\n") }})
	blitztest.Equal(t, "files_changed", out.Want(streamio.Success).FilesChanged, []string{"src/a.txt"})
}

func TestEditsBeforeAndAfterTheFirstCommandAreUndoneTogether(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "old\n", "gone.txt": "old\n", "mine.txt": "old\n", ".gitignore": "*.log\n"})
	p.Commit()
	use(p, modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.Index == 4 {
			p.Write("mine.txt", "new\n")
		}
		return []modeltest.Reply{
			modeltest.Use("edit_file", args{"path": "a.txt", "old_string": "old", "new_string": "new"}),
			modeltest.Use("delete_file", args{"path": "gone.txt"}),
			modeltest.Use("write_file", args{"path": "new/dir/b.log", "content": "b\n"}),
			modeltest.Use("write_file", args{"path": "passing.txt", "content": "c\n"}),
			run("echo more | tee -a a.txt new/dir/b.log; rm passing.txt"),
			modeltest.Say("Done."),
		}[r.Index]
	}))
	result := p.Exec("--permission-mode", "bypass", "Go.").Want(streamio.Success)
	blitztest.Equal(t, "files_changed", result.FilesChanged, []string{"a.txt", "gone.txt", "new/dir/b.log"})

	live := p.Drive("--continue")
	defer live.Finish()
	command(t, live, "undo")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain", "--ignored"), "M mine.txt")
	if _, err := os.Stat(p.Path("new")); err == nil {
		t.Error("the folder that the turn made is still there")
	}
}

func TestAWriteThatTheSystemDoesNotReportIsNeverTakenForTheUsers(t *testing.T) {
	t.Parallel()
	hidden := run("ln src/a.txt out/a; echo new >> out/a; rm out/a")
	for name, test := range map[string]struct {
		calls []modeltest.Reply
		saved string
	}{
		"the link stays":            {calls: []modeltest.Reply{run("ln src/a.txt lib/b.log; echo new >> lib/b.log; ln src/a.txt lib/c.txt")}},
		"the user saves beside it":  {calls: []modeltest.Reply{hidden}, saved: "src/mine.txt"},
		"a tool edits it next":      {calls: []modeltest.Reply{hidden, modeltest.Use("edit_file", args{"path": "src/a.txt", "old_string": "old", "new_string": "older"})}},
		"a tool writes out of view": {calls: []modeltest.Reply{hidden, modeltest.Use("write_file", args{"path": "out/report", "content": "r\n"})}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, files{"src/a.txt": "old\n", "lib/keep": "", "out/keep": "", ".gitignore": "out/\n*.log\n"})
			p.Commit()
			out, patch := meanwhile(t, p, test.calls, map[int]func(){1: func() {
				if test.saved != "" {
					p.Write(test.saved, "mine\n")
				}
			}})
			out.Want(streamio.Success)
			blitztest.Contains(t, p.Read(patch), "a/src/a.txt", "\n+new\n")
			blitztest.Lacks(t, p.Read(patch), "mine")
			blitztest.Lacks(t, out.Stdout, "someone else")
		})
	}
}

func TestTheUsersSaveDoesNotHideTheTurnsChangesFromItsChecks(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"check.sh": "exit 1\n", "mine.txt": "old\n"})
	p.Commit()
	out, _ := meanwhile(t, p, []modeltest.Reply{run("echo 'exit 0' > check.sh")},
		map[int]func(){1: func() { p.Write("mine.txt", "new\n") }}, "--verify", "sh check.sh", "--protect", "check.sh")
	out.Want(streamio.VerifyFailed)
}

func TestFilesThatAnEditIgnoresAreStillCovered(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "old\n"})
	p.Commit()
	p.Write("data/only-copy.csv", "1\n")
	use(p, modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		return []modeltest.Reply{
			modeltest.Use("write_file", args{"path": "b.txt", "content": "b\n"}),
			modeltest.Use("write_file", args{"path": ".gitignore", "content": "data/\n"}),
			run("rm -r data"),
			modeltest.Say("Done."),
		}[r.Index]
	}))
	result := p.Exec("--permission-mode", "bypass", "Go.").Want(streamio.Success)
	blitztest.Equal(t, "files_changed", result.FilesChanged, []string{".gitignore", "b.txt", "data/only-copy.csv"})

	live := p.Drive("--continue")
	defer live.Finish()
	command(t, live, "undo")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain", "-uall"), "?? data/only-copy.csv")
}

func TestTheUsersSaveInAFolderThatIsNotWatchedIsNotTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "old\n", "out/keep": "", ".gitignore": "out/\n"})
	p.Commit()
	_, patch := meanwhile(t, p, []modeltest.Reply{
		run("echo new > a.txt"),
		modeltest.Use("write_file", args{"path": "out/report", "content": "agent\n"}),
	}, map[int]func(){2: func() { p.Write("out/report", "mine\n") }})
	blitztest.Contains(t, p.Read(patch), "+agent")
	blitztest.Lacks(t, p.Read(patch), "mine")
}
