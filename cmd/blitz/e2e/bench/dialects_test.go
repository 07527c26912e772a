//go:build linux

package bench_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// A dialect is a way to drive one prompt, as its clients do.
type dialect struct {
	name, args string
	// talk returns the line that ends the turn, which holds success.
	talk    func(dir string, say func(string), await func(string) string) string
	success string
}

func dialects() []dialect {
	const streaming = " --input-format stream-json --include-partial-messages"
	return []dialect{
		{"native", "exec" + streaming, func(_ string, say func(string), await func(string) string) string {
			say(`{"type":"user","text":"Do the task."}`)
			return await(`{"type":"result"`)
		}, `"status":"success"`},
		{"claude", "claude --permission-prompt-tool stdio" + streaming, func(_ string, say func(string), await func(string) string) string {
			say(`{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}`)
			await(`{"type":"control_response"`)
			say(`{"type":"user","message":{"role":"user","content":"Do the task."}}`)
			return await(`{"type":"result"`)
		}, `"subtype":"success"`},
		{"acp", "acp", func(dir string, say func(string), await func(string) string) string {
			call := func(id int, method, params string) string {
				say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params))
				return await(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,`, id))
			}
			call(1, "initialize", `{"protocolVersion":1}`)
			_, id, _ := strings.Cut(call(2, "session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, dir)), `"sessionId":`)
			return call(3, "session/prompt", `{"sessionId":`+strings.TrimRight(id, "}")+`,"prompt":[{"type":"text","text":"Do the task."}]}`)
		}, `"end_turn"`},
	}
}

// BenchmarkDialects takes turns among them, so that a busy machine slows all
// alike. It reports the native median from start to result and of CPU time, and
// each dialect's as a ratio to it.
func BenchmarkDialects(b *testing.B) {
	for _, task := range []struct {
		name    string
		replies []string
	}{
		{"OneAnswer", []string{text(1)}},
		{"HundredReads", steps(100, "read_file", `{"path":"lines.txt","start_line":%d,"end_line":%[1]d}`)},
		{"TwentyThousandDeltas", []string{text(20_000)}},
	} {
		b.Run(task.name, func(b *testing.B) {
			p := blitztest.New(b, blitztest.Files{"lines.txt": strings.Repeat("a line of text\n", 1000)})
			p.Commit()
			s := newServer(b, task.replies)
			p.Setenv("ANTHROPIC_BASE_URL", s.url)
			p.Setenv("ANTHROPIC_API_KEY", "dummy-key")
			samples := map[string][]float64{}
			for b.Loop() {
				for _, d := range dialects() {
					s.mu.Lock()
					s.exchanges = nil
					s.onLast = func() {}
					s.mu.Unlock()
					wall, cpu := d.drive(b, p)
					samples[d.name+"-wall"], samples[d.name+"-cpu"] = append(samples[d.name+"-wall"], ms(wall)), append(samples[d.name+"-cpu"], ms(cpu))
				}
			}
			median := func(name string) float64 { return slices.Sorted(slices.Values(samples[name]))[len(samples[name])/2] }
			b.ReportMetric(0, "ns/op")
			for _, clock := range []string{"-wall", "-cpu"} {
				b.ReportMetric(median("native"+clock), "native"+clock+"-ms")
				for _, d := range dialects()[1:] {
					b.ReportMetric(median(d.name+clock)/median("native"+clock), d.name+clock+"-ratio")
				}
			}
		})
	}
}

func (d dialect) drive(b *testing.B, p *blitztest.Project) (wall, cpu time.Duration) {
	cmd := p.Command(strings.Fields(d.args)...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	started := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	last := d.talk(p.Dir, func(line string) { io.WriteString(stdin, line+"\n") }, func(start string) string {
		for lines.Scan() && !bytes.HasPrefix(lines.Bytes(), []byte(start)) {
		}
		return lines.Text()
	})
	wall = time.Since(started)
	stdin.Close()
	if err := cmd.Wait(); err != nil || !strings.Contains(last, d.success) {
		b.Fatalf("%s: %v: %.500s", d.name, err, last)
	}
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
