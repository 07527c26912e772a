package batch_test

import (
	"fmt"
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
)

func TestNoTaskReachesTheCloneOfAnother(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Root {
			m.Skip("who runs it makes no difference here")
		}
		t := m.T
		p := m.Project(nil)
		outer := filepath.Join(filepath.Dir(p.Dir), "outer")
		other := p.Write(outer+"/r.patches/other.clone/repository/plans", "canary")
		// The clones are as readable as they would be in /opt.
		p.Settings(fmt.Sprintf("sandbox.shell_readable_paths = [%q]", outer))
		p.Write("tasks.jsonl", fmt.Sprintf(`{"id":"cloned","repository":%q,"prompt":"Go."}`+"\n"+`{"id":"local","prompt":"Go."}`, "file://"+p.Dir))
		model := scripted(p, "looks", "cat "+other+" > seen; git log --format=%s >> seen")
		flags := []string{"-o", outer + "/r.jsonl", "--permission-mode", "sandboxed", model}

		bt.Contains(t, p.Run(batch(append(flags, "--add-dir", outer)...)...).WantCode(2).Stderr, "change the others' clones")
		bt.Contains(t, p.Run(batch(append(flags, "--patches", ".")...)...).WantCode(2).Stderr, "a folder of its own")
		p.Run(batch(flags...)...).WantCode(0)
		for _, result := range byID(t, p.Read(outer+"/r.jsonl")) {
			bt.Contains(t, p.Read(result.Patch), "+Add the files")
			bt.Lacks(t, p.Read(result.Patch), "canary")
		}
	})
}

func TestATaskThatWorksBesideTheClonesCannotChangeThem(t *testing.T) {
	p, _ := project(t, "", echo)
	p.Git("init", "--quiet", "lib")
	p.Git("-C", "lib", "commit", "--quiet", "--allow-empty", "--message=Begin")
	const planted = "r.patches/other.clone/repository/planted"
	p.Write("tasks.jsonl", fmt.Sprintf(`{"id":"cloned","repository":%q,"prompt":"Go."}`+"\n"+`{"id":"here","prompt":"Go."}`, "file://"+p.Path("lib")))
	p.Script(bt.Write(planted, "a"), bt.Say("Done."), bt.Say("Done."))
	p.Run(batch("-o", "r.jsonl", "--permission-mode", "accept-edits")...).WantCode(0)
	bt.Equal(t, "whether the file was written", p.Exists(planted), false)
}
