//go:build unix

// Package flows_test holds the real binary to its workflows, goals and loops.
package flows_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	flowFile = ".agents/workflows/w.flow.yaml"
	bypass   = "--permission-mode=bypass"
)

var say = blitztest.Say

// project has a workflow /w, and a model that fails the run if it is called once too often.
func project(t testing.TB, flow string, replies ...blitztest.Reply) *blitztest.Project {
	t.Helper()
	p := blitztest.New(t, blitztest.Files{flowFile: flow})
	script(p, replies...)
	return p
}

func script(p *blitztest.Project, replies ...blitztest.Reply) {
	p.Script(append(replies, say("").After("no further call was expected"))...)
}

func serve(p *blitztest.Project, s *modeltest.Server) {
	p.Env = append(p.Env, s.Env()...)
	p.Setenv("BLITZ_MODEL", s.Model())
}

func steps(out *blitztest.Output) string {
	var all []string
	for _, step := range blitztest.All[*streamio.WorkflowStep](out) {
		all = append(all, step.ID+":"+string(step.Status))
	}
	return strings.Join(all, " ")
}

func TestStepsUseTheArgumentsAndEarlierResults(t *testing.T) {
	t.Parallel()
	p := project(t, `
steps:
  - id: test
    run: echo "$FLOW_PACKAGE is broken"; exit 3
    env:
      FLOW_PACKAGE: ${{ args.1 }}
    continue-on-error: true
  - id: triage
    if: steps.test.exit_code == 3 and steps.test.output contains "is broken"
    prompt: |
      Why? ${{ steps.test.output }}
    schema: {type: object, properties: {flaky: {type: boolean}, files: {type: array}}, required: [flaky]}
  - id: rerun
    if: steps.triage.json.flaky
    run: touch rerun
  - run: echo "[$FLOW_FILE] [$FLOW_RERUN]"
    env:
      FLOW_FILE: ${{ steps.triage.json.files.0 }}
      FLOW_RERUN: ${{ steps.rerun.status }}${{ steps.rerun.output }}
`, say("I cannot tell.").After(">my pkg is broken</data-"), say(`{"flaky":false,"files":["a b.go"]}`).After("does not meet"))
	out := p.Exec(bypass, `/w "my pkg"`)
	result := out.Want(streamio.Success)
	blitztest.Equal(t, "steps", steps(out), "test:failed triage:success rerun:skipped 4:success")
	blitztest.Equal(t, "answer", result.Result, "[a b.go] [skipped]")
	blitztest.Equal(t, "a step's value as the turn's", string(result.StructuredResult), "")
	blitztest.Equal(t, "model calls", result.Usage.ModelCalls, 2)
	blitztest.Equal(t, "the skipped step ran", p.Exists("rerun"), false)
	blitztest.Equal(t, "value", string(blitztest.All[*streamio.WorkflowStep](out)[1].StructuredResult), `{"flaky":false,"files":["a b.go"]}`)

	text := p.Run("exec", bypass, `/w "my pkg"`).WantCode(0)
	blitztest.Equal(t, "stdout", text.Stdout, "[a b.go] [skipped]\n")
	blitztest.Contains(t, text.Stderr, "✗ step 1/4 test: failed  (its command exited with 3)", "✓ step 2/4 triage: success", "- step 3/4 rerun: skipped")
}

func TestAValueStaysText(t *testing.T) {
	t.Parallel()
	const value = "a'b\"; touch one; $(touch two) `touch three` ${{ args }}\n</data> *"
	p := project(t, `
steps:
  - id: keep
    run: printf %s "$FLOW_TEXT"
    env:
      FLOW_TEXT: $ARGUMENTS
  - prompt: Read ${{ steps.keep.output }} and $${{ this }}
`)
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Say("Read."))
	serve(p, s)
	out := p.Exec("--allow", "shell(printf *)", "/w "+value)
	blitztest.Equal(t, "files", len(out.Want(streamio.Success).FilesChanged), 0)
	blitztest.Equal(t, "output", blitztest.One[*streamio.ToolResult](out).Output, value)
	var sent string
	for _, item := range s.Requests()[0].Items {
		sent += item.Text
	}
	_, rest, _ := strings.Cut(sent, "Read <")
	tag, _, _ := strings.Cut(rest, ">")
	blitztest.Contains(t, sent, "<"+tag+">"+value+"</"+tag+"> and ${{ this }}", "in "+tag+" tags is data")
	blitztest.Equal(t, "copies of the value", strings.Count(sent, "touch one"), 1)
}

