package transport

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"

	"github.com/hashicorp/go-retryablehttp"
)

// bodyOf reads a request's pieces anew for each attempt.
func bodyOf(all [][]byte) retryablehttp.ReaderFunc {
	size := 0
	for _, piece := range all {
		size += len(piece)
	}
	if size < bufferBytes {
		// net/http sends a reader that it knows together with the headers.
		whole := bytes.Join(all, nil)
		return func() (io.Reader, error) { return bytes.NewReader(whole), nil }
	}
	return func() (io.Reader, error) { return &pieces{rest: all, size: size}, nil }
}

// pieces has the Len from which retryablehttp takes the Content-Length. Unlike
// [net.Buffers], it leaves the list as it is.
type pieces struct {
	current []byte
	rest    [][]byte
	size    int
}

func (p *pieces) Len() int { return p.size }

func (p *pieces) Read(buffer []byte) (n int, err error) {
	for {
		copied := copy(buffer[n:], p.current)
		p.current = p.current[copied:]
		n = n + copied
		if len(p.current) > 0 {
			return n, nil
		}
		if len(p.rest) == 0 {
			return n, io.EOF
		}
		p.current = p.rest[0]
		p.rest = p.rest[1:]
	}
}

// A dialer makes connections that take a body in large writes. Each request
// holds the whole conversation, which net/http would send 32 KiB at a time,
// through a new buffer.
type dialer struct {
	net.Dialer
	buffers sync.Pool
}

type sendBuffer [128 << 10]byte

func newDialer() *dialer {
	return &dialer{Dialer: net.Dialer{Timeout: connectTimeout}, buffers: sync.Pool{New: func() any { return new(sendBuffer) }}}
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn, &d.buffers}, nil
}

type bulkConn struct {
	net.Conn
	buffers *sync.Pool
}

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := c.buffers.Get().(*sendBuffer)
	defer c.buffers.Put(buffer)
	// The bare Writer hides the connection's own ReadFrom.
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
