//go:build unix

package pipe_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestLinesPastAFullQueueAreRefusedAndAnswersStillGetThrough(t *testing.T) {
	p := project(t, bt.Call("write_file", bt.Args{"path": "new.txt", "content": "x"}), bt.Say("Done."))
	live := p.Drive("--max-turns", "2")
	live.Send(user("Write."))
	asked := bt.Next[*streamio.ApprovalRequest](live)

	var early strings.Builder
	for n := range 10_001 {
		fmt.Fprintf(&early, `{"type":"answer","id":"question-%d","answer":"yes"}`+"\n", n+1)
	}
	live.Write(bt.Encode(t, user("Next.")) + strings.Repeat(`{"type":"command","name":"diff"}`+"\n", 10_000) + early.String())
	for _, line := range []int{10_002, 20_003} {
		refusal := bt.Next[*streamio.Error](live)
		bt.Equal(t, refusal.Message, []any{refusal.Code, refusal.Line}, []any{"queue_full", line})
	}
	live.Send(&streamio.Approval{ID: asked.ID, Decision: streamio.Once})
	out := live.Finish()
	out.Want(streamio.Success, streamio.MaxTurns)
	bt.Equal(t, "commands accounted for", len(bt.All[*streamio.CommandResult](out)), 9_999)
}

func TestASchemaThatExplodesEndsInAResult(t *testing.T) {
	const either = `{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","minItems":1,"items":{"$ref":"#"}}]}`
	deep := strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100)
	p := project(t, bt.Say(deep), bt.Say("[[[]]]").After("too many checks"))
	bt.Equal(t, "value", string(p.Exec("--json-schema", either, "Nest.").Want(streamio.Success).StructuredResult), "[[[]]]")
}

func TestASignalEndsTheWaitForAFileThatIsAPipe(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	if err := syscall.Mkfifo(p.Path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"sessions", "import", "pipe"},
		{"exec", "--append-system-prompt-file", "pipe", "Hello."},
		{"exec", "--image", "pipe", "Hello."},
	} {
		live := p.Start(args...)
		live.CloseInput()
		writer, err := os.OpenFile(p.Path("pipe"), os.O_WRONLY, 0) // It returns once Blitz reads.
		if err != nil {
			t.Fatal(err)
		}
		live.Signal(syscall.SIGTERM)
		live.Wait().WantCode(143)
		_ = writer.Close()
	}
}

func TestAFieldOfTheWrongTypeIsNamed(t *testing.T) {
	out := project(t, bt.Say("Unused.")).Pipe(`{"type":"user","id":7,"text":"Hello."}`, "exec", "--input-format", "stream-json")
	bt.Contains(t, bt.One[*streamio.Error](out.WantCode(2)).Message, "id has the wrong type: it must be a string")
}

func TestAFlagThatAnUnsetVariableLeftEmptyIsRefused(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	for _, flag := range []string{"--resume", "--json-schema", "--verify"} {
		bt.Contains(t, p.Exec(flag, "", "Hello.").Want(streamio.UsageError).Error, flag+" is empty")
	}
}

func TestAnErrorAtStartUpShowsNoSecret(t *testing.T) {
	const token = "s3cret-value-0123456789"
	p := project(t, bt.Say("Hello."))
	p.Setenv("DEPLOY_TOKEN", token)
	out := p.Exec("--permission-mode", token, "Hello.")
	bt.Contains(t, out.Want(streamio.UsageError).Error, "[masked:DEPLOY_TOKEN]")
	bt.Lacks(t, out.Stdout+out.Stderr, token)
}
