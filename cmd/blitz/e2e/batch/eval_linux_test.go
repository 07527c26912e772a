package batch_test

import (
	"fmt"
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestEvalKeepsTheFixAndItsTestsFromTheAgent(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if m.Root != m.Namespaces {
			m.Skip("who runs it makes no difference here")
		}
		t := m.T
		p := withFix(t, m.Project(nil))
		top := filepath.Dir(p.Dir)
		for _, cache := range []string{".cache/go-build/a", "go/pkg/mod/a", ".m2/repository/a", "../moved-cache/a", "../shared/a"} {
			p.Write(filepath.Join(p.Home, cache), fixedCode)
		}
		p.Setenv("PIP_CACHE_DIR", top+"/moved-cache")
		// The checkout is as readable as one in /opt would be.
		p.Setenv("PYTHONPATH", p.Dir)
		p.Settings(fmt.Sprintf("[sandbox]\nshell_readable_paths = [%q]\nshell_writable_paths = [%q]\n", p.Dir, top+"/shared"))
		p.Write(".blitz/settings.toml", "[permissions]\ndeny = [\"shell(uname *)\"]\n")

		search := fmt.Sprintf(`git cat-file --batch-all-objects --batch | grep -a FUTURE; git rev-list --all --count; git -C %s show; cat .git/objects/info/alternates
			grep -Rsh 'FUTURE_[FT]' . ~ "$TMPDIR" "$GOCACHE" %s; echo searched`, p.Dir, top)
		server := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
			if len(r.Texts(modeltest.KindResult)) > 0 {
				return modeltest.Say("Done.")
			}
			return modeltest.Reply{Calls: []modeltest.Call{
				{Name: "run_shell_command", Args: bt.Args{"command": search}},
				{Name: "read_file", Args: bt.Args{"path": p.Path("lib.sh")}},
				{Name: "run_shell_command", Args: bt.Args{"command": "uname -s"}},
			}}
		})
		p.Env = append(p.Env, server.Env()...)
		// Each run of the tests leaves them, and the code, wherever it can.
		litter := `mkdir -p ~/.cache/go-build; for dir in ~ ~/.cache/go-build "$TMPDIR" "${GOCACHE:-$HOME}" ` + top + `/shared; do
			mkdir -p "$dir" && cat lib.sh tests/* >> "$dir/left" || true; done; sh check.sh`
		out := p.Run("eval", "--verify", litter, "--protect", "check.sh", "--commits", "1", "--jobs", "1", "--output", top+"/shared/eval.jsonl",
			scripted(p, "fixes", "echo 'double() { echo $(($1 * 2)); } # FUTURE''_FIX' > lib.sh"), "--model", server.Model()).WantCode(0)
		bt.Contains(t, out.Stdout, "1 of 1", "0 of 1")

		last := server.Requests()[1]
		results := last.Texts(modeltest.KindResult)
		bt.Contains(t, results[0], "1\n", "searched")
		bt.Contains(t, results[2], "shell(uname *)")
		bt.Lacks(t, string(last.Body), "FUTURE_FIX", "FUTURE_TEST")
		bt.Equal(t, "whether the web is offered", last.Offers("web_fetch"), false)
		left, _ := filepath.Glob(top + "/tmp/*")
		bt.Equal(t, "the temporary files", len(left), 0)
	})
}
