package host

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// socketKind masks the flags off a socket's type.
	socketKind = 0xf
	// dnsPort is never the machine's to answer: its resolver would carry data out in names.
	dnsPort = 53
)

// sharesLoopback says that commands are kept to a loopback that is the machine's own.
func (s *supervisor) sharesLoopback() bool { return !s.Namespaces && !s.Network }

func (s *supervisor) watchesConnect() bool {
	return s.sharesLoopback() || s.Proxy || s.decidesConnect()
}

// decidesConnect says that the kernel would allow connections that commands must not make.
func (s *supervisor) decidesConnect() bool { return s.Landlock < LandlockUnixSockets || s.NoMetadata }

// loopbackSocket makes a socket that can reach no other interface.
// Unbinding it takes a capability that commands lack.
func loopbackSocket(family, kind int) (int, error) {
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.BindToDevice(socket, "lo"); err != nil {
		closeAll([]int{socket})
		return -1, err
	}
	return socket, nil
}

func (s *supervisor) listenForProxy() ([]int, error) {
	if !s.Proxy {
		return nil, nil
	}
	socket, err := loopbackSocket(unix.AF_INET, unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(unix.Bind(socket, s.proxyAddress()), unix.Listen(socket, unix.SOMAXCONN)); err != nil {
		return nil, err
	}
	address, err := unix.Getsockname(socket)
	if err != nil {
		return nil, err
	}
	s.proxyPort = address.(*unix.SockaddrInet4).Port
	return []int{socket}, nil
}

func (s *supervisor) proxyAddress() *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: s.proxyPort}
}

// muteSocket makes a UDP socket that can be bound and asked about the interfaces, which
// Java and Gradle need to start, but can never send: a datagram needs no connect, so
// it could not be kept from the machine's resolver.
func muteSocket(family, flags int) (int, error) {
	socket, err := loopbackSocket(family, unix.SOCK_DGRAM|flags)
	if err != nil {
		return -1, err
	}
	// Linux reports that there is no peer, and shuts the socket for good all the same.
	if err := unix.Shutdown(socket, unix.SHUT_WR); err != nil && !errors.Is(err, unix.ENOTCONN) {
		closeAll([]int{socket})
		return -1, err
	}
	return socket, nil
}

// socket makes a command's internet socket.
func (s *supervisor) socket(c *call) (err error) {
	family := int(int32(c.args[0]))
	kind := c.args[1]
	protocol := uint32(c.args[2])
	flags := int(kind & unix.SOCK_NONBLOCK)
	var socket int
	switch {
	case kind&socketKind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP):
		socket, err = loopbackSocket(family, unix.SOCK_STREAM|flags)
	case kind&socketKind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP):
		socket, err = muteSocket(family, flags)
	default:
		return unix.EPROTONOSUPPORT
	}
	if err != nil {
		return err
	}
	defer closeAll([]int{socket})
	return cmp.Or(s.give(c, socket, unix.SECCOMP_ADDFD_FLAG_SEND, 0, kind), errAnswered)
}

func (s *supervisor) connect(c *call) error {
	address, err := s.readAddress(c)
	if err != nil {
		return err
	}
	switch family := binary.NativeEndian.Uint16(address); {
	case s.NoMetadata && asksForMetadata(address):
		return unix.ENETUNREACH
	case family == unix.AF_UNIX && s.decidesConnect():
		return s.connectUnix(c, address)
	case ipOf(address) != nil && !s.Network:
		return s.connectInternet(c, address, ipOf(address))
	}
	return s.connectAsChecked(c, address)
}

// ipOf is nil for a socket address that is not the internet's.
func ipOf(address []byte) []byte {
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= 8:
		return address[4:8]
	case family == unix.AF_INET6 && len(address) >= 24:
		return address[8:24]
	}
	return nil
}

// asksForMetadata leaves DNS alone, which clouds serve at the same addresses.
func asksForMetadata(address []byte) bool {
	return IsMetadata(ipOf(address)) && binary.BigEndian.Uint16(address[2:]) != dnsPort
}

func (s *supervisor) readAddress(c *call) ([]byte, error) {
	size := int(uint32(c.args[2]))
	if size < 2 || size > 128 {
		return nil, unix.EINVAL
	}
	address := make([]byte, size)
	local := unix.Iovec{Base: &address[0]}
	local.SetLen(size)
	_, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: size}}, 0)
	if err == unix.EPERM && !s.decidesConnect() {
		return nil, errProceed // a program that guards its memory only misses the proxy
	}
	// The thread's id may have passed to another while we read.
	return address, cmp.Or(err, s.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)))
}

