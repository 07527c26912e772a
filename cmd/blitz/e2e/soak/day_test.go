//go:build linux

package soak_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// A day is all that goes wrong in one run. Its seed decides it, but for how the
// processes interleave.
type day struct {
	Seed uint64
	API  modeltest.API
	Mode string
	// Prompts, if any, go down a pipe; otherwise there is one, as an argument.
	// With Attended, the driver stays to answer requests.
	Prompts  int
	Attended bool
	// BadLine follows the prompts, so its error proves that they were read.
	BadLine bool

	// Blow strikes Delay after the model gets its request number At.
	Blow  blow
	At    int
	Delay time.Duration

	Timeout    time.Duration
	CapUSD     float64
	MaxTurns   int
	DiskKiB    int
	SlowReader bool

	Repository, MCP, Verify, Schema, Partial, Patch bool
}

type blow string

const (
	none         blow = ""
	sigint       blow = "SIGINT"
	sigterm      blow = "SIGTERM"
	sigkill      blow = "SIGKILL"
	interrupt    blow = "an interrupt line"
	readerLeaves blow = "the reader leaves"
	// readerStalls comes with SIGTERM, since until then a reader is waited for.
	readerStalls blow = "the reader stalls"
)

func (b blow) signal() syscall.Signal {
	return map[blow]syscall.Signal{sigint: syscall.SIGINT, sigterm: syscall.SIGTERM, sigkill: syscall.SIGKILL, readerStalls: syscall.SIGTERM}[b]
}

// leavesAtOnce has the reader gone before the reply, so the run cannot miss it.
func (d day) leavesAtOnce() bool { return d.Blow == readerLeaves && d.Delay == 0 }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newDay(seed uint64) day {
	r := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	d := day{
		Seed: seed, API: modeltest.APIs()[seed%4], Mode: pick(r, "bypass", "bypass", "bypass", "default", "accept-edits"),
		Prompts: pick(r, 0, 0, 1, 2, 3), Blow: pick(r, none, none, none, sigint, sigterm, sigkill, interrupt, readerLeaves),
		At: r.IntN(4), Delay: time.Duration(r.IntN(3)*r.IntN(30_000)) * time.Microsecond,
		CapUSD: pick(r, 0, 0, 0, 0.05, 0.12, 0.4), MaxTurns: pick(r, 0, 0, 0, 0, 2, 5),
		SlowReader: oneIn(3), Repository: oneIn(3), MCP: oneIn(3), Verify: oneIn(5), Schema: oneIn(5), Partial: oneIn(2),
	}
	if d.Prompts > 0 {
		d.Attended = oneIn(2)
		d.BadLine = oneIn(2)
	}
	if d.Blow == interrupt && !d.Attended {
		d.Blow = none
	}
	if oneIn(40) {
		d.Blow = readerStalls
	}
	if oneIn(5) {
		d.Timeout = time.Duration(1+r.IntN(600)) * time.Millisecond
	}
	if oneIn(6) {
		d.DiskKiB = 1 << r.IntN(6)
	}
	d.Patch = oneIn(3)
	return d
}

func (d day) args() []string {
	args := []string{"exec", "--output-format", "stream-json", "--permission-mode", d.Mode}
	add := func(wanted bool, more ...string) {
		if wanted {
			args = append(args, more...)
		}
	}
	add(d.Timeout > 0, "--timeout", d.Timeout.String())
	add(d.CapUSD > 0, "--max-cost-usd", fmt.Sprint(d.CapUSD))
	add(d.MaxTurns > 0, "--max-turns", fmt.Sprint(d.MaxTurns))
	add(d.MCP, "--mcp-config", mcpConfig)
	add(d.Verify, "--verify", "sh made_test.sh | cat")
	add(d.Patch, "--patch", patchFile)
	add(d.Schema, "--json-schema", `{"type":"object","required":["done"]}`)
	add(d.Partial, "--include-partial-messages")
	add(d.Prompts > 0, "--input-format", "stream-json")
	add(d.Prompts == 0, "Work.")
	return args
}