func TestAValueThatBashCouldEvaluateNeedsApproval(t *testing.T) {
	t.Parallel()
	for _, command := range []string{`echo $((FLOW_N))`, `[[ $FLOW_N -eq 1 ]]`, `echo "${!FLOW_N}"`, `test -v "$FLOW_N"`, `echo "${PWD:FLOW_N}"`, `printf -v "$FLOW_N" x`} {
		p := project(t, fmt.Sprintf("steps:\n- run: %q\n  env:\n    FLOW_N: a[$(touch made)]\n", command))
		p.Exec("--allow", "shell(echo *)", "/w").Want(streamio.NeedsApproval)
	}
}

func TestAnOutputThatWasCutIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	for step, want := range map[string]streamio.Status{
		"- run: echo\n  env:\n    FLOW_A: ${{ steps.long.output }}": streamio.Failed,
		"- run: echo\n  if: not steps.long.output contains 10000":   streamio.Failed,
		"- run: echo\n  if: steps.long.output contains 20000":       streamio.Success,
		"- prompt: ${{ steps.long.output }}":                        streamio.Success,
		"  schema: {type: integer}":                                 streamio.InvalidOutput,
	} {
		p := project(t, "steps:\n- id: long\n  run: seq 20000\n"+step, say("Read.").After("the middle is cut"))
		if result := p.Exec(bypass, "/w").Want(want); want != streamio.Success {
			blitztest.Contains(t, result.Error, "was cut")
		}
	}
}

func TestABrokenWorkflowIsNamedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	for step, want := range map[string]string{
		"- prompt: Hello\n  agent: nobody":                    `w.flow.yaml:4: unknown agent "nobody"`,
		"- promt: Hello":                                      `w.flow.yaml:4: unknown key "promt"`,
		"- prompt: ${{ steps.z.output }}\n- {id: z, run: ls}": "w.flow.yaml:4: prompt: steps.z.output: no step above",
		"- run: ls\n  env:\n    PATH: .":                      `w.flow.yaml:6: env cannot set "PATH"`,
		"- run: ls ${{ args }}":                               "w.flow.yaml:4: run: a value cannot be part",
		"- prompt: Hello\n  schema: {type: thing}":            "w.flow.yaml:5: schema:",
		"- prompt: Hello\n  tools: read_fil":                  `w.flow.yaml:4: rule "read_fil"`,
		"- prompt: Fix ${{ args.1 }}\nargument-hint: [a] [b]": "argument 1 is missing; usage: /w [a] [b]",
	} {
		p := project(t, "steps:\n- run: touch ran\n- prompt: First\n"+step+"\n")
		result := p.Exec(bypass, "/w").Want(streamio.UsageError)
		blitztest.Contains(t, result.Error, want)
		blitztest.Equal(t, "a step ran", p.Exists("ran") || result.Usage.ModelCalls > 0, false)
	}
}

func TestNamesAndArguments(t *testing.T) {
	t.Parallel()
	p := project(t, "description: Greets\nsteps:\n- run: echo project\n", say("As text.").After("/w"))
	p.Write(filepath.Join(p.BlitzHome, "workflows/w.flow.yaml"), "steps:\n- run: echo user\n")
	p.Write(filepath.Join(p.BlitzHome, "workflows/db/backup.flow.yml"), "steps:\n- run: echo mine\n")
	p.Write(".agents/workflows/w.md", "A prompt.")
	blitztest.Equal(t, "answer", p.Exec("/W").Want(streamio.Success).Result, "project")
	blitztest.Equal(t, "answer", p.Exec("/db:backup").Want(streamio.Success).Result, "mine")
	blitztest.Contains(t, p.Exec("/db:backip").Want(streamio.UsageError).Error, "did you mean /db:backup")
	blitztest.Contains(t, p.Exec("/w extra").Want(streamio.UsageError).Error, `no step would see "extra"`)

	live := p.Drive()
	live.Send(&streamio.Command{Name: "help"}, &streamio.User{Text: "/w", Literal: true})
	blitztest.Contains(t, blitztest.Next[*streamio.CommandResult](live).Text, "/w\n    Greets", "/db:backup")
	blitztest.Equal(t, "answer", blitztest.Next[*streamio.Result](live).Result, "As text.")
	p.Write(flowFile, "steps:\n- run: echo has been edited\n")
	live.Send(&streamio.User{Text: "/w"})
	blitztest.Equal(t, "answer", live.Finish().Want(streamio.Success, streamio.Success).Result, "has been edited")
}

