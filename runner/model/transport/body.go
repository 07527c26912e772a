package transport

import (
	"bytes"
	"io"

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
		n += copied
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
