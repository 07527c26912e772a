//go:build unix

package mcp_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const calls = 1000

// BenchmarkCall compares a call through Blitz, with its gate, transcript, audit
// log and output lines, with the same call written straight to the server's pipe.
func BenchmarkCall(b *testing.B) {
	w := newWorld(b)
	var reply bt.Reply
	for i := range calls {
		reply.Calls = append(reply.Calls, bt.ToolCall{Name: "mcp__db__echo", Args: bt.Args{"n": i}})
	}
	w.Script(reply, bt.Say("Done."))
	var through, direct []float64
	for b.Loop() {
		out := w.Exec(flags(w.server("plain", "FAKE_LOG", ""), "Go.")...)
		out.Want(streamio.Success)
		results := bt.All[*streamio.ToolResult](out)
		first, _ := time.Parse(time.RFC3339, results[0].Time)
		last, _ := time.Parse(time.RFC3339, results[calls-1].Time)
		through = append(through, each(last.Sub(first)))
		direct = append(direct, each(bareCalls(b)))
	}
	b.ReportMetric(slices.Min(direct), "server-ms/call")
	b.ReportMetric(slices.Min(through)-slices.Min(direct), "added-ms/call")
}

func each(total time.Duration) float64 { return total.Seconds() * 1000 / (calls - 1) }

func bareCalls(b *testing.B) time.Duration {
	server := exec.Command(self())
	server.Env = []string{"FAKE_MCP=plain"}
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		b.Fatal(err)
	}
	defer server.Wait()
	defer input.Close()
	replies := bufio.NewScanner(output)
	fmt.Fprintln(input, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}`)
	replies.Scan()
	fmt.Fprintln(input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	started := time.Now()
	for i := 1; i < calls; i++ {
		fmt.Fprintf(input, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"n":%[1]d}}}`+"\n", i)
		replies.Scan()
	}
	bt.Contains(b, replies.Text(), "echo got")
	return time.Since(started)
}

// BenchmarkRun times a run of one step, by the tools that its server has.
func BenchmarkRun(b *testing.B) {
	for _, traits := range []string{"none", "plain", "many"} {
		b.Run(traits, func(b *testing.B) {
			w := newWorld(b)
			args := []string{"Go."}
			w.Script(bt.Say("Done."))
			if traits != "none" {
				args = flags(w.server(traits), "Go.")
			}
			for b.Loop() {
				w.Run(append([]string{"exec"}, args...)...).WantCode(0)
			}
		})
	}
}
