package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/update"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// These are set by the linker, so that no setting or variable can change whose
// releases are installed.
var releaseURL, releaseKey string

type updateCmd struct {
	Version string `arg:"" optional:"" help:"The release to install, even an older one. Default: the latest."`
	Check   bool   `help:"Only say whether there is a newer release."`
}

func (c *updateCmd) Run(p *process) error {
	wanted := strings.TrimPrefix(strings.ToLower(c.Version), "v")
	if wanted == "latest" {
		wanted = ""
	}
	if wanted != "" && !semver.IsValid("v"+wanted) {
		return usageError("%q is not a version; write one such as 1.2.3", c.Version)
	}
	if releaseURL == "" || releaseKey == "" {
		return usageError("this Blitz was not built as a release, so it knows none; update your clone and run make install")
	}
	environ, err := p.networkEnv()
	if err != nil {
		return err
	}
	source, err := update.NewSource(releaseURL, releaseKey, transport.HTTP(environ).Transport)
	if err == nil {
		err = c.update(p, source, wanted)
	}
	if err != nil {
		return cmp.Or(context.Cause(p.ctx), err)
	}
	return nil
}

func (c *updateCmd) update(p *process, source *update.Source, wanted string) error {
	release, err := source.Find(p.ctx, wanted)
	if err != nil {
		return err
	}
	// A host that serves an old release as the latest must not take Blitz back to it.
	switch order := semver.Compare("v"+release.Version, "v"+p.version); {
	case order == 0 || order < 0 && wanted == "":
		_, err = fmt.Fprintf(p.stdout, "Blitz %s is up to date; the release is %s.\n", p.version, release.Version)
		return err
	case c.Check:
		_, err = fmt.Fprintf(p.stdout, "Blitz %s is available; this is %s.\n", release.Version, p.version)
		return err
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return err
	}
	if strings.Contains(self, "/Cellar/") {
		return usageError("Homebrew installed this Blitz; run brew upgrade blitz")
	}
	if err := source.Install(p.ctx, release, self); err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.stdout, "Updated %s from %s to %s.\n", self, p.version, release.Version)
	return err
}
