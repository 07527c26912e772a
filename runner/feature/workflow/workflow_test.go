package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

func parse(text string) (*workflow.Workflow, error) {
	return workflow.Parse(&markdown.File{Name: "w", Label: "w", Text: text})
}

// echo is a host whose commands write their own text, and fail if that is "false".
type echo struct {
	records []transcript.Step
	ran     []string
	// stopAt, unless zero, is the attempt that a cap stops.
	stopAt int
}

func (e *echo) Prompt(_ context.Context, _ *workflow.Step, text string, _ *schema.Schema) (workflow.Outcome, error) {
	return workflow.Outcome{Output: text}, nil
}

func (e *echo) Command(_ context.Context, step *workflow.Step, _ map[string]string, _ bool) (workflow.Outcome, error) {
	e.stopAt--
	if e.stopAt == 0 {
		return workflow.Outcome{}, errors.New("stopped")
	}
	e.ran = append(e.ran, step.ID)
	if step.Command == "false" {
		return workflow.Outcome{ExitCode: new(1), Failure: errors.New("failed")}, nil
	}
	return workflow.Outcome{Output: step.Command, ExitCode: new(0)}, nil
}

func (e *echo) Record(step transcript.Step) error {
	e.records = append(e.records, step)
	return nil
}

func (*echo) Emit(streamio.Event) {}

func (e *echo) run(text, args string) (string, error) {
	w, err := parse(text)
	if err != nil {
		return "", err
	}
	run, err := w.Start(args, e.records)
	if err != nil {
		return "", err
	}
	_, output, err := run.Do(context.Background(), e)
	run.Report()
	return output, err
}

const earlier = `steps:
- id: a
  run: '{"ok":true,"n":0,"accent":"é","none":null,"name":"x or y","list":[],"deep":[{"id":12345678901234567890}]}'
  schema: {type: object}
- {id: b, run: "false", continue_on_error: yes}
- {id: c, prompt: "${{ args }}", schema: {properties: {list: {items: {properties: {name: {}}}}}}, if: args.9}
`

func TestConditions(t *testing.T) {
	for condition, want := range map[string]bool{
		"steps.a.json.ok": true, "steps.a.json.n": false, "steps.a.json.none": false, "steps.a.json.list": false, "steps.a.json.absent.too": false,
		"not steps.a.json.n": true, "steps.a.json.deep.0.id == 12345678901234567890": true, "steps.a.json.deep.1.id": false,
		`steps.a.json.name == "x or y"`: true, "steps.a.json.name contains ' or '": true, "not steps.a.json.name contains z": true,
		"steps.B.status==failed": true, "steps.b.exit_code != 0": true, "steps.c.status == skipped": true, "steps.c.output == ''": true,
		"${{ args.1 == one }}": true, "args.2": false, "steps.a.json.accent == e\u0301": true, "args == ONE": false,
		"args.1 or args.2 and args.3": true, "args.2 and args.3 or args.1": true, "args.1 and args.2 or args.3": false,
	} {
		output, err := (&echo{}).run(earlier+"- run: held\n  if: "+condition+"\n", "one")
		if err != nil || (output == "held") != want {
			t.Errorf("%s: got %q, %v; want %v", condition, output, err, want)
		}
	}
}

