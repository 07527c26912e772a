package child

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// lateOutput is how long a program's own child, such as a tee, may write after the program has ended.
const lateOutput = 50 * time.Millisecond

// Drain copies a pipe until its program has exited and all that it wrote is read,
// however long that takes. Others that hold the pipe are not waited for. It closes
// the pipe in the end, and its error is the writer's.
func Drain(to io.Writer, pipe *os.File, exited <-chan struct{}) error {
	var from io.Reader = pipe
	if pipe.SetReadDeadline(time.Time{}) != nil {
		from = impatient{pipe, exited}
	}
	stop := after(exited, 0, func() { _ = pipe.SetReadDeadline(time.Now().Add(lateOutput)) })
	err := copyGrowing(to, from)
	stop()
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		_ = pipe.Close()
		<-exited
		return err
	}
	// On a busy machine the deadline can pass with the pipe still full.
	_, err = to.Write(readWaiting(pipe, syscall.Read))
	go func() {
		defer pipe.Close()
		// A server that was left running must neither block nor get SIGPIPE.
		_ = pipe.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return err
}

// after calls do some time after a program has exited, unless stop is called first.
func after(exited <-chan struct{}, delay time.Duration, do func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		select {
		case <-stopped:
			return
		case <-exited:
		}
		select {
		case <-stopped:
		case <-time.After(delay):
			do()
		}
	}()
	return func() { close(stopped) }
}

// impatient reads a pipe that has no deadlines, as on Windows. Once the program has
// exited, a read that has to wait ends the output. Time between reads does not count.
type impatient struct {
	pipe   *os.File
	exited <-chan struct{}
}

func (r impatient) Read(data []byte) (int, error) {
	defer after(r.exited, 20*lateOutput, func() { _ = r.pipe.Close() })()
	size, err := r.pipe.Read(data)
	if err != nil {
		err = io.EOF
	}
	return size, err
}

// copyGrowing is io.Copy with a buffer that starts small, as most commands say little.
func copyGrowing(to io.Writer, from io.Reader) error {
	const first = 2 << 10
	_, err := io.CopyN(to, from, first)
	if err == nil {
		_, err = io.Copy(to, from)
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readWaiting returns what a pipe holds now. The type of a descriptor differs by platform.
func readWaiting[FD ~int | ~uintptr](pipe *os.File, read func(FD, []byte) (int, error)) []byte {
	const largestPipe = 1 << 20
	data := make([]byte, largestPipe)
	size := 0
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { size, _ = read(FD(fd), data) })
	}
	return data[:max(size, 0)]
}
