//go:build unix

package pipe_test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// piped starts a run whose stdout the test reads, or leaves unread.
func piped(t *testing.T, p *bt.Project, flags ...string) (*bt.Live, *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { reader.Close() })
	defer writer.Close()
	cmd := p.Command(append([]string{"exec", "--input-format", "stream-json", allowHold}, flags...)...)
	cmd.Stdout = writer
	return p.StartCommand(cmd), reader
}

// flood is far more than a pipe and the run's buffers hold.
func flood() string { return strings.Repeat("0123456789abcde\n", 40_000) }

// stall waits until the run is writing a line that cannot fit in the pipe.
func stall(t *testing.T, stdout io.Reader) (read string) {
	t.Helper()
	start := make([]byte, 32<<10)
	_, err := io.ReadFull(stdout, start)
	check(t, err)
	return string(start)
}

func TestASlowReaderLosesNothing(t *testing.T) {
	live, stdout := piped(t, project(t, bt.Say(flood()), bt.Say("Two.")))
	live.Send(user("First."), user("Second."))
	live.CloseInput()
	start := stall(t, stdout)
	time.Sleep(6 * time.Second) // Longer than a reader is given after a signal.
	rest, err := io.ReadAll(stdout)
	check(t, err)

	out := bt.Lines(t, start+string(rest), live.Wait().Code)
	out.Want(streamio.Success, streamio.Success)
	bt.Equal(t, "the answer is whole", bt.All[*streamio.Result](out)[0].Result == flood(), true)
}

func TestAfterASignalAStalledReaderIsGivenUpOn(t *testing.T) {
	live, stdout := piped(t, project(t, bt.Say(flood())))
	live.Send(user("Talk."))
	stall(t, stdout)
	live.Signal(syscall.SIGTERM)
	live.Wait().WantCode(143)
}

func TestAfterTheDeadlineAStalledReaderIsGivenUpOn(t *testing.T) {
	live, _ := piped(t, project(t, bt.Say(flood())), "--timeout", "1")
	live.Send(user("Talk."))
	live.Wait().WantCode(3)
}

func TestWhenTheReaderGoesAwayTheRunStops(t *testing.T) {
	// Nothing more is written while the command runs, so the run must notice by itself.
	t.Run("during a command", func(t *testing.T) {
		p := project(t, hold(), bt.Say("Unused."))
		alive := watchHold(t, p)
		live, stdout := piped(t, p)
		live.Send(user("Start."))
		awaitHold(p, live)
		stdout.Close()
		live.Wait().WantCode(1)
		bt.Equal(t, "the command lives", alive(), false)
	})
	t.Run("before a turn", func(t *testing.T) {
		live, stdout := piped(t, project(t, bt.Say(flood())))
		_, err := bufio.NewReader(stdout).ReadString('\n')
		check(t, err)
		live.Send(user("Start."))
		stdout.Close()
		live.Wait().WantCode(1)
	})
}

func TestAFullDiskOnStdoutIsAFailure(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	for _, format := range []string{"text", "json", "stream-json"} {
		cmd := p.Command("exec", "--output-format", format, "Say hello.")
		cmd.Stdout = full
		bt.Contains(t, p.StartCommand(cmd).Finish().WantCode(1).Stderr, "no space")
	}
}
