//go:build unix

package host

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// The kinds of message. Each request is answered by a message with its id.
const (
	kindConfine = iota // answered by kindDone, with the proxy's listener
	kindSpawn          // carries three files; answered when the command ends
	kindKill           // number is the command's id
	kindDone           // number is an exit code, text an error
)

type message struct {
	kind, id, number int
	text             string
	alone            bool
	command          Command
	confinement      Confinement
}

// fields lists what is sent. The encoding is our own because paths and
// arguments are bytes, which JSON would alter, and gob slows every start-up.
func (m *message) fields() []any {
	c, f := &m.command, &m.confinement
	return []any{
		&m.kind, &m.id, &m.number, &m.text, &m.alone,
		&c.Path, &c.Dir, &c.Args, &c.Env,
		&f.Landlock, &f.Namespaces, &f.Network, &f.Proxy,
		&f.Readable, &f.Writable, &f.Pinned, &f.ReadOnly, &f.Covered, &f.Covers,
	}
}

func (m *message) encode() []byte {
	out := make([]byte, 4, 4096)
	number := func(n int) { out = binary.AppendVarint(out, int64(n)) }
	text := func(s string) {
		number(len(s))
		out = append(out, s...)
	}
	for _, field := range m.fields() {
		switch v := field.(type) {
		case *int:
			number(*v)
		case *bool:
			out, _ = binary.Append(out, binary.NativeEndian, *v)
		case *string:
			text(*v)
		case *[]string:
			number(len(*v))
			for _, s := range *v {
				text(s)
			}
		}
	}
	binary.NativeEndian.PutUint32(out, uint32(len(out)-4))
	return out
}

// decode trusts its input, which only this same program can have written.
func (m *message) decode(in []byte) {
	take := func(n int) []byte {
		head := in[:n]
		in = in[n:]
		return head
	}
	number := func() int {
		n, size := binary.Varint(in)
		take(size)
		return int(n)
	}
	for _, field := range m.fields() {
		switch v := field.(type) {
		case *int:
			*v = number()
		case *bool:
			*v = take(1)[0] != 0
		case *string:
			*v = string(take(number()))
		case *[]string:
			for range number() {
				*v = append(*v, string(take(number())))
			}
		}
	}
}

// A wire carries messages and open files over a Unix stream socket. Any
// goroutine may send, and one receives.
type wire struct {
	socket  *os.File
	sending sync.Mutex
}

func newWire(fd int, nonblocking bool) *wire {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, nonblocking) // it cannot fail on a socket that is ours
	return &wire{socket: os.NewFile(uintptr(fd), "command host")}
}

func (w *wire) send(m *message, files ...int) error {
	data := m.encode()
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	w.sending.Lock()
	defer w.sending.Unlock()
	var sent int
	err := w.when(syscall.RawConn.Write, func(fd int) (err error) {
		sent, err = syscall.SendmsgN(fd, data, rights, nil, 0)
		return err
	})
	if err == nil && sent < len(data) {
		_, err = w.socket.Write(data[sent:])
	}
	return err
}

func (w *wire) receive() (m *message, files []int, err error) {
	size, rights := make([]byte, 4), make([]byte, syscall.CmsgSpace(3*4))
	var got int
	err = w.when(syscall.RawConn.Read, func(fd int) error {
		// No fork may see the files before they are marked.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		n, rightsSize, _, _, err := syscall.Recvmsg(fd, size, rights, 0)
		if err != nil {
			return err
		}
		got = n
		if parsed, _ := syscall.ParseSocketControlMessage(rights[:rightsSize]); len(parsed) > 0 {
			files, err = syscall.ParseUnixRights(&parsed[0])
		}
		for _, file := range files {
			syscall.CloseOnExec(file)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if _, err := io.ReadFull(w.socket, size[got:]); err != nil {
		return nil, nil, err
	}
	data := make([]byte, binary.NativeEndian.Uint32(size))
	if _, err := io.ReadFull(w.socket, data); err != nil {
		return nil, nil, err
	}
	m = new(message)
	m.decode(data)
	return m, files, nil
}

// when makes a call once the socket is ready for it.
func (w *wire) when(ready func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := w.socket.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = ready(raw, func(fd uintptr) bool {
		for failed = syscall.EINTR; errors.Is(failed, syscall.EINTR); {
			failed = call(int(fd))
		}
		return !errors.Is(failed, syscall.EAGAIN)
	})
	if err != nil {
		return err
	}
	return failed
}
