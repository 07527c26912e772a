//go:build unix

package child

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A starved writer gets no CPU for longer than any of the package's clocks run.
type starved struct{ got []byte }

func (s *starved) Write(data []byte) (int, error) {
	if s.got == nil {
		time.Sleep(killDelay + killDelay/2)
	}
	s.got = append(s.got, data...)
	return len(data), nil
}

func TestAReaderThatIsStarvedStillGetsAllOfTheOutput(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("line\n", 3000)
	out := &starved{}
	cmd := exec.CommandContext(t.Context(), "cat")
	cmd.Stdin = strings.NewReader(text)
	cmd.Stdout = out
	if err := Run(cmd); err != nil || string(out.got) != text {
		t.Errorf("%d of %d bytes, %v", len(out.got), len(text), err)
	}
}

func TestAProcessThatKeepsThePipesIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	release, hold, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer release.Close()
	defer hold.Close()
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "exec 4<&0; cat <&3 & echo key")
	cmd.ExtraFiles = []*os.File{release}
	cmd.Stdin = strings.NewReader(strings.Repeat("x", 1<<20))
	cmd.Stdout = &out
	if err := Run(cmd); err != nil || out.String() != "key\n" {
		t.Errorf("%q, %v", &out, err)
	}
}

type full struct{}

func (full) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

func TestAWriterThatFailsEndsTheProgram(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"yes", "echo", "no-such-program"} {
		cmd := exec.CommandContext(t.Context(), program)
		cmd.Stdout = full{}
		if Run(cmd) == nil {
			t.Errorf("%s: no error", program)
		}
	}
}
