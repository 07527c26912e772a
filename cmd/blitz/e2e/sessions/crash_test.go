//go:build unix

package sessions_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAKilledRunResumes(t *testing.T) { killAndResume(t, 12) }

func killAndResume(t *testing.T, runs int) {
	const steps = 6
	for seed := range runs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, uint64(seed)))
			p := blitztest.New(t, files{"log": ""})
			// The kill comes a random time after a random request, so that it falls
			// inside the run on a machine of any speed.
			trigger := random.IntN(steps + 1)
			delay := time.Duration(random.IntN(12_000)) * time.Microsecond
			triggered := make(chan struct{})
			var calls atomic.Int32
			server := use(p, modeltest.Serve(t, modeltest.APIs()[seed%4], func(request *modeltest.Request) modeltest.Reply {
				if request.Index == trigger {
					close(triggered)
				}
				if len(request.Texts(modeltest.KindCall)) >= 2*steps {
					return modeltest.Say("Done.")
				}
				return modeltest.Reply{Reasoning: "next", Calls: []modeltest.Call{
					{Name: "run_shell_command", Args: args{"command": fmt.Sprintf("echo call-%d >> log", calls.Add(1))}},
					{Name: "read_file", Args: args{"path": "log"}},
				}}
			}))
			live := p.Drive("--permission-mode", "bypass")
			live.Send(&streamio.User{Text: "Work."})
			<-triggered
			time.Sleep(delay)
			live.Signal(syscall.SIGKILL)
			live.Wait()

			resume := []string{"--permission-mode", "bypass", "--continue"}
			if seed%3 == 0 || trigger == steps {
				resume = append(resume, "Go on.")
			}
			out := p.Exec(resume...)
			if blitztest.One[*streamio.Result](out).Status == streamio.UsageError { // The turn had ended before the kill.
				out = p.Exec(append(resume, "Go on.")...)
			}
			result := out.Want(streamio.Success)

			seen := map[string]bool{}
			for _, line := range strings.Fields(p.Read("log")) {
				if seen[line] {
					t.Errorf("%s ran twice", line)
				}
				seen[line] = true
			}
			spec, _ := limits.Pricing{}.Lookup(server.Model(), "")
			if billed := spec.Price.Cost(server.Ledger()).USD(); *result.TotalCostUSD < billed-1e-9 {
				t.Errorf("the session says $%v, and the provider billed $%v", *result.TotalCostUSD, billed)
			}
		})
	}
}

func TestACallCutByAKillIsMarkedUnknownAndNotRunAgain(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("echo ran >> log; sleep 600"))
	live := p.Start("exec", "--output-format", "stream-json", "--permission-mode", "bypass", "Work.")
	live.CloseInput()
	live.Until("the command runs", func() bool { return p.Exists("log") && p.Read("log") != "" })
	live.Signal(syscall.SIGKILL)
	live.Wait()

	p.Script(blitztest.Say("Checked.").After("outcome is unknown"))
	p.Exec("--continue", "--permission-mode", "bypass").Want(streamio.Success)
	blitztest.Equal(t, "log", p.Read("log"), "ran\n")

	live = p.Drive("--continue")
	refused(t, live, "undo", "killed", "--force", "log")
	command(t, live, "undo --force")
	live.Finish()
	blitztest.Equal(t, "log exists", p.Exists("log"), false)
}

func TestAFullDiskEndsTheRunAndTheSessionResumes(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": strings.Repeat("a line of text\n", 1000)})
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		if strings.Contains(request.Newest(), "Go on") {
			return modeltest.Say("Done.")
		}
		return modeltest.Use("read_file", args{"path": "a.txt", "start_line": request.Index + 1})
	}))
	// A limit on the size of files fails a write part-way, as a full disk does.
	cmd := p.Command("exec", "--output-format", "stream-json", "Read it.")
	cmd.Path, _ = exec.LookPath("bash")
	cmd.Args = append([]string{"bash", "-c", `ulimit -f 40; trap '' XFSZ; exec "$@" </dev/null`, "bash"}, cmd.Args...)
	failed := p.StartCommand(cmd).Wait().Want(streamio.Failed)
	blitztest.Contains(t, failed.Error, "cannot be saved", "free some space")
	requests := len(server.Requests())

	resumed := p.Exec("--continue").Want(streamio.Success)
	blitztest.Equal(t, "further requests", len(server.Requests()), requests+1)
	if *resumed.TotalCostUSD < *failed.CostUSD {
		t.Errorf("the total fell from %v to %v", *failed.CostUSD, *resumed.TotalCostUSD)
	}
}
