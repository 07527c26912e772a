package limits_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const verdict = `{"type":"object","properties":{"fixed":{"type":"boolean"}},"required":["fixed"]}`

func TestTheAnswerMeetsTheSchemaOrTheTurnFails(t *testing.T) {
	t.Parallel()
	say := blitztest.Say
	for _, c := range []struct {
		replies []blitztest.Reply
		want    string
	}{
		{[]blitztest.Reply{say("Here it is:\n```json\n{\"fixed\": true}\n```\nAnything else?")}, `{"fixed":true}`},
		{[]blitztest.Reply{say(`So {"fixed":true,"id":123456789012345678901234567890.10} it is.`)}, `{"fixed":true,"id":123456789012345678901234567890.10}`},
		{[]blitztest.Reply{say(`{"fixed":"yes"}`), say(`{"fixed":false}`).After("want boolean")}, `{"fixed":false}`},
		{[]blitztest.Reply{say("I fixed it."), say("I really did.").After("no JSON")}, ""},
	} {
		p := blitztest.New(t, nil)
		p.Script(c.replies...)
		status := streamio.Success
		if c.want == "" {
			status = streamio.InvalidOutput
		}
		if got := p.Exec("--json-schema", verdict, "Fix it.").Want(status); string(got.StructuredResult) != c.want || got.Usage.ModelCalls != len(c.replies) {
			t.Errorf("got %s in %d steps, want %s", got.StructuredResult, got.Usage.ModelCalls, c.want)
		}
	}
}

func TestASchemaFileAndItsNeighboursReachTheModel(t *testing.T) {
	t.Parallel()
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		s := modeltest.New(t, api, modeltest.Use("glob", blitztest.Args{"pattern": "*"}), modeltest.Say(`["sev-high"]`))
		p := served(t, s)
		p.Write("s/list.json", "\ufeff{\r\n\"items\": {\"$ref\": \"level.json\"}}\r\n")
		p.Write("s/level.json", `{"enum": ["sev-low", "sev-high"]}`)
		blitztest.Contains(t, string(p.Exec("--json-schema", "s/list.json", "Rate it.").Want(streamio.Success).StructuredResult), "sev-high")
		blitztest.Contains(t, string(s.Requests()[0].Body), "sev-low")
	})
}

func TestABadSchemaSpendsNothing(t *testing.T) {
	t.Parallel()
	p := served(t, modeltest.New(t, modeltest.Anthropic))
	p.Write(".env", "{}")
	for source, want := range map[string]string{
		"gone.json": "gone.json", `{"type":"objet"}`: "/type", `{"$ref":"https://schemas.invalid/a.json"}`: "network", `{"$ref":".env"}`: "blocked",
	} {
		blitztest.Contains(t, p.Exec("--json-schema", source, "Work.").Want(streamio.UsageError).Error, want)
	}
}

func TestALinesSchemaIsItsTurnsAloneAndReadsNoFile(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"any.json": "{}"})
	p.Script(blitztest.Say("[1]"), blitztest.Say(`{"fixed":true}`))
	live := p.Drive("--json-schema", verdict)
	live.Send(
		&streamio.User{Text: "One.", JSONSchema: []byte(`{"type":"array"}`)},
		&streamio.User{Text: "Two.", JSONSchema: []byte(`{"$ref":"file://` + p.Path("any.json") + `"}`)},
		&streamio.User{Text: "Three.", JSONSchema: []byte(`"any.json"`)},
		&streamio.User{Text: "Four."},
	)
	live.Finish().Want(streamio.Success, streamio.UsageError, streamio.UsageError, streamio.Success)
}

func TestVerifySendsItsOutputBackUntilTheWorkPasses(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(
		blitztest.Say("Done."),
		blitztest.Call("write_file", blitztest.Args{"path": "fixed", "content": "x"}).After("missing-42"),
		blitztest.Say("Now it is done."),
	)
	const check = "test -f fixed || { echo missing-$((6*7)) >&2; exit 5; }"
	out := p.Exec("--permission-mode", "accept-edits", "--verify", "echo a,b", "--verify", check, "Fix it.")
	want := []streamio.Verification{{Command: "echo a,b"}, {Command: check}}
	if got := out.Want(streamio.Success).Verified; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	blitztest.Contains(t, out.Notices(), "verify: ")
}

func TestVerifyGivesUpAfterThreeReturns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	var replies []blitztest.Reply
	for _, attempt := range []string{"a", "b", "c", "d"} {
		replies = append(replies, blitztest.Write(attempt, ""), blitztest.Say("Done."))
	}
	p.Script(replies...)
	result := p.Exec("--permission-mode", "accept-edits", "--verify", "seq 200000; exit 7", "Fix it.").WantCode(1).Want(streamio.VerifyFailed)
	if last := result.Verified[0]; result.Usage.ModelCalls != 8 || last.ExitCode != 7 || !strings.Contains(last.Output, "200000") || len(last.Output) > 100_000 {
		t.Errorf("%d steps; exit %d with %d bytes", result.Usage.ModelCalls, last.ExitCode, len(last.Output))
	}
	p.Exec("--permission-mode", "accept-edits", "--verify", "false", "--max-turns", "2", "Fix it.").Want(streamio.MaxTurns)
}

func TestAVerifyCommandThatCannotStartIsNotRetried(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"plain.sh": "true\n"})
	p.Script(blitztest.Say("Done."))
	for _, command := range []string{"no-such-program-anywhere", "./plain.sh"} {
		blitztest.Contains(t, p.Exec("--verify", command, "Fix it.").Want(streamio.Failed).Error, command)
	}
}

func TestVerifyRunsWithoutKeysAndInsideTheSandbox(t *testing.T) {
	t.Parallel()
	p := served(t, modeltest.New(t, modeltest.Anthropic, modeltest.Say("Done.")))
	p.Exec("--verify", `test -z "$ANTHROPIC_API_KEY"`, "--verify", "touch "+p.Home+"/escaped || true", "Fix it.").Want(streamio.Success)
	if p.Exists(p.Home + "/escaped") {
		t.Error("a verify command wrote outside the workspace")
	}
}

func TestTheAnswerAfterAFailedVerifyMeetsTheSchemaToo(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(
		blitztest.Say(`{"fixed":false}`),
		blitztest.Call("write_file", blitztest.Args{"path": "fixed", "content": "x"}),
		blitztest.Say("Fixed."),
		blitztest.Say(`{"fixed":true}`).After("no JSON"),
	)
	result := p.Exec("--permission-mode", "accept-edits", "--json-schema", verdict, "--verify", "test -f fixed", "Fix it.").Want(streamio.Success)
	blitztest.Contains(t, string(result.StructuredResult), "true")
}
