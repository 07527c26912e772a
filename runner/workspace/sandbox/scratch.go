package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

var errNoScratch = errors.New("this machine cannot show commands a throwaway view of the workspace")

// CanScratch reports whether an existing folder can be a [Policy.Scratch]. That takes
// namespaces, and file systems that bear an overlay, so it tries one. It leaves nothing there.
func (s *Sandbox) CanScratch(dir string) bool {
	can := s.abilities()
	if s.policy.Shell != On || !can.namespaces {
		return false
	}
	trial, err := os.MkdirTemp(dir, "trial-")
	if err != nil {
		return false
	}
	defer removeTree(trial)
	mount, err := scratchMount(s.policy.Roots[0], trial)
	if err != nil {
		return false
	}
	started, err := host.Start(host.Confinement{Landlock: can.landlock, Namespaces: true, Network: true, Mounts: []host.Mount{mount}})
	if err != nil {
		return false
	}
	started.Close()
	return true
}

func scratchMount(workspace, scratch string) (host.Mount, error) {
	mount := host.Mount{
		Kind: host.MountOverlay, Target: workspace, Lower: []string{workspace},
		Source: filepath.Join(scratch, "upper"), Work: filepath.Join(scratch, "work"),
	}
	removeTree(mount.Work) // The kernel refuses one that has been used.
	if err := os.MkdirAll(mount.Source, 0o755); err != nil {
		return mount, err
	}
	return mount, os.Mkdir(mount.Work, 0o700)
}