func mistakes() map[string]string {
	return map[string]string{
		"- run: ls\n  prompt: Hi":                         "w:7: a step has either",
		"- id: d":                                         "w:7: a step has either",
		"- run: ls\n  id:\u00a0d":                         "w:8: it is not YAML, and this line has a no-break space",
		"- ls":                                            "w:7: lines of `key: value`",
		"- run: ls\n  run: pwd":                           "w:8: run is set twice",
		"- run: ls\n  model: x":                           "w:8: model does not apply to a run step",
		"- prompt: Hi\n  timeout: 5":                      "w:8: timeout does not apply to a prompt step",
		"- run: ls\n  id: A":                              "w:8: id: the step at line 2",
		"- run: ls\n  id: 1":                              "w:8: id: \"1\" must",
		"- run: ls\n  retries: 11":                        "w:8: retries:",
		"- run: ls\n  timeout: soon":                      "w:8: timeout:",
		"- run: ls\n  continue-on-error: maybe":           "w:8: continue-on-error:",
		"- run: ! grep x y":                               "w:7: run: YAML drops a !",
		"- run: [ -e x ]":                                 "w:7: run: a text is expected",
		"- run:":                                          "w:7: run: it is empty",
		"- run: ls $ARGUMENTS":                            "w:7: run: a value cannot",
		"- run: ls\n  env: {BASH_ENV: x}":                 "w:8: env cannot set",
		"- run: ls\n  env: {FLOW_A=B: x}":                 "w:8: env cannot set",
		"- prompt: Fix #${{ args.1 }}":                    "w:7: prompt: YAML drops \"#${{",
		"- prompt: Note: this":                            "w:7: it is not YAML",
		"- prompt: See {{ args }}":                        "w:7: prompt: a value is written with a $",
		"- prompt: See ${{ args":                          "w:7: prompt: a ${{ has no }}",
		"- prompt: See ${{ env.HOME }}":                   "is not a value",
		"- id: d\n  prompt: ${{ steps.d.output }}":        "w:8: prompt: steps.d.output: no step above",
		"- prompt: ${{ steps.a.outputs }}":                `unknown field "outputs"`,
		"- prompt: ${{ steps.b.json }}":                   "give the step b a schema",
		"- prompt: ${{ steps.c.exit_code }}":              "a prompt has no exit code",
		"- prompt: ${{ steps.c.json.list.0.nme }}":        `unknown property "nme"`,
		"- prompt: Hi\n  schema: schema.json":             "w:8: schema: a JSON Schema is expected",
		"- prompt: Hi\n  mode: wild":                      "w:8: mode:",
		"- run: ls\n  if: steps.a.status == failure":      `unknown status "failure"`,
		"- run: ls\n  if: steps.a.exit_code":              "with a number",
		"- run: ls\n  if: args.1 && args.2":               "w:8: if: \"args.1 && args.2\" is not a test",
		"- run: ls\n  if: args.1 == args.2":               "not with another value",
		"- run: ls\n  if: args.1 or":                      "is not a test",
		"- run: ls\n  if: args.1 == 'x":                   "a quote is not closed",
		"---\nsteps: []":                                  "w:7: a second document",
		"name: x":                                         `w:7: unknown key "name"`,
		strings.Repeat("- run: ls\n", 98):                 "at most 100 steps",
		"- prompt: Hi\n  schema: &s {not: {anyOf: [*s]}}": "aliases are not read",
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range mistakes() {
		if _, err := parse(earlier + text + "\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatPeopleTypeLoads(t *testing.T) {
	w, err := parse(`---
Description: Release: tag and push
argument_hint: [pr] [priority] # both optional
steps:
- Prompt: Look. # closely
  Tools: Read, Bash(git *)
  mode: Plan
- prompt: Think.
  tools: []
- run: docker inspect -f '{{ .Id }}' app
---
`)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%s|%s|%q|%s|%#v|%s", w.Description, w.ArgumentHint, w.Steps[0].Overrides.Tools, w.Steps[0].Overrides.Mode, w.Steps[1].Overrides.Tools, w.Steps[2].Command)
	if want := `Release: tag and push|[pr] [priority]|["Read" "Bash(git *)"]|plan|[]string{}|docker inspect -f '{{ .Id }}' app`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAValueThatNoVariableCanHoldStopsItsStep(t *testing.T) {
	for args, want := range map[string]string{strings.Repeat("x", 121<<10): "more than 120 KiB", "a\x00b": "NUL"} {
		host := &echo{}
		if _, err := host.run("steps:\n- run: ls\n  env:\n    FLOW_A: $ARGUMENTS\n", args); err == nil || !strings.Contains(err.Error(), want) || host.ran != nil {
			t.Errorf("got %v after %v, want %q", err, host.ran, want)
		}
	}
}

func TestAStoppedAndResumedRunDoesWhatAWholeOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "steps:\n"
		for i := range rapid.IntRange(1, 6).Draw(t, "steps") {
			text += fmt.Sprintf("- id: s%d\n  run: %q\n  retries: %d\n  continue-on-error: %v\n", i,
				rapid.SampledFrom([]string{"true", "false"}).Draw(t, "command"), rapid.IntRange(0, 2).Draw(t, "retries"), rapid.Bool().Draw(t, "tolerated"))
			if i > 0 && rapid.Bool().Draw(t, "conditional") {
				text += fmt.Sprintf("  if: steps.s%d.status != success\n", i-1)
			}
		}
		whole := &echo{}
		want, wantErr := whole.run(text, "")
		stopped := &echo{stopAt: rapid.IntRange(1, len(whole.ran)).Draw(t, "stop")}
		if _, err := stopped.run(text, ""); err == nil {
			t.Fatal("a stopped run succeeded")
		}
		if got, err := stopped.run(text, ""); got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) || !slices.Equal(stopped.ran, whole.ran) {
			t.Fatalf("got %q, %v after %v; want %q, %v after %v", got, err, stopped.ran, want, wantErr, whole.ran)
		}
	})
}

func FuzzWorkflow(f *testing.F) {
	f.Add(earlier+"- prompt: ${{ steps.a.json.deep.0 }} $${{ x }}\n  if: not args.1 == 'a' or steps.b.status == failed\n", "a b")
	for text := range mistakes() {
		f.Add(earlier+text, "")
	}
	f.Fuzz(func(t *testing.T, text, args string) {
		if _, err := parse(text); err != nil {
			if _, located := errors.AsType[*markdown.Error](err); !located {
				t.Fatalf("%v names no file", err)
			}
			return
		}
		host := &echo{}
		if _, err := host.run(text, args); err == nil && len(host.records) == 0 {
			t.Fatal("it succeeded with no step")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, count := range []int{3, 97} {
		text := earlier + strings.Repeat("- prompt: Use ${{ steps.a.output }}\n  if: steps.b.status == failed\n", count)
		b.Run(fmt.Sprint(count+3, " steps"), func(b *testing.B) {
			for b.Loop() {
				if _, err := parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
