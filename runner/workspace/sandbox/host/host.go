// Package host starts and supervises processes through a command host: the
// running program, executed again with an empty environment.
//
// A host knows only what it is sent, so it holds no secret. It adopts every
// orphan of its commands and kills them all when its socket to the program
// closes, which also covers kill -9. Given a [Confinement], it applies it once
// and then forks each command at the cost of a plain exec.
//
// The host is entered from this package's init. Keep the imports few: whatever
// is initialised before that is paid for by the first command.
package host

import (
	"errors"
	"os"
	"time"
)

// grace is how long processes have between SIGTERM and SIGKILL.
const grace = 300 * time.Millisecond

// LandlockRefer is the first version of Landlock that lets a file be moved or linked to another folder.
const LandlockRefer = 2

// ErrGone means that the host was closed or killed, and its commands with it.
var ErrGone = errors.New("the command host has ended")

// A Confinement is what a host's commands may do. The zero value confines nothing.
// Paths are absolute, with their links resolved.
type Confinement struct {
	// Landlock is the version of Linux's Landlock to use, or zero for none.
	Landlock int
	// Namespaces gives commands their own mounts, processes and network.
	Namespaces bool
	// Network lifts the limit to loopback.
	Network bool
	// NoMetadata keeps a cloud's metadata service out of that network, on Linux.
	NoMetadata bool
	// Proxy asks for [Host.Proxy], to which connections to other addresses are led.
	Proxy bool
	// ProxyLoopback offers the proxy the connections to a private loopback too,
	// since it may allow a service of the machine's.
	ProxyLoopback bool
	// Readable and Writable are files and folders, each with all below it.
	Readable, Writable []string
	// Shared folders are writable too, but their Unix sockets are other programs'.
	Shared []string

	// The rest need Namespaces. Mounts are all that commands see of the
	// machine's files, with each folder before what lies in it.
	Mounts []Mount
	// Pinned folders cannot be renamed.
	Pinned, ReadOnly []string
	// Each of Covered gets a read-only stand-in: an empty folder, or a file
	// with the text at its index in Covers.
	Covered, Covers []string
}

// The kinds of [Mount].
const (
	// MountReadOnly and MountWritable show the file or folder Source.
	MountReadOnly = iota
	MountWritable
	// MountOverlay shows the folders Lower, the first on top, and keeps what is
	// written in Source. Work is an empty folder on the same file system.
	MountOverlay
	// MountEmpty is a folder that holds only further mounts.
	MountEmpty
	// MountLink is a symbolic link with the text Source.
	MountLink
)

// A Mount is one part of what commands see.
type Mount struct {
	Kind                 int
	Target, Source, Work string
	Lower                []string
}

// A Command is a program to start. Nil files are the null device.
type Command struct {
	Path, Dir             string
	Args, Env             []string
	Stdin, Stdout, Stderr *os.File
}

// An Exit is how a process ended.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal.
	Code int
	// Alone says that the host had no other process left.
	Alone bool
	// Err is set when the process did not start, or is [ErrGone].
	Err error
}

// A Process is a command with everything that it starts.
type Process struct {
	kill func()
	done chan struct{}
	exit Exit
}

// Wait returns when the command itself has ended. What it started may live on.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Kill ends the command and all that it started, also after the command
// itself has ended, and returns when they are gone.
func (p *Process) Kill() {
	p.kill()
	<-p.done
}

func (p *Process) finish(exit Exit) {
	p.exit = exit
	close(p.done)
}