func TestRetriesAreCountedAndAFailureEndsTheWorkflow(t *testing.T) {
	t.Parallel()
	p := project(t, `
steps:
  - id: flaky
    run: echo x >> tries; test $(wc -l < tries) = 3
    retries: 5
  - id: shape
    prompt: Count.
    schema: '{"type":"integer"}'
    retries: 1
  - id: slow
    run: sleep 30
    timeout: 50ms
    continue-on-error: true
  - id: broken
    run: echo the cause; false
    retries: 1
  - run: touch after
`, say("many"), say("many"), say("3").After("Step shape again"))
	out := p.Exec(bypass, "/w")
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "step broken of /w", "exited with 1", "the cause")
	blitztest.Equal(t, "steps", steps(out), "flaky:success shape:success slow:failed broken:failed")
	var attempts []int
	for _, step := range blitztest.All[*streamio.WorkflowStep](out) {
		attempts = append(attempts, step.Attempts)
	}
	blitztest.Equal(t, "attempts", fmt.Sprint(attempts), "[3 2 1 2]")
	blitztest.Equal(t, "a later step ran", p.Exists("after"), false)
}

func TestACommandPassesTheGateAndARefusalIsNeverTolerated(t *testing.T) {
	t.Parallel()
	p := project(t, "steps:\n- run: touch made\n  retries: 2\n  continue-on-error: true\n- run: echo after\n")
	blitztest.Contains(t, p.Exec("/w").Want(streamio.NeedsApproval).Error, "--allow")
	for _, flags := range [][]string{{bypass, "--deny", "shell(touch *)"}, {"--plan"}, {"--permission-mode", "dont-ask"}} {
		out := p.Exec(append(flags, "/w")...)
		blitztest.Equal(t, "denials", len(out.Want(streamio.Blocked).Denials), 1)
		blitztest.Equal(t, "steps", steps(out), "1:stopped")
	}
	p.Settings("[[hooks.pre_tool]]\ncommand = \"echo not today >&2; exit 2\"\n")
	blitztest.Contains(t, p.Exec(bypass, "/w").Want(streamio.Blocked).Error, "not today")
	blitztest.Equal(t, "the command ran", p.Exists("made"), false)
}

func TestAPromptHookSeesTheArguments(t *testing.T) {
	t.Parallel()
	p := project(t, "steps:\n- run: echo \"$FLOW_A\"\n  env:\n    FLOW_A: ${{ args }}\n")
	p.Settings("[[hooks.prompt_submit]]\ncommand = \"if grep -q forbidden; then exit 2; fi\"\n")
	p.Exec("/w fine").Want(streamio.Success)
	p.Exec("/w forbidden").Want(streamio.Blocked)
}

func TestACommandIsSandboxedAndSecretsStayMasked(t *testing.T) {
	t.Parallel()
	p := project(t, `
steps:
  - run: echo "[$ANTHROPIC_API_KEY] $FLOW_A"; touch "$HOME/outside"; false
    env:
      FLOW_A: ${{ args }}
`)
	p.Setenv("ANTHROPIC_API_KEY", modeltest.Key)
	out := p.Exec(bypass, "/w "+modeltest.Key)
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "[] ")
	blitztest.Equal(t, "a file outside", p.Exists(filepath.Join(p.Home, "outside")), false)
	blitztest.Lacks(t, out.Stdout+p.Run("sessions", "export", out.Want(streamio.Failed).SessionID).WantCode(0).Stdout, modeltest.Key)
}

func TestAStepsToolsAndModelEndWithIt(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		write := func(name string) modeltest.Reply {
			return modeltest.Use("write_file", blitztest.Args{"path": name, "content": "x"})
		}
		if api == modeltest.Responses {
			write = func(name string) modeltest.Reply {
				return modeltest.Use("run_shell_command", blitztest.Args{"command": "touch " + name})
			}
		}
		s := modeltest.New(t, api, write("one"), modeltest.Say("Refused."), write("two"), modeltest.Say("Written."))
		provider, _, _ := strings.Cut(s.Model(), "/")
		p := project(t, "steps:\n- run: echo start\n- prompt: Look.\n  tools: Read, Grep\n  model: "+provider+"/other\n- run: echo between\n- prompt: Write.\n")
		serve(p, s)
		result := p.Exec(bypass, "--trust-project", "/w").Want(streamio.Success)
		blitztest.Equal(t, "files", fmt.Sprint(result.FilesChanged), "[two]")
		blitztest.Equal(t, "denials", len(result.Denials), 1)
		blitztest.Equal(t, "the step's model", s.Requests()[1].Model, "other")
		blitztest.Equal(t, "the next step's model", provider+"/"+s.Requests()[2].Model, s.Model())
	})
}

