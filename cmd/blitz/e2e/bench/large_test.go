//go:build linux

package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// These benchmarks give Blitz ten times its usual input, which they build.

func BenchmarkLargeRepository(b *testing.B) {
	p := blitztest.New(b, blitztest.Files{".gitignore": numbered(50, "*.ext%d\n/out%[1]d/\ntool%[1]d.log*\n.ide/**/state%[1]d.xml\n", "")})
	for i := range 200_000 {
		p.Write(fmt.Sprintf("service%d/module%d/src/package%d/file%d.go", i/10_000, i/500, i/10, i), fmt.Sprintf("package p\n\nconst N%d = 1\n", i))
		if i%500 == 0 {
			p.Write(fmt.Sprintf("service%d/module%d/.gitignore", i/10_000, i/500), "*.o\n/build/\n")
			p.Write(fmt.Sprintf("service%d/module%d/build/out.o", i/10_000, i/500), "ignored")
		}
	}
	p.Git("init", "--quiet")
	p.Git("-c", "core.bigFileThreshold=1", "add", "--all") // into one pack, as in a clone
	p.Git("-c", "gc.auto=0", "commit", "--quiet", "--message=Add the files")
	for i := range 20 {
		p.Write(fmt.Sprintf("service0/module0/src/package%d/file%d.go", i, 10*i), "changed")
		p.Write(fmt.Sprintf("service%d/untracked.go", i), "new")
	}
	p.Git("status")
	b.Run("GitStatus", func(b *testing.B) {
		timeRuns(b, "untracked.go", func() *exec.Cmd {
			cmd := exec.Command("git", "status", "--porcelain")
			cmd.Dir = p.Dir
			cmd.Env = p.Env
			return cmd
		})
	})
	for _, store := range []string{"FirstEdit", "LaterEdit"} {
		b.Run(store, func(b *testing.B) {
			model := withReplies(b, p, oneCall("write_file", `{"path":"edited","content":"new"}`))
			timeRuns(b, `"files_changed":["edited"]`, func() *exec.Cmd {
				os.Remove(p.Path("edited"))
				if store == "FirstEdit" {
					os.RemoveAll(p.BlitzHome)
				}
				return model.exec()
			})
		})
	}
	timeCall(b, p, "Read", "read_file", `{"path":"service0/untracked.go"}`, `1\tnew`)
	timeCall(b, p, "Glob", "glob", `{"pattern":"**/file1999*.go"}`, "file199999.go")
	timeCall(b, p, "Grep", "grep", `{"pattern":"N199999 "}`, "file199999.go")
	p.Settings("[permissions]\ndeny = [" + numbered(500, `"read(**/keys%d/*.key)", "read(*.secret%[1]d)"`, ",") + "]")
	timeCall(b, p, "GlobUnderThousandRules", "glob", `{"pattern":"**/*.go"}`, "untracked.go")
}

// Each of ten tasks gets a worktree of 20,000 files.
func BenchmarkLargeBatch(b *testing.B) {
	p := blitztest.New(b, blitztest.Files{"tasks.jsonl": numbered(10, `{"id":"t%d","prompt":"Do the task."}`, "\n")})
	for i := range 20_000 {
		p.Write(fmt.Sprintf("module%d/package%d/file%d.go", i/500, i/10, i), "package p\n")
	}
	p.Commit()
	p.Script(blitztest.Call("write_file", blitztest.Args{"path": "edited", "content": "new"}), blitztest.Say("Done."))
	timeRuns(b, "t9.patch", func() *exec.Cmd {
		return p.Command("batch", "tasks.jsonl", "--jobs", "2", "--permission-mode", "accept-edits")
	})
}

func BenchmarkLargeFile(b *testing.B) {
	content := numbered(2_000_000, "line %08d of a log, with a few more words in\n", "")
	p := blitztest.New(b, blitztest.Files{"log.txt": content})
	timeCall(b, p, "ReadTheEnd", "read_file", `{"path":"log.txt","start_line":1999999}`, "line 01999999")
	timeCall(b, p, "Grep", "grep", `{"pattern":"line 0199+ "}`, "line 01999999")
	timeCall(b, p, "Print", "run_shell_command", `{"command":"cat log.txt"}`, "line 01999999")
	b.Run("Stdin", func(b *testing.B) {
		model := withReplies(b, p, []string{text(1)})
		timeRuns(b, "large_input", func() *exec.Cmd {
			cmd := model.exec()
			cmd.Stdin = strings.NewReader(content)
			return cmd
		})
	})
	b.Run("PatchOfThirtyMegabytes", func(b *testing.B) {
		model := withReplies(b, p, oneCall("edit_file", `{"path":"log.txt","old_string":"0 of","new_string":"0 in","replace_all":true}`))
		timeRuns(b, `"files_changed":["log.txt"]`, func() *exec.Cmd {
			p.Write("log.txt", content[:30_000_000])
			return model.exec("--patch", p.Home+"/out.patch")
		})
	})
}

