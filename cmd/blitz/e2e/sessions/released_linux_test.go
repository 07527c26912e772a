package sessions_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// storedRoot is where testdata/released/record.sh ran the release. What that stored is
// tied to its paths, partly by hashes, so it is unpacked there, byte for byte.
const storedRoot = "/tmp/blitz-stored"

func unpackReleased(t *testing.T) *blitztest.Project {
	lock := flock.New(storedRoot+".lock", flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		os.RemoveAll(storedRoot)
		lock.Unlock()
	})
	os.RemoveAll(storedRoot) // A test that was killed leaves it.
	if err := os.Mkdir(storedRoot, 0o700); err != nil {
		t.Fatal(err)
	}
	// With the present time on its files, nothing has expired.
	if out, err := exec.Command("tar", "-xmzf", "testdata/released/stored.tar.gz", "-C", storedRoot).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p := blitztest.New(t, nil)
	p.Dir = filepath.Join(storedRoot, "work")
	p.Home = filepath.Join(storedRoot, "home")
	p.BlitzHome = filepath.Join(p.Home, ".blitz")
	p.Setenv("HOME", p.Home)
	p.Setenv("BLITZ_HOME", p.BlitzHome)
	p.Commit()
	return p
}

func showSession(t *testing.T, p *blitztest.Project, ref string) transcript.Details {
	t.Helper()
	return decode[transcript.Details](t, p.Run("sessions", "show", ref, "--json").WantCode(0).Stdout)
}

// The parts share one home, and the listing comes first since the others add runs.
func TestWhatTheReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	p := unpackReleased(t)
	for _, part := range []func(*testing.T, *blitztest.Project){
		releasedRuns, releasedCheckpoints, releasedSessions, releasedPermissions, releasedWorkers, releasedBatch,
	} {
		part(t, p)
	}
}

func releasedRuns(t *testing.T, p *blitztest.Project) {
	// The fork's total holds that of the session which it copied.
	spent := -*showSession(t, p, "changed").CostUSD
	for _, info := range decode[[]transcript.Info](t, p.Run("sessions", "list", "--all", "--json").WantCode(0).Stdout) {
		spent += *showSession(t, p, info.ID).CostUSD
	}
	for _, when := range []string{"from the transcripts", "from what that saved"} {
		all := listRuns(t, p)
		blitztest.Equal(t, when, summary(all), "worker:success session:success session:verify_failed background:success "+
			"session:success session:success session:success session:needs_approval session:killed")
		sameCost(t, when, all, spent)
		blitztest.Equal(t, "in the repository", len(listRuns(t, p, "--repository", ".")), len(all))
	}
	blitztest.Contains(t, fmt.Sprint(listRuns(t, p, "--status", "waiting")), "paused.txt")

	detached := listRuns(t, p, "--kind", "background")[0]
	blitztest.Contains(t, p.Run("agents").WantCode(0).Stdout, detached.Name, "success")
	blitztest.Contains(t, p.Run("logs", detached.Name).WantCode(0).Stdout, "Detached.")
}

func releasedCheckpoints(t *testing.T, p *blitztest.Project) {
	inOrder(t, exportPage(t, p, "changed"), "Counted.", "sum.txt", "+two", "invoke_agent", "Looked.")
	p.Script(blitztest.Say("Unused."))
	live := p.Drive("--resume", "changed")
	blitztest.Contains(t, command(t, live, "diff").Text, "+two")
	command(t, live, "undo")
	blitztest.Equal(t, "after undo", p.Read("sum.txt"), "one\n")
	command(t, live, "redo")
	blitztest.Equal(t, "after redo", p.Read("sum.txt"), "one\ntwo\n")
	live.Finish()
}