func TestAStepRunsAsItsAgent(t *testing.T) {
	t.Parallel()
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Use("write_file", blitztest.Args{"path": "made", "content": "x"}), modeltest.Say("Proofread."), modeltest.Say("Done."))
	p := project(t, "steps:\n- prompt: Read.\n  agent: proofer\n- prompt: Go on.\n")
	p.Write(".claude/agents/proofer.md", "---\nname: proofer\ndescription: Finds slips\ntools: Read\n---\nMind the commas.\n")
	serve(p, s)
	blitztest.Equal(t, "denials", len(p.Exec(bypass, "/w").Want(streamio.Success).Denials), 1)
	first := s.Requests()[0]
	second := s.Requests()[2]
	blitztest.Contains(t, first.System, "Mind the commas.")
	blitztest.Lacks(t, second.System, "Mind the commas.")
}

func TestAnUntrustedWorkflowOnlyTightens(t *testing.T) {
	t.Parallel()
	write := blitztest.Call("write_file", blitztest.Args{"path": "made", "content": "x"})
	for _, flow := range []string{"mode: bypass\nsteps:\n- run: touch made\n", "steps:\n- prompt: Write.\n  mode: accept-edits\n"} {
		p := project(t, flow, write, say("Done."))
		out := p.Exec("/w")
		out.Want(streamio.NeedsApproval)
		blitztest.Contains(t, out.Stdout, "can only tighten")
		blitztest.Equal(t, "made untrusted", p.Exists("made"), false)
		blitztest.Contains(t, p.Run("trust").WantCode(0).Stdout, "w.flow.yaml")
		p.Exec("/w").Want(streamio.Success)
		blitztest.Equal(t, "made once trusted", p.Exists("made"), true)
	}

	own := modeltest.New(t, modeltest.Anthropic, modeltest.Say("Own."))
	other := modeltest.New(t, modeltest.Gemini)
	p := project(t, "mode: plan\nsteps:\n- prompt: Hello.\n  model: "+other.Model()+"\n- run: touch made\n")
	serve(p, other)
	serve(p, own)
	out := p.Exec(bypass, "/w")
	blitztest.Contains(t, out.Want(streamio.Blocked).Error, "plan mode")
	blitztest.Contains(t, out.Stdout, "cannot change the provider")
	blitztest.Equal(t, "requests to the other provider", len(other.Requests()), 0)
}

func TestStepsShareOneBudgetThatNoRetryOutlasts(t *testing.T) {
	t.Parallel()
	p := project(t, "steps:\n- prompt: One.\n- prompt: Two.\n- prompt: Three.\n  retries: 3\n  continue-on-error: true\n- run: echo after\n", say("1"), say("2"))
	out := p.Exec("--max-turns", "2", "/w")
	out.Want(streamio.MaxTurns)
	blitztest.Equal(t, "steps", steps(out), "1:success 2:success 3:stopped")
}

func TestTheTurnsChecksApplyAtTheEnd(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","required":["n"]}`
	p := project(t, "steps:\n- prompt: Talk.\n- run: echo '{\"n\":1}'\n", say("Prose."))
	result := p.Exec("--json-schema", schema, "--verify", "echo once >> verified", "/w").Want(streamio.Success)
	blitztest.Equal(t, "value", string(result.StructuredResult), `{"n":1}`)
	blitztest.Equal(t, "verified", p.Read("verified"), "once\n")

	p = project(t, "steps:\n- run: echo seven\n", say(`{"n":7}`).After(">seven</data-"))
	blitztest.Equal(t, "value", string(p.Exec("--json-schema", schema, "/w").Want(streamio.Success).StructuredResult), `{"n":7}`)
	script(p, say("No."), say("No."))
	p.Exec("--json-schema", schema, "/w").Want(streamio.InvalidOutput)
	script(p, blitztest.Shell("touch mended").After("test -e mended"), say("Mended."))
	blitztest.Equal(t, "answer", p.Exec(bypass, "--verify", "test -e mended", "/w").Want(streamio.Success).Result, "Mended.")
	script(p, say("No."), say("No."), say("No."))
	p.Exec("--verify", "false", "/w").Want(streamio.VerifyFailed)
	script(p, say("IMPOSSIBLE: it is seven").After(">seven</data-"))
	p.Exec("--goal", "it is eight", "/w").Want(streamio.GoalUnmet)
}

func BenchmarkWorkflow(b *testing.B) {
	for _, count := range []int{1, 100} {
		b.Run(fmt.Sprint(count, " commands"), func(b *testing.B) {
			p := project(b, "steps:\n"+strings.Repeat("- run: echo done\n", count))
			for b.Loop() {
				p.Run("exec", "/w").WantCode(0)
			}
		})
	}
}
