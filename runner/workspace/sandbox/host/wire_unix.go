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
	c := &m.command
	f := &m.confinement
	return []any{
		&m.kind, &m.id, &m.number, &m.text, &m.alone,
		&c.Path, &c.Dir, &c.Args, &c.Env,
		&f.Landlock, &f.Namespaces, &f.Network, &f.NoMetadata, &f.Proxy, &f.ProxyLoopback,
		&f.Readable, &f.Writable, &f.Shared, &f.Mounts, &f.Pinned, &f.ReadOnly, &f.Covered, &f.Covers,
	}
}

func (m *Mount) fields() []any { return []any{&m.Kind, &m.Target, &m.Source, &m.Work, &m.Lower} }

func (m *message) encode() []byte {
	out := appendFields(make([]byte, 4, 4096), m.fields()...)
	binary.NativeEndian.PutUint32(out, uint32(len(out)-4))
	return out
}

func appendFields(out []byte, fields ...any) []byte {
	for _, field := range fields {
		switch v := field.(type) {
		case *int:
			out = binary.AppendVarint(out, int64(*v))
		case *bool:
			out, _ = binary.Append(out, binary.NativeEndian, *v)
		case *string:
			out = append(binary.AppendVarint(out, int64(len(*v))), *v...)
		case *[]string:
			out = binary.AppendVarint(out, int64(len(*v)))
			for i := range *v {
				out = appendFields(out, &(*v)[i])
			}
		case *[]Mount:
			out = binary.AppendVarint(out, int64(len(*v)))
			for i := range *v {
				out = appendFields(out, (*v)[i].fields()...)
			}
		}
	}
	return out
}

// decode trusts its input, which only this same program can have written.
func (m *message) decode(in []byte) { (&decoder{in}).read(m.fields()...) }

type decoder struct{ rest []byte }

func (d *decoder) take(n int) []byte {
	head := d.rest[:n]
	d.rest = d.rest[n:]
	return head
}

func (d *decoder) number() int {
	n, size := binary.Varint(d.rest)
	d.take(size)
	return int(n)
}

func (d *decoder) read(fields ...any) {
	for _, field := range fields {
		switch v := field.(type) {
		case *int:
			*v = d.number()
		case *bool:
			*v = d.take(1)[0] != 0
		case *string:
			*v = string(d.take(d.number()))
		case *[]string:
			for range d.number() {
				*v = append(*v, string(d.take(d.number())))
			}
		case *[]Mount:
			for range d.number() {
				var mount Mount
				d.read(mount.fields()...)
				*v = append(*v, mount)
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
	size := make([]byte, 4)
	rights := make([]byte, syscall.CmsgSpace(3*4))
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
