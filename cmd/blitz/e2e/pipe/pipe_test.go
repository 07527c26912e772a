//go:build unix

// Package pipe_test holds the real binary to the protocol: the lines, the
// formats, the exit codes and the promises, as a driver sees them.
package pipe_test

import (
	"flag"
	"strconv"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// Several tests only wait out one of the protocol's own delays, so more of them
// run at once than there are processors.
func TestMain(m *testing.M) {
	flag.Set("test.parallel", "8")
	m.Run()
}

func TestScripts(t *testing.T) { bt.RunScripts(t) }

// project starts a parallel test with a scripted model.
func project(t *testing.T, replies ...bt.Reply) *bt.Project {
	t.Helper()
	t.Parallel()
	p := bt.New(t, bt.Files{"a.txt": "alpha\n", "hold.sh": holdScript})
	p.Script(replies...)
	return p
}

// drive runs a whole exchange that is written before the run starts.
func drive(t *testing.T, p *bt.Project, inputs []streamio.Input, flags ...string) *bt.Output {
	t.Helper()
	return p.Pipe(bt.Encode(t, inputs...), append([]string{"exec", "--input-format", "stream-json"}, flags...)...)
}

func user(text string) *streamio.User { return &streamio.User{Text: text} }

func read() bt.Reply { return bt.Call("read_file", bt.Args{"path": "a.txt"}) }

// holdScript keeps a turn running until the test writes the file "release".
// It holds the pipe "alive" open, if there is one, and ignores polite signals.
const holdScript = `#!/bin/sh
trap '' INT TERM
if [ -p alive ]; then exec 3<>alive; fi
: >held
until [ -e release ]; do sleep 0.02; done
echo released
`

const allowHold = "--allow=shell(./hold.sh)"

func hold() bt.Reply { return bt.Shell("./hold.sh") }

func awaitHold(p *bt.Project, live *bt.Live) {
	live.Until("the command's start", func() bool { return p.Exists("held") })
}

// watchHold returns a function that reports whether the holding command lives.
// A pipe tells that even of a process in another namespace.
func watchHold(t *testing.T, p *bt.Project) (alive func() bool) {
	t.Helper()
	check(t, syscall.Mkfifo(p.Path("alive"), 0o666))
	return func() bool {
		fd, err := syscall.Open(p.Path("alive"), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			syscall.Close(fd)
		}
		return err == nil
	}
}

// barrier returns once the run has taken in every line sent so far. It uses an
// answer to no request, which is refused at once and changes nothing.
func barrier(live *bt.Live) {
	live.Send(&streamio.Answer{ID: "none", Answer: streamio.Strings{"none"}})
	bt.Next[*streamio.Error](live)
}

// kinds lists the events' types, with their turns, as "text/1".
func kinds(out *bt.Output) string {
	var names []string
	for _, event := range out.Events {
		if event.Kind() != "notice" {
			names = append(names, event.Kind()+"/"+strconv.Itoa(event.Head().Turn))
		}
	}
	return strings.Join(names, " ")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