func releasedSessions(t *testing.T, p *blitztest.Project) {
	p.Script(blitztest.Say("Done."))
	live := p.Drive("--resume", "paused")
	live.Send(&streamio.Approval{ID: "approval-1", Decision: streamio.Once})
	live.Finish().Want(streamio.Success)
	blitztest.Equal(t, "the approved call", p.Read("paused.txt"), "approved")
	blitztest.Equal(t, "what still waits", len(listRuns(t, p, "--status", "waiting")), 0)

	p.Script(blitztest.Say("Done.").After("unknown"))
	id := p.Exec("--resume", "killed").Want(streamio.Success).SessionID
	both := slices.DeleteFunc(listRuns(t, p), func(run runs.Run) bool { return run.SessionID != id })
	blitztest.Equal(t, "the killed session", summary(both), "session:killed exec:success")

	p.Script(blitztest.Say("Done."))
	spent := *showSession(t, p, "changed").CostUSD
	imported := strings.TrimSpace(p.Run("sessions", "import", "../portable.jsonl").WantCode(0).Stdout)
	blitztest.Equal(t, "the portable session's cost", *p.Exec("--resume", imported, "Go on.").Want(streamio.Success).TotalCostUSD, spent)
	blitztest.Contains(t, p.Run("sessions", "export", imported).WantCode(0).Stdout, "Count on.", "Counted.", "Go on.")
}

// releasedPermissions needs the saved approval, the project's trust and the installed plugin.
func releasedPermissions(t *testing.T, p *blitztest.Project) {
	os.Remove(p.Path("hooked.log"))
	os.Remove(p.Path("plugged.log"))
	p.Script(blitztest.Write("always.txt", "again").After("Words of the plugin."), blitztest.Write("trusted.txt", "trusted"), blitztest.Say("Done."))
	os.Remove(p.Path("always.txt"))
	out := p.Exec("/from-kit")
	blitztest.Equal(t, "files", fmt.Sprint(out.Want(streamio.Success).FilesChanged), "[always.txt trusted.txt]")
	blitztest.Equal(t, "the project's hook ran", p.Exists("hooked.log"), true)
	blitztest.Equal(t, "the plugin's hook ran", p.Exists("plugged.log"), true)
	blitztest.Lacks(t, out.Notices(), "trust", "plugin")
}

func releasedWorkers(t *testing.T, p *blitztest.Project) {
	p.Script(blitztest.Say("Done."))
	blitztest.Contains(t, p.Run("workers", "logs", "lint").WantCode(0).Stdout, "Linted.")
	// Each is still enabled, so its hash is the same.
	blitztest.Contains(t, p.Run("workers", "run", "lint").WantCode(0).Stderr, "run 2: success")
	blitztest.Contains(t, p.Run("workers", "run", "greet").WantCode(0).Stderr, "run 1: success")
	blitztest.Contains(t, p.Run("workers", "runs", "lint", "--json").WantCode(0).Stdout, "1.patch")
}

func releasedBatch(t *testing.T, p *blitztest.Project) {
	p.Script(blitztest.Write("fixed.txt", "fixed"), blitztest.Say("Fixed."))
	batch := []string{"batch", "../tasks.jsonl", "--output", "../results.jsonl", "--permission-mode", "accept-edits", "--price-as", "anthropic/claude-sonnet-5-5"}
	earlier := p.Read("../results.patches/bad.patch")
	// The record of spend alone knows of a task that was killed.
	p.Write("../results.jsonl.spend", strings.Replace(p.Read("../results.jsonl.spend"), "0000000.", "0000004.", 1))
	blitztest.Contains(t, p.Run(append(batch, "--max-cost-usd", "4")...).WantCode(3).Stderr, "1 skipped")
	blitztest.Contains(t, p.Run(append(batch, "--max-cost-usd", "9")...).WantCode(0).Stderr, "1 succeeded", "1 skipped")
	blitztest.Contains(t, p.Read("../results.patches/bad.patch"), "fixed.txt")
	blitztest.Equal(t, "the earlier patch", p.Read("../results.patches/bad.patch.1"), earlier)
}
