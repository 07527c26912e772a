// Package child runs a program and reads all of its output, on a busy machine too.
//
// [exec.Cmd] either waits for everyone who holds the program's pipes, which may be
// for ever, or gives its own copying WaitDelay to finish. That clock also runs
// while this process gets no CPU, and a program that succeeded then fails with
// its output cut short. Here no clock decides what is read.
package child

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"
)

// killDelay is how long a program has to obey its Cancel before it is killed.
const killDelay = time.Second

// Run is [exec.Cmd.Run]. Stdout and Stderr must not be the same writer, unless
// that is a file, and a read of Stdin must not block.
func Run(cmd *exec.Cmd) error {
	// Since the command is given only files, it copies nothing, and this bounds only a cancelled program.
	cmd.WaitDelay = killDelay
	s := &streams{exited: make(chan struct{})}
	err := s.connect(cmd)
	if err == nil {
		err = cmd.Start()
	}
	for _, end := range s.theirs {
		_ = end.Close()
	}
	if err == nil {
		err = cmd.Wait()
	}
	close(s.exited)
	copyErr := s.copying.Wait()
	return cmp.Or(err, copyErr)
}

// streams are the pipes to and from one program.
type streams struct {
	// theirs are the program's ends.
	theirs  []*os.File
	exited  chan struct{}
	copying errgroup.Group
}

func (s *streams) connect(cmd *exec.Cmd) (err error) {
	if cmd.Stdin, err = s.input(cmd.Stdin); err != nil {
		return err
	}
	if cmd.Stdout, err = s.output(cmd.Stdout); err != nil {
		return err
	}
	cmd.Stderr, err = s.output(cmd.Stderr)
	return err
}

func (s *streams) input(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs = append(s.theirs, theirs)
	s.copying.Go(func() error {
		defer after(s.exited, 0, func() { _ = ours.Close() })()
		_, _ = io.Copy(ours, from) // A program need not read it.
		_ = ours.Close()
		return nil
	})
	return theirs, nil
}

func (s *streams) output(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs = append(s.theirs, theirs)
	s.copying.Go(func() error { return Drain(to, ours, s.exited) })
	return theirs, nil
}
