package background

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// stopPatience is several times what a run needs to end its processes.
const stopPatience = 15 * time.Second

// A Client reads a run's lines from the first, and may send it lines.
type Client struct {
	run Run
	// conn is nil for a client that only reads what has been logged.
	conn *net.UnixConn
}

// Recorded returns a client that reads what the run has logged so far.
func (r Run) Recorded() *Client { return &Client{run: r} }

// Connect returns a client that follows the run to its end, which may be past.
// Until the client closes its input, the run stays open for it.
func (r Run) Connect() (*Client, error) {
	conn, err := r.dial(linesSocket)
	return &Client{r, conn}, err
}

// dial returns nil, and no error, if the run is over.
func (r Run) dial(name string) (conn *net.UnixConn, err error) {
	err = r.atSocket(name, func(address *net.UnixAddr) error {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	if err != nil && r.awaitExit(context.Background(), 2*lastLines) != nil {
		return nil, fmt.Errorf("run %s cannot be reached: %w", r.ID, err)
	}
	return conn, nil
}

func (r Run) awaitExit(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for r.locked() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Stop ends the run as SIGTERM would, and waits until it is over.
func (r Run) Stop(ctx context.Context) error {
	conn, err := r.dial(stopSocket)
	if conn == nil {
		return err
	}
	defer conn.Close()
	if err = r.awaitExit(ctx, stopPatience); errors.Is(err, context.DeadlineExceeded) {
		record, _ := r.Record()
		return fmt.Errorf("run %s has not ended after %v; its process is %d", r.ID, stopPatience, record.PID)
	}
	return err
}

// Write sends input lines.
func (c *Client) Write(lines []byte) (int, error) {
	if c.conn == nil {
		return 0, net.ErrClosed
	}
	return c.conn.Write(lines)
}

// Send sends an input. If the run has ended, so will its lines.
func (c *Client) Send(input streamio.Input) {
	if line, err := streamio.EncodeInput(input); err == nil {
		_, _ = c.Write(append(line, '\n'))
	}
}

// CloseInput says that this client will send no more. Unlike the end of a pipe's
// input it denies nothing, since another client may come.
func (c *Client) CloseInput() {
	if c.conn != nil {
		_ = c.conn.CloseWrite()
	}
}

// Lines passes each whole line, with its newline, to use, until they or ctx end.
func (c *Client) Lines(ctx context.Context, use func(line []byte) error) error {
	var offset int64
	read := func(source io.Reader) error {
		for lines := bufio.NewReader(source); ctx.Err() == nil; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				break
			}
			offset += int64(len(line))
			if err := use(line); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	if c.conn != nil {
		defer c.conn.Close()
		defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
		if err := read(c.conn); err != nil {
			return err
		}
		if c.run.awaitExit(ctx, 3*lastLines) != nil {
			return fmt.Errorf("run %s closed the connection; its own commands cannot attach to it", c.run.ID)
		}
	}
	log, err := os.Open(c.run.path(eventsFile))
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := log.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	return read(log)
}

// Events is [Client.Lines], decoded.
func (c *Client) Events(ctx context.Context, sink streamio.Sink) error {
	return c.Lines(ctx, func(line []byte) error {
		event, err := streamio.DecodeEvent(line)
		if errors.Is(err, streamio.ErrUnknownEvent) {
			return nil
		}
		if err != nil {
			return err
		}
		return sink.Send(event)
	})
}
