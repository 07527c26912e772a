package blitztest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// RunScripts runs testdata/*.txtar with testscript. $WORK is the workspace, the
// environment is a [Project]'s, and git can commit. If a script has a file
// replies.jsonl, that is the default model. There are two more commands, whose
// runs are checked like any other:
//
//	[!] blitz ARGS…       must exit 0, or with ! must not
//	status N blitz ARGS…  must exit N
func RunScripts(t *testing.T) {
	t.Helper()
	path := Binary(t)
	testscript.Run(t, testscript.Params{
		Dir:                "testdata",
		RequireUniqueNames: true,
		Setup: func(e *testscript.Env) error {
			p := New(t, nil)
			p.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+p.Env.Get("PATH"))
			if replies := filepath.Join(e.WorkDir, "replies.jsonl"); p.Exists(replies) {
				p.Setenv("BLITZ_MODEL", "script/"+replies)
			}
			e.Vars = append(append(e.Vars, p.Env...), gitIdentity()...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"blitz": func(ts *testscript.TestScript, mustFail bool, args []string) {
				if code := runInScript(ts, path, args); (code != 0) != mustFail {
					ts.Fatalf("unexpected exit code %d", code)
				}
			},
			"status": func(ts *testscript.TestScript, negated bool, args []string) {
				if negated || len(args) < 2 || args[1] != "blitz" {
					ts.Fatalf("usage: status N blitz ARGS…")
				}
				if code := runInScript(ts, path, args[2:]); strconv.Itoa(code) != args[0] {
					ts.Fatalf("the exit code is %d, want %s", code, args[0])
				}
			},
		},
	})
}

func runInScript(ts *testscript.TestScript, path string, args []string) (code int) {
	err := ts.Exec(path, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	out := &Output{args: args, Stdout: ts.ReadFile("stdout"), Stderr: ts.ReadFile("stderr"), Code: code}
	ts.Check(out.check(writesLines(args)))
	return code
}
