//go:build interop && linux

package sessions_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestInteropTwoHundredKilledRunsResume(t *testing.T) { killAndResume(t, 200) }

func TestInteropTwoThousandStepsFitASmallWindowInFlatMemory(t *testing.T) {
	p := blitztest.New(t, longFile)
	p.Settings("[llm.anthropic]\ncontext_window = 50000\n")
	pid := make(chan int, 1)
	peak := map[int]int{}
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, reader(2000, func(step int) {
		if step == 500 || step == 2000 {
			id := <-pid
			pid <- id
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
			_, after, _ := strings.Cut(string(status), "VmHWM:")
			var kB int
			fmt.Sscan(after, &kB)
			peak[step] = kB
		}
	})))
	server.SetWindow(50_000)
	live := p.Drive("--max-turns", "2500", "--max-cost-usd", "500")
	pid <- live.PID()
	live.Send(&streamio.User{Text: task})
	live.Finish().Want(streamio.Success)
	t.Logf("peak memory: %d kB at step 500, %d kB at step 2000", peak[500], peak[2000])
	if peak[500] == 0 || peak[2000] > peak[500]*5/4 {
		t.Error("memory grows with the steps")
	}
}
