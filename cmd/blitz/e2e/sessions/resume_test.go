//go:build unix

package sessions_test

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAResumedRequestExtendsTheLastOneWithItsSignedReasoning(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		p := blitztest.New(t, files{"a.txt": "alpha\n"})
		read := modeltest.Use("read_file", args{"path": "a.txt"})
		read.Signed = true // Empty, and signed all the same.
		server := use(p, modeltest.New(t, api, read, modeltest.Reply{Reasoning: "<&> \u2028 thinking", Text: "One."}, modeltest.Say("Two.")))
		first := p.Exec("--name", "work", "First.").Want(streamio.Success)
		before := lastRequest(server)

		p.Write("new.txt", "A new file must not change the system prompt.")
		second := p.Exec("--resume", "Work", "Second.").Want(streamio.Success)

		if after := lastRequest(server); !after.Extends(before) {
			t.Errorf("the resumed request does not extend the last:\n%s\n%s", before.Body, after.Body)
		}
		blitztest.Equal(t, "session", second.SessionID, first.SessionID)
		if sum := *first.CostUSD + *second.CostUSD; *first.CostUSD == 0 || math.Abs(*second.TotalCostUSD-sum) > 1e-9 {
			t.Errorf("the total is %v, want %v", *second.TotalCostUSD, sum)
		}
	})
}

func TestStaleReasoningIsDropped(t *testing.T) {
	for name, flags := range map[string][]string{
		"other instructions": {"--append-system-prompt", "Be brief."},
		"another model":      {"--model", "anthropic/claude-opus-5-5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			server := use(p, modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Reasoning: "private", Text: "One."}, modeltest.Say("Two.")))
			p.Exec("First.").Want(streamio.Success)
			p.Exec(append(flags, "--continue", "Second.")...).Want(streamio.Success)
			blitztest.Contains(t, said(lastRequest(server)), "First.", "One.")
			blitztest.Lacks(t, said(lastRequest(server)), "private")
		})
	}
}

