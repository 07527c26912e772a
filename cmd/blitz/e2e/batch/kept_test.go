//go:build unix

package batch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// runsPrompt runs a task's prompt as a command. It refuses the prompt "fail".
func runsPrompt(r *modeltest.Request) modeltest.Reply {
	switch {
	case promptOf(r) == "fail":
		return modeltest.Reply{Status: 401}
	case len(r.Texts(modeltest.KindResult)) == 0:
		return modeltest.Use("run_shell_command", bt.Args{"command": promptOf(r)})
	}
	return modeltest.Say("Done.")
}

func repository(t *testing.T, reply answer) *bt.Project {
	p, _ := project(t, "", reply)
	p.Write(".gitignore", "dist/\n")
	p.Commit()
	return p
}

// runTask runs a batch of the one task a, and returns its last result.
func runTask(t *testing.T, p *bt.Project, prompt string, flags ...string) *streamio.Result {
	t.Helper()
	p.Write("tasks.jsonl", `{"id":"a","prompt":"`+prompt+`"}`)
	p.Run(batch(append(flags, "--permission-mode", "bypass", "-o", "r.jsonl")...)...)
	results := parse(t, p.Read("r.jsonl"))
	return results[len(results)-1]
}

func TestAChangedTaskRunsAgainAndEarlierPatchesStay(t *testing.T) {
	p := repository(t, runsPrompt)
	first := runTask(t, p, "touch one")
	bt.Equal(t, "the same task", runTask(t, p, "touch one", "--max-turns", "9").SessionID, first.SessionID)

	failed := runTask(t, p, "fail")
	bt.Equal(t, "a failure's patch", []any{failed.IsError, failed.Patch}, []any{true, ""})
	bt.Contains(t, p.Read("r.patches/a.patch"), "b/one")

	second := runTask(t, p, "touch two")
	bt.Contains(t, p.Read(second.Patch), "b/two")
	bt.Contains(t, p.Read("r.patches/a.patch.1"), "b/one")
	bt.Equal(t, "checks run", len(runTask(t, p, "touch two", "--verify", "true").Verified), 1)

	runTask(t, p, "true")
	bt.Equal(t, "a patch for no change", p.Exists("r.patches/a.patch"), false)
	bt.Contains(t, p.Read("r.patches/a.patch.3"), "b/two")
}

func TestASuccessWithNoHashStillCounts(t *testing.T) {
	p := repository(t, runsPrompt)
	p.Write("r.jsonl", `{"type":"result","id":"a","status":"success","session_id":"earlier"}`+"\n")
	bt.Equal(t, "the session", runTask(t, p, "touch one").SessionID, "earlier")
}

func TestWhatAPatchLeavesOutIsNamedAndSaved(t *testing.T) {
	p := repository(t, runsPrompt)
	result := runTask(t, p, "mkdir dist; echo findings > dist/audit.txt; truncate -s 65M dump", "--verify", "touch dist/coverage")
	bt.Equal(t, "left_out", result.LeftOut, []string{"dist/audit.txt", "dump"})
	bt.Equal(t, "kept", filepath.Base(result.Kept), "a.files")
	bt.Equal(t, "the report", p.Read("r.patches/a.files/dist/audit.txt"), "findings\n")
	bt.Equal(t, "the large file", p.Exists("r.patches/a.files/dump"), true)
	bt.Equal(t, "the worktree", p.Exists(".blitz/worktrees/scratch--1"), false)
}

func TestTheWorktreeStaysIfThePatchCannotBeWritten(t *testing.T) {
	var p *bt.Project
	p = repository(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Index == 1 {
			_ = os.Mkdir(p.Path("r.patches/a.patch.new"), 0o777)
		}
		return runsPrompt(r)
	})
	result := runTask(t, p, "echo paid > work.txt")
	bt.Equal(t, "status", result.Status, streamio.Failed)
	bt.Equal(t, "the next run", runTask(t, p, "touch other").Status, streamio.Success)
	p.Run("worktrees", "prune")
	bt.Equal(t, "the work", p.Read(filepath.Join(result.Kept, "work.txt")), "paid\n")
}

func TestTheWorkOfAKilledTaskOutlivesTheNextBatch(t *testing.T) {
	p := repository(t, runsPrompt)
	const work = ".blitz/worktrees/scratch--1/dist/work.txt"
	p.Write("tasks.jsonl", `{"id":"a","prompt":"mkdir dist; touch dist/work.txt; sleep 600"}`)
	live := p.Start(batch("--permission-mode", "bypass", "-o", "r.jsonl")...)
	live.Until("the task works", func() bool { return p.Exists(work) })
	live.Signal(os.Kill)
	live.Wait()
	bt.Equal(t, "the next run", runTask(t, p, "touch other").Status, streamio.Success)
	bt.Equal(t, "the work", p.Exists(work), true)
}

func TestReadOnlyFoldersDoNotReachTheNextTask(t *testing.T) {
	p := repository(t, runsPrompt)
	p.Write("tasks.jsonl", `{"id":"a","prompt":"mkdir -p cache/pkg; touch cache/pkg/f; chmod -R a-w cache"}
		{"id":"b","prompt":"test -e cache || touch clean; chmod a-w ."}
		{"id":"c","prompt":"touch clean"}`)
	p.AsOrdinaryUser()
	results := byID(t, p.Run(batch("--permission-mode", "bypass", "-j1")...).WantCode(0).Stdout)
	for id, want := range map[string]string{"a": "cache/pkg/f", "b": "clean", "c": "clean"} {
		bt.Equal(t, id, strings.Join(results[id].FilesChanged, " "), want)
	}
	bt.Equal(t, "the worktree", p.Exists(".blitz/worktrees/scratch--1"), false)
}