// describe does without net/netip, which is initialised last of all: the host
// would wait for most of the program's packages.
func describe(ip []byte) (host string, isLocal bool) {
	ip = bytes.TrimPrefix(ip, []byte(mappedIPv4))
	significant := string(bytes.TrimLeft(ip, "\x00"))
	if len(ip) == 4 {
		return fmt.Sprintf("%d.%d.%d.%d", ip[0], ip[1], ip[2], ip[3]), ip[0] == 127 || significant == ""
	}
	var groups []string
	for group := range slices.Chunk(ip, 2) {
		groups = append(groups, fmt.Sprintf("%x", binary.BigEndian.Uint16(group)))
	}
	return "[" + strings.Join(groups, ":") + "]", significant == "\x01" || significant == ""
}

func (s *supervisor) connectInternet(c *call, address, ip []byte) error {
	host, local := describe(ip)
	port := int(binary.BigEndian.Uint16(address[2:]))
	local = local && port != dnsPort
	// A private loopback has none of the machine's services, so those too are the proxy's to give.
	if s.Proxy && (!local || s.Namespaces && s.ProxyLoopback && port != s.proxyPort) && s.isStream(c) {
		if err := s.tunnel(c, host+":"+strconv.Itoa(port)); err == nil || !local {
			return err
		}
	}
	if !local && s.sharesLoopback() {
		return unix.ENETUNREACH // the kernel would wait for an answer that cannot come
	}
	return s.connectAsChecked(c, address)
}

func (s *supervisor) isStream(c *call) bool {
	name := make([]byte, 16)
	n, err := unix.Getxattr(c.proc("fd/"+c.socketName()), "system.sockprotoname", name)
	return err == nil && bytes.HasPrefix(name[:n], []byte("TCP"))
}

func (c *call) socketName() string { return strconv.Itoa(int(int32(c.args[0]))) }

// tunnel replaces the caller's socket with one that the proxy has joined to the
// target. The outside socket itself is never given: it could be connected anew.
func (s *supervisor) tunnel(c *call, target string) error {
	socket, err := loopbackSocket(unix.AF_INET, unix.SOCK_STREAM)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(socket), "tunnel")
	defer file.Close()
	if err := unix.Connect(socket, s.proxyAddress()); err != nil {
		return err
	}
	if _, err := file.WriteString("CONNECT " + target + " HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	// Byte by byte, since what follows the reply is the command's to read.
	var reply []byte
	for one := make([]byte, 1); !bytes.HasSuffix(reply, []byte("\r\n\r\n")); reply = append(reply, one[0]) {
		if _, err := file.Read(one); err != nil {
			return err
		}
	}
	switch status := string(bytes.Fields(reply)[1]); {
	case status == "403":
		return unix.ENETUNREACH
	case status != "200":
		return unix.ECONNREFUSED
	}
	flags := c.number("fdinfo/"+c.socketName(), "flags", 8)
	return cmp.Or(
		unix.SetNonblock(socket, flags&unix.O_NONBLOCK != 0),
		unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		s.give(c, socket, unix.SECCOMP_ADDFD_FLAG_SETFD, c.args[0], flags),
	)
}

// connectUnix does the work of a newer Landlock: only a socket in a writable
// folder can be a command's own.
func (s *supervisor) connectUnix(c *call, address []byte) error {
	path, _, _ := strings.Cut(string(address[2:]), "\x00")
	if path == "" && s.Namespaces && !s.Network {
		return s.connectAsChecked(c, address) // abstract names belong to the network namespace
	}
	if path == "" {
		return unix.EACCES
	}
	if path[0] != '/' {
		path = c.proc("cwd/" + path)
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeAll([]int{fd})
	if !liesIn(s.Writable, fd) {
		return unix.EACCES
	}
	return s.connectAsChecked(c, append(address[:2], pathOf(fd)...))
}

// connectAsChecked connects the caller's socket to our copy of the address,
// which another of its threads cannot change. Docker's own filter forbids
// borrowing the socket, and there the call can only be let through.
func (s *supervisor) connectAsChecked(c *call, address []byte) error {
	if !s.decidesConnect() {
		return errProceed // Landlock and the socket's binding hold, whatever the address
	}
	process, err := unix.PidfdOpen(int(c.number("status", "Tgid", 10)), 0)
	if err != nil {
		return err
	}
	defer closeAll([]int{process})
	socket, err := unix.PidfdGetfd(process, int(int32(c.args[0])), 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return errProceed
	}
	if err != nil {
		return err
	}
	defer closeAll([]int{socket})
	_, err = result(unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))))
	return err
}