func TestAForkLeavesTheOriginalAsItIs(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := use(p, modeltest.Serve(t, modeltest.Chat, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Noted.") }))
	id := p.Exec("The word is kiwi.").Want(streamio.Success).SessionID
	stored := p.Read(transcriptOf(p, id))

	fork := p.Exec("--resume", id[:8], "--fork", "Again.").Want(streamio.Success)
	blitztest.Contains(t, said(lastRequest(server)), "kiwi")
	p.Exec("--resume", id, "--no-session-persistence", "Once more.").Want(streamio.Success)
	blitztest.Lacks(t, said(lastRequest(server)), "Again.")

	blitztest.Equal(t, "the original", p.Read(transcriptOf(p, id)), stored)
	listed := decode[[]transcript.Info](t, p.Run("sessions", "list", "--json").WantCode(0).Stdout)
	if len(listed) != 2 || listed[0].ID != fork.SessionID || listed[0].Turns != 2 || listed[1].Title != "The word is kiwi." {
		t.Errorf("listed %+v", listed)
	}
}

func TestResumingWhatIsNotThereIsAUsageError(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Done."))
	for flag, words := range map[string]string{"--continue": "no session yet", "--resume=../x": "sessions list", "--fork": "--resume"} {
		blitztest.Contains(t, p.Exec(flag, "Go on.").Want(streamio.UsageError).Error, words)
	}
	p.Exec("Go.").Want(streamio.Success)
	blitztest.Contains(t, p.Exec("--continue").Want(streamio.UsageError).Error, "no prompt")
}

func TestASessionHasOneWriter(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Done."))
	live := p.Drive()
	id := turn(live, "Go.").SessionID
	blitztest.Contains(t, p.Exec("--resume", id, "Me too.").Want(streamio.UsageError).Error, "another run", "--fork")
	blitztest.Contains(t, p.Run("sessions", "prune", "--older-than", "0").WantCode(0).Stdout, "0 of 1")
	live.Finish().Want(streamio.Success)

	p.Exec("--resume", id, "Now me.").Want(streamio.Success)
	blitztest.Contains(t, p.Run("sessions", "prune").WantCode(0).Stdout, "0 of 1")
	blitztest.Contains(t, p.Run("sessions", "prune", "--older-than", "0").WantCode(0).Stdout, "1 of 1")
	blitztest.Equal(t, "the transcript exists", p.Exists(transcriptOf(p, id)), false)
}

func TestATornLastLineIsDroppedAndOtherDamageIsReported(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Done."))
	id := p.Exec("Go.").Want(streamio.Success).SessionID
	path := transcriptOf(p, id)
	p.Write(path, p.Read(path)+`{"id":99,"mess`)
	p.Exec("--resume", id, "Again.").Want(streamio.Success)
	p.Exec("--resume", id, "And again.").Want(streamio.Success)

	lines := strings.SplitAfter(p.Read(path), "\n")
	for _, middle := range []string{lines[2][:20] + "\n", ""} {
		damaged := strings.Join(lines[:2], "") + middle + strings.Join(lines[3:], "")
		p.Write(path, damaged)
		out := p.Exec("--resume", id, "Once more.")
		blitztest.Contains(t, blitztest.One[*streamio.Result](out).Error, "transcript.jsonl:3", "damaged")
		blitztest.Equal(t, "the file", p.Read(path), damaged)
	}

	p.Write(path, strings.Replace(strings.Join(lines, ""), `"format":1`, `"format":99`, 1))
	blitztest.Contains(t, p.Exec("--resume", id, "Go.").Want(streamio.UsageError).Error, "update Blitz")
}

func TestAnExportedSessionResumesOnAnotherMachine(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-value-0123456789"
	here := blitztest.New(t, files{"a.txt": secret + "\n```\n"})
	there := blitztest.New(t, nil)
	here.Script(blitztest.Call("read_file", args{"path": "a.txt"}), blitztest.Write("b.txt", "b"))
	id := here.Exec("--pause-for-approval", "Copy the file.").Want(streamio.NeedsApproval).SessionID

	here.Setenv("DEPLOY_TOKEN", secret) // It becomes known only now.
	markdown := here.Run("sessions", "export", id).WantCode(0).Stdout
	blitztest.Contains(t, markdown, "## Turn 1", "> Copy the file.", "read_file", "needs_approval")
	portable := here.Run("sessions", "export", id, "--format", "portable").WantCode(0).Stdout
	blitztest.Lacks(t, markdown+portable, secret)

	file := there.Write(there.Home+"/s.jsonl", "\ufeff"+strings.ReplaceAll(portable, "\n", "\r\n")+"\r\n")
	blitztest.Equal(t, "id", there.Run("sessions", "import", file).WantCode(0).Stdout, id+"\n")
	blitztest.Contains(t, there.Run("sessions", "show", id).WantCode(0).Stdout, there.Dir, "approval-1", "write_file")
	there.Script(blitztest.Say("Copied."))
	live := there.Drive("--continue")
	live.Send(&streamio.Approval{ID: "approval-1", Decision: streamio.Once})
	live.Finish().Want(streamio.Success)
	blitztest.Equal(t, "b.txt there", there.Read("b.txt"), "b")
	blitztest.Equal(t, "b.txt here", here.Exists("b.txt"), false)
}

// The fixture is what the first release stored. It must open for ever, so it is
// never written again.
func TestASessionOfFormat1Opens(t *testing.T) {
	t.Parallel()
	fixture, err := os.ReadFile("testdata/format-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	p := blitztest.New(t, nil)
	id := decode[transcript.Entry](t, strings.SplitN(string(fixture), "\n", 2)[0]).Session.ID
	p.Write(transcriptOf(p, id), string(fixture))

	shown := decode[transcript.Details](t, p.Run("sessions", "show", id, "--json").WantCode(0).Stdout)
	blitztest.Equal(t, "name", shown.Name, "fixture")
	blitztest.Equal(t, "turns", shown.Turns, 3)
	blitztest.Equal(t, "model calls", shown.Usage.ModelCalls, 7)
	blitztest.Equal(t, "tasks", len(shown.Tasks), 1)
	blitztest.Equal(t, "waiting", shown.Waiting[0].ID, "approval-2")

	server := use(p, modeltest.New(t, modeltest.Anthropic, modeltest.Say("Done.")))
	live := p.Drive("--resume", id)
	live.Send(&streamio.Approval{ID: "approval-2", Decision: streamio.Once})
	if result := live.Finish().Want(streamio.Success); *result.TotalCostUSD <= *result.CostUSD {
		t.Errorf("the earlier cost is lost: %v", *result.TotalCostUSD)
	}
	blitztest.Equal(t, "b.txt", p.Read("b.txt"), "beta\n")
	blitztest.Contains(t, said(lastRequest(server)), "The summary.", "Second prompt.", "Third prompt.")
	blitztest.Lacks(t, said(lastRequest(server)), "Rewound prompt.")
}
