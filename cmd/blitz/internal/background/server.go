package background

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/streamio"
)

// lastLines is how long clients have to read on once the run has ended.
const lastLines = time.Second

// A Session is what a [Server] passes its clients' lines to.
type Session interface {
	Send(streamio.Input)
	// EndWhenIdle says whether the session ends once it has nothing to do.
	EndWhenIdle(bool)
}

// A Server is the detached process's side of a run.
type Server struct {
	// Sink takes the session's events. It never waits for a client.
	streamio.Sink

	journal     *journal
	lock        *flock.Flock
	log         *os.File
	lines, stop *net.UnixListener
	feeds       sync.WaitGroup

	mu sync.Mutex
	// senders counts the clients that may still send a line.
	senders int
	closed  bool
}

// Listen takes the run's lock and opens its log and sockets. prompt is what
// lists show of it.
func (r Run) Listen(prompt string) (s *Server, err error) {
	s = &Server{lock: flock.New(r.path(lockFile), flock.SetPermissions(0o600))}
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	if s.log, err = os.OpenFile(r.path(eventsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, err
	}
	if s.lines, err = r.listen(linesSocket); err != nil {
		return nil, err
	}
	if s.stop, err = r.listen(stopSocket); err != nil {
		return nil, err
	}
	s.journal = newJournal(r, s.log, Record{
		ID: r.ID, State: Running, PID: os.Getpid(), Prompt: prompt, Started: time.Now(), CostUSD: new(0.0), Socket: r.path(linesSocket),
	})
	s.Sink = s.journal
	return s, nil
}

func (r Run) listen(name string) (listener *net.UnixListener, err error) {
	err = r.atSocket(name, func(address *net.UnixAddr) error {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(r.path(name), 0o600)
}

// Accept serves clients in the background. The session ends when it has nothing
// to do and no client that could give it more. stop is called when one asks.
func (s *Server) Accept(session Session, stop func()) {
	session.EndWhenIdle(true)
	go accept(s.stop, func(conn *net.UnixConn) {
		stop()
		_ = conn.Close()
	})
	go accept(s.lines, func(conn *net.UnixConn) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.closed {
			_ = conn.Close()
			return
		}
		s.senders++
		session.EndWhenIdle(false)
		s.feeds.Go(func() { s.feed(conn) })
		go s.hear(conn, session)
	})
}

func accept(listener *net.UnixListener, serve func(*net.UnixConn)) {
	for {
		switch conn, err := listener.AcceptUnix(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // Descriptors have run out, for now.
			time.Sleep(100 * time.Millisecond)
		case fromOutside(conn):
			serve(conn)
		default:
			_ = conn.Close()
		}
	}
}

// hear passes on a client's lines until it has no more.
func (s *Server) hear(conn *net.UnixConn, session Session) {
	reader := streamio.NewReader(conn)
	for {
		input, err := reader.Read()
		if bad, ok := errors.AsType[*streamio.LineError](err); ok {
			input = bad
		} else if err != nil {
			break
		}
		s.journal.hear(input)
		session.Send(input)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.senders--
	session.EndWhenIdle(s.senders == 0)
}

// feed copies the log to a client, from its start and as it grows.
func (s *Server) feed(conn *net.UnixConn) {
	defer func() { _ = conn.CloseWrite() }() // What it sent last may still be unread.
	log, err := os.Open(s.log.Name())
	if err != nil {
		return
	}
	defer log.Close()
	for {
		grown := s.journal.growth()
		if _, err := io.Copy(conn, log); err != nil || grown == nil {
			return
		}
		<-grown
	}
}

// Close records how the run ended. A client that is far behind is left to read
// the rest from the log.
func (s *Server) Close(exitCode int) error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	run := s.journal.run
	err := errors.Join(s.lines.Close(), s.stop.Close(), os.Remove(run.path(linesSocket)), os.Remove(run.path(stopSocket)), s.journal.end(exitCode))
	fed := make(chan struct{})
	go func() {
		s.feeds.Wait()
		close(fed)
	}()
	select {
	case <-fed:
	case <-time.After(lastLines):
	}
	return errors.Join(err, s.log.Close(), s.lock.Close())
}
