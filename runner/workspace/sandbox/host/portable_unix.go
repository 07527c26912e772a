//go:build unix && !linux

package host

import (
	"os"
	"syscall"
)

// adopts is false where there is no subreaper: a command is its process group.
const adopts = false

func hostProcess(Confinement) (string, *syscall.SysProcAttr, error) {
	self, err := os.Executable()
	return self, &syscall.SysProcAttr{}, err
}

func commandProcess(int) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// members lists a command's process group, as kill names it, while it has a process.
func (s *server) members(id int) (groups []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for command, group := range s.sessions {
		if syscall.Kill(-group, 0) != nil {
			delete(s.sessions, command) // the number may be given to a stranger
		} else if id == everyCommand || id == command {
			groups = append(groups, -group)
		}
	}
	return groups
}

func killOrphans(int) {}

// A jail has no work here: the caller wraps each command in its confinement.
type jail struct{}

func confine(Confinement) (*jail, []int, error) { return &jail{}, nil, nil }

func (*jail) mend() error { return nil }