func BenchmarkLargeSession(b *testing.B) {
	p := blitztest.New(b, blitztest.Files{"lines.txt": numbered(5001, "line %d\n", "")})
	p.Settings("[compaction]\nby_price = false") // The model has no reply to spare for a summary.
	b.Run("FiveThousandSteps", func(b *testing.B) {
		model := withReplies(b, p, steps(5000, "read_file", `{"path":"lines.txt","start_line":%d,"end_line":%[1]d}`))
		timeRuns(b, `"model_calls":5001`, func() *exec.Cmd { return model.exec("--max-turns", "10000", "--name", "long") })
	})
	b.Run("Fork", func(b *testing.B) {
		model := withReplies(b, p, []string{text(1)})
		timeRuns(b, `"status":"success"`, func() *exec.Cmd { return model.exec("--resume", "long", "--fork") })
	})
	b.Run("Export", func(b *testing.B) {
		timeRuns(b, "line 4999", func() *exec.Cmd { return p.Command("sessions", "export", "long") })
	})
	b.Run("ThousandCallsInOneReply", func(b *testing.B) {
		var calls blitztest.Reply
		for i := range 1000 {
			calls.Calls = append(calls.Calls, blitztest.ToolCall{Name: "read_file", Args: blitztest.Args{"path": "lines.txt", "start_line": i + 1, "end_line": i + 1}})
		}
		p.Script(calls, blitztest.Say("Done."))
		timeRuns(b, "line 999", func() *exec.Cmd { return p.Command("exec", "--output-format", "stream-json", "Do the task.") })
	})
}

func BenchmarkLargeSchema(b *testing.B) {
	for _, c := range []struct{ name, schema, answer string }{
		{"ThirtyThousandProperties", `{"properties":{` + numbered(30_000, `"p%d":{"type":"string"}`, ",") + `}}`, `{"p1":"x"}`},
		{"References", `{"$defs":{` + numbered(9000, `"d%d":{"type":"string","pattern":"^[a-z]{1,20}-%[1]d$"}`, ",") +
			`},"properties":{` + numbered(9000, `"p%d":{"$ref":"#/$defs/d%[1]d"}`, ",") + `}}`, `{` + numbered(9000, `"p%d":"x-%[1]d"`, ",") + `}`},
		{"Enum", `{"items":{"enum":[` + numbered(70_000, `"value%d"`, ",") + `]}}`, `[` + numbered(10_000, `"value6%04d"`, ",") + `]`},
		{"SixMegabyteAnswer", `{"uniqueItems":true,"items":{"properties":{"name":{"pattern":"^n"}}}}`, `[` + numbered(200_000, `{"id":%d,"name":"n%[1]d"}`, ",") + `]`},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := blitztest.New(b, blitztest.Files{"schema.json": c.schema})
			model := withReplies(b, p, []string{reply(`{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, c.answer), 1, "end_turn")})
			timeRuns(b, `"structured_result"`, func() *exec.Cmd { return model.exec("--json-schema", "schema.json") })
		})
	}
}

// numbered joins count copies of a pattern, each with its number for the %d.
func numbered(count int, pattern, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(pattern, i)
	}
	return strings.Join(items, separator)
}

func oneCall(tool, args string) []string {
	return []string{
		reply(fmt.Sprintf(`{"type":"tool_use","id":"toolu_1","name":%q,"input":{}}`, tool),
			fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, args), 1, "tool_use"),
		text(1),
	}
}

// A replay is a project whose model gives each run the same replies.
type replay struct {
	project *blitztest.Project
	server  *server
}

func withReplies(b *testing.B, p *blitztest.Project, replies []string) replay {
	s := newServer(b, replies)
	p.Setenv("ANTHROPIC_BASE_URL", s.url)
	p.Setenv("ANTHROPIC_API_KEY", "dummy-key")
	return replay{p, s}
}

func (r replay) exec(flags ...string) *exec.Cmd {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.server.exchanges = nil
	r.server.onLast = func() {}
	return r.project.Command(slices.Concat([]string{"exec", "--output-format", "stream-json", "--permission-mode", "accept-edits"}, flags, []string{"Do the task."})...)
}

func timeCall(b *testing.B, p *blitztest.Project, name, tool, args, want string) {
	b.Run(name, func(b *testing.B) {
		model := withReplies(b, p, oneCall(tool, args))
		timeRuns(b, want, func() *exec.Cmd { return model.exec() })
	})
}

// timeRuns reports the medians of commands that succeed and print want.
func timeRuns(b *testing.B, want string, prepare func() *exec.Cmd) {
	samples := map[string][]float64{}
	for b.Loop() {
		cmd := prepare()
		var out strings.Builder
		cmd.Stdout = &out
		cmd.Stderr = &out
		started := time.Now()
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		// The kernel's figure for a child that has ended includes its parent's memory.
		ended := make(chan error)
		peak := 0.0
		go func() { ended <- cmd.Wait() }()
		for tick, running := time.Tick(5*time.Millisecond), true; running; {
			select {
			case <-tick:
				peak = max(peak, treeMiB(fmt.Sprint(cmd.Process.Pid), "VmHWM"))
			case err := <-ended:
				running = false
				if err != nil || !strings.Contains(out.String(), want) {
					b.Fatalf("%v, or no %s in the output that ends: %s", err, want, out.String()[max(0, out.Len()-2000):])
				}
			}
		}
		for unit, value := range (figures{"wall-ms": ms(time.Since(started)), "cpu-ms": ms(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()), "peak-MiB": peak}) {
			samples[unit] = append(samples[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range samples {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}
