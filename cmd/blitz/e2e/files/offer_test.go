//go:build unix

package files

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnAgentIsOfferedNoToolThatItCouldNeverUse(t *testing.T) {
	all := []string{"write_file", "edit_file", "delete_file", "apply_patch", "run_shell_command", "notebook_edit"}
	for name, c := range map[string]struct {
		agent string
		flags []string
		want  []string
	}{
		"a coder":                {agent: "coder", want: all},
		"a read-only sub-agent":  {agent: "explorer", want: []string{"run_shell_command"}},
		"a list of tools":        {agent: "reader"},
		"a list with one writer": {agent: "scribe", want: []string{"edit_file"}},
		"a read-only main agent": {flags: []string{"--agent", "reviewer"}, want: []string{"run_shell_command"}},
		"a review's rules":       {flags: []string{"--deny", "write(**)", "--deny", "delete(**)", "--deny", "shell(*)"}},
		"narrower rules":         {flags: []string{"--deny", "write(docs/**)", "--deny", "shell(rm *)"}, want: all},
		"plan mode, which ends":  {flags: []string{"--permission-mode", "plan"}, want: all},
	} {
		t.Run(name, func(t *testing.T) {
			p := blitztest.New(t, files{
				".blitz/agents/reader.md": "---\ndescription: Reads.\ntools: Read, Grep\n---\nRead.\n",
				".blitz/agents/scribe.md": "---\ndescription: Edits.\ntools: Read, edit_file(docs/**)\n---\nEdit.\n",
			})
			replies := []modeltest.Reply{modeltest.Say("Done.")}
			if c.agent != "" {
				invoke := modeltest.Call{Name: "invoke_agent", Args: `{"agent":"` + c.agent + `","prompt":"See a.ipynb."}`}
				replies = []modeltest.Reply{{Calls: []modeltest.Call{invoke}}, modeltest.Say("Seen."), modeltest.Say("Done.")}
			}
			server := modeltest.New(t, modeltest.Responses, replies...)
			p.Env = append(p.Env, server.Env()...)
			p.Exec(append(c.flags, "--model", server.Model(), "See a.ipynb.")...).Want(streamio.Success)
			var offered []string
			for _, tool := range server.Requests()[len(replies)/2].Tools {
				if slices.Contains(all, tool.Name) {
					offered = append(offered, tool.Name)
				}
			}
			blitztest.Equal(t, "the tools", offered, c.want)
		})
	}
}

func TestARefusalGivesOnlyARemedyThatWorks(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Settings("# mine\n")
	outside := p.Write(filepath.Join(p.Home, "app", ".env"), "# a remark\n")
	out := play(t, p, []step{
		fails("read_file", path(filepath.Join(p.BlitzHome, ".env.toml")), "no option opens it"),
		fails("read_file", path(outside), "--expose "+outside+" and --add-dir"),
	})
	blitztest.Lacks(t, out.ToolOutputs()[0], "--expose")
	play(t, p, []step{gives("read_file", path(outside), "1\t# a remark\n")}, "--expose", outside, "--add-dir", filepath.Dir(outside))
}
