//go:build unix

package gitguard

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// watchdogArgument makes the program judge a journal, and do nothing else.
const watchdogArgument = "blitz-git-watchdog"

func init() {
	if len(os.Args) != 2 || os.Args[1] != watchdogArgument {
		return
	}
	if saved := readJournal(os.NewFile(3, "journal")); saved != nil {
		awaitEnd(saved.Host)
		g := saved.guard()
		if g.watchSubmodules() {
			g.latest = g.read()
		}
		// If files have only gone, whoever killed the run may be deleting its workspace.
		if g.hasNewVersion() {
			g.judge() // Nobody is left to tell, but what it takes back is kept.
		}
	}
	syscall.Exit(0)
}

func (g *Guard) hasNewVersion() bool {
	for path, f := range g.latest.files {
		if g.accepted[path] != f {
			return true
		}
	}
	return false
}

// awaitEnd waits for the host, which ends the commands and then itself.
func awaitEnd(host int) {
	for deadline := time.Now().Add(5 * time.Second); host > 0 && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		// A container may have no process that reaps it.
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", host))
		if syscall.Kill(host, 0) != nil || strings.Contains(string(status), "\nState:\tZ") {
			return
		}
	}
}

// A watchdog judges what commands have left if this process is killed. Until then it is
// only a shell that waits on a pipe, which costs far less than a second copy of the program.
type watchdog struct {
	journal *journal
	process *os.Process
	// alive is the pipe's other end, which the system closes however this process ends.
	alive *os.File
}

// update starts the watchdog on first need, and tells it the guard's state.
func (w *watchdog) update(g *Guard) (err error) {
	if w.journal == nil {
		if w.journal, err = newJournal(g.config.State); err != nil {
			return err
		}
	}
	if err := w.journal.update(g); err != nil || w.process != nil {
		return err
	}
	return w.start()
}

func (w *watchdog) start() error {
	// Unlike the program's path, the open file cannot be replaced by a command.
	self := "/proc/self/exe"
	program := "/proc/self/fd/4"
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return err
		}
		program = self
	}
	executable, err := os.Open(self)
	if err != nil {
		return err
	}
	defer executable.Close()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	waiting, alive, err := os.Pipe()
	if err != nil {
		return err
	}
	defer waiting.Close()
	w.process, err = os.StartProcess("/bin/sh", []string{"sh", "-c", `read line; exec "$0" "$1"`, program, watchdogArgument}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: []*os.File{waiting, null, null, w.journal.file, executable},
		// In its own session, it outlasts a signal to our process group.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return errors.Join(err, alive.Close())
	}
	w.alive = alive
	return nil
}

func (w *watchdog) close() {
	if w.process != nil {
		_ = w.process.Kill()
		_, _ = w.process.Wait()
		_ = w.alive.Close()
	}
	if w.journal != nil {
		_ = w.journal.file.Close()
	}
}
