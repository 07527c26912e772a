package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
)

// relayScript joins its standard files to a port, and first says that it could.
// A job in the background would otherwise read /dev/null.
const relayScript = `exec 3<>"/dev/tcp/localhost/$1" 4<&0 && printf + && { cat <&4 >&3 & exec cat <&3; }`

var errNoServer = errors.New("no command listens on that port")

// DialLoopback connects to a server that a command has started on the commands'
// private loopback. It fails if they have none, and so share the machine's.
func (s *Sandbox) DialLoopback(ctx context.Context, port uint16) (net.Conn, error) {
	s.mu.Lock()
	private := s.confined != nil && s.confined.private && !s.policy.Network
	s.mu.Unlock()
	if !private {
		return nil, errNoServer
	}
	relay, err := s.Start(Command{Args: []string{"bash", "-c", relayScript, "relay", strconv.Itoa(int(port))}})
	if err != nil {
		return nil, err
	}
	_ = relay.Stderr.Close()
	end := func() {
		_, _ = relay.Stdin.Close(), relay.Stdout.Close()
		relay.Kill()
	}
	stop := context.AfterFunc(ctx, end)
	if _, err := io.ReadFull(relay.Stdout, make([]byte, 1)); !stop() || err != nil {
		end()
		return nil, errNoServer
	}
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.Copy(relay.Stdin, theirs)
		end()
	}()
	go func() {
		_, _ = io.Copy(theirs, relay.Stdout)
		_ = theirs.Close()
	}()
	return ours, nil
}
