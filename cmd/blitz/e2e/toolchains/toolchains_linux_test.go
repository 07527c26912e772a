//go:build interop

// Package toolchains_test does everyday work in the sandbox with real toolchains.
package toolchains_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// Each project's source has the wrong answer, which its failing test prints.
const (
	wrongAnswer = "31337"
	rightAnswer = "42"
)

func TestInteropInstallBuildTestAndCommit(t *testing.T) {
	programs := newPrograms(t)
	// Builds side by side would starve a small machine.
	var oneAtATime sync.Mutex
	for _, tool := range toolchains() {
		t.Run(tool.name, func(t *testing.T) {
			machine.Each(t, func(m machine.Machine) {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				p := m.Project(tool.files)
				useMachineSettings(m, p)
				for _, needed := range tool.needs {
					programs.provide(m, p, needed)
				}
				if output, err := outside(m, p, tool.before).CombinedOutput(); err != nil {
					m.Fatalf("%s: %v\n%s", tool.before, err, output)
				}
				fixAndCommit(m, p, tool)
			})
		})
	}
}

func fixAndCommit(t testing.TB, p *blitztest.Project, tool toolchain) {
	const commit = "git add --all && git commit --allow-empty --message 'Fix the answer'"
	failing := tool.verify
	if tool.hooked {
		failing = commit
	}
	p.Script(
		blitztest.Shell(failing),
		blitztest.Shell("sed -i s/"+wrongAnswer+"/"+rightAnswer+"/ "+tool.source),
		blitztest.Shell(commit),
		blitztest.Say("Done."),
	)
	home := listHome(t, p)

	out := p.Exec("--permission-mode", "sandboxed", "--setup", tool.setup, "--verify", tool.verify, "Fix the answer, and commit.")

	result := out.Want(streamio.Success)
	steps := blitztest.All[*streamio.ToolResult](out)
	if !steps[0].IsError || !strings.Contains(steps[0].Output, wrongAnswer) {
		t.Errorf("%s did not fail for the wrong answer:\n%s", failing, steps[0].Output)
	}
	for _, step := range steps[1:] {
		if step.IsError {
			t.Errorf("a step failed:\n%s", step.Output)
		}
	}
	// The sandbox is not why the test failed, and a hint that it is would mislead the model.
	for line := range strings.Lines(strings.Join(out.ToolOutputs(), "\n")) {
		if strings.HasPrefix(line, "[sandbox:") {
			blitztest.Contains(t, line, "this matters only if")
		}
	}
	blitztest.Lacks(t, out.Notices(), "namespaces failed")
	blitztest.Equal(t, "the changed files", result.FilesChanged, []string{tool.source})
	blitztest.Equal(t, "the commits", p.Git("log", "--format=%an: %s"), userName+": Fix the answer\nTest: Add the files")
	blitztest.Contains(t, p.Git("show", "HEAD:"+tool.source), rightAnswer)
	blitztest.Equal(t, "what is not committed", p.Git("status", "--short"), "")
	blitztest.Equal(t, "the user's home", listHome(t, p), home)
}