// reply is the model's answer to a request. Late ones are final, so a run ends.
func (d day) reply(index int) modeltest.Reply {
	r := rand.New(rand.NewPCG(d.Seed, uint64(index)+1))
	reply := modeltest.Reply{Text: pick(r, `{"done":true}`, `{"done":true}`, "Done."), DeltaBytes: pick(r, 0, 7, 200), NoUsage: r.IntN(10) == 0}
	if index > 14 {
		return reply
	}
	if index <= d.At || r.IntN(3) > 0 {
		reply.Text = strings.Repeat("Wörking. ", r.IntN(60))
		reply.Reasoning = pick(r, "", "Thinking.")
		for range 1 + r.IntN(3) {
			reply.Calls = append(reply.Calls, d.call(r, index))
		}
	}
	switch r.IntN(24) {
	case 0, 1:
		return modeltest.Reply{Status: pick(r, 429, 500, 503, 529), RetryAfter: "0"}
	case 2:
		return pick(r,
			modeltest.Reply{Status: http.StatusUnauthorized, Error: "bad key " + modeltest.Key}, modeltest.Reply{Raw: "<html>Bad gateway</html>"},
			modeltest.Reply{Refused: true}, modeltest.Reply{}, modeltest.Reply{Endless: true, DeltaBytes: 4000})
	case 3, 4:
		reply.Fault = pick(r, modeltest.Cut, modeltest.EarlyEnd, modeltest.ErrorEvent, modeltest.Stall, modeltest.Silence, modeltest.SilenceAfterHeaders)
	}
	return reply
}

func (d day) call(r *rand.Rand, index int) modeltest.Call {
	shell := func(command string) modeltest.Call {
		return modeltest.Call{Name: "run_shell_command", Args: bt.Args{"command": command}}
	}
	calls := []modeltest.Call{
		{Name: "read_file", Args: bt.Args{"path": "notes.txt", "start_line": index + 1}},
		{Name: "read_file", Args: bt.Args{"path": ".env"}},
		{Name: "read_file", Args: bt.Args{"path": 7}},
		{Name: "grep", Args: bt.Args{"pattern": "PASSWORD|note 7"}},
		{Name: "no_such_tool", Args: bt.Args{}},
		{Name: "write_file", Args: bt.Args{"path": "made.txt", "content": strings.Repeat("made\n", 1+r.IntN(600))}},
		{Name: "invoke_agent", Args: bt.Args{"agent": "helper", "prompt": "Help.", "background": r.IntN(2) == 0}},
		{Name: "invoke_agent", Args: bt.Args{"agent": "helper", "prompt": "Help apart.", "isolation": "worktree"}},
		{Name: "run_shell_command", Args: bt.Args{"command": "sleep 600", "background": true}},
		{Name: "write_file", Args: bt.Args{"path": "unseen.txt", "content": "replaced\n"}},
		pick(r, shell("echo true > made_test.sh"), shell("echo true > made_test.sh"), modeltest.Call{Name: "give_up", Args: bt.Args{"reason": "It is a bad day."}}),
		shell("seq 3000 | tee made.txt"),
		shell("(trap '' TERM; setsid sleep 600 >/dev/null 2>&1 &)"),
		// In capitals a secret gets past the masks, so only the sandbox keeps it in.
		shell("{ env; cat .env; } | tr a-z A-Z"),
	}
	// What never ends by itself is for the runs that something is sure to stop.
	if d.Timeout > 0 || d.Blow.signal() != 0 && index >= d.At {
		calls = append(calls, shell("sleep 600"), shell("trap '' TERM INT; sleep 600"))
	}
	if d.MCP {
		for _, name := range []string{"answer", "die", "die_halfway"} {
			calls = append(calls, modeltest.Call{Name: "mcp__frail__" + name, Args: bt.Args{}})
		}
	}
	return pick(r, calls...)
}
