package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/internal/scripts"
)

var errTampered = errors.New("its script is not the one that the run started with")

// A pin is a script as it was when the run started. The agent can write to the
// workspace, and a hook runs outside the sandbox.
type pin struct {
	scripts.Script
	was version
}

// A version is a file's content or, if it is too large to keep, its size and time.
type version struct {
	content []byte
	stamp   string
}

// Scripts names the files of the workspace in dir that hooks run, or would run
// if they were there. It leaves out those that trust cannot take in.
func Scripts(hooks []Hook, dir string, project fs.FS) []string {
	var names []string
	for _, h := range hooks {
		for _, script := range h.scripts(dir) {
			if scripts.Trustable(project, script.Name) {
				names = append(names, script.Name)
			}
		}
	}
	return names
}

func (h *Hook) scripts(dir string) []scripts.Script {
	if h.Command != "" {
		return scripts.InText(h.Command, dir)
	}
	return scripts.InArgs(h.Args, dir, "")
}

func versionOf(files fs.FS, name string) version {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return version{stamp: "absent"}
	case info.IsDir():
		return version{stamp: "folder"}
	case !info.Mode().IsRegular() || info.Size() > scripts.MaxBytes:
		return version{stamp: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}
	}
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return version{stamp: "unreadable"}
	}
	return version{content: content}
}

// pin notes a hook's scripts, the last that is written first.
func (s *Set) pin(h *Hook) []pin {
	files := s.config.Project
	if files == nil {
		files = os.DirFS(s.config.Dir)
	}
	var pins []pin
	for _, script := range h.scripts(s.config.Dir) {
		pins = append(pins, pin{script, versionOf(files, script.Name)})
	}
	slices.SortFunc(pins, func(a, b pin) int { return b.Start - a.Start })
	return pins
}

// trusted returns the hook's shell text or arguments, in which each script that
// differs from its pin is replaced by a copy of the pin, kept where the agent
// cannot write. It adds the folders that it makes to folders.
func (p *program) trusted(folders *[]string) (text string, args []string, err error) {
	config := p.set.config
	text = p.hook.Command
	args = slices.Clone(p.hook.Args)
	for _, pin := range p.pins {
		if now := versionOf(os.DirFS(config.Dir), pin.Name); now.stamp == pin.was.stamp && bytes.Equal(now.content, pin.was.content) {
			continue
		}
		if pin.was.stamp != "" || !pin.Placed {
			return "", nil, fmt.Errorf("%w: %s has changed, and was not run; start a new run to use it", errTampered, pin.Name)
		}
		folder, err := os.MkdirTemp(config.Env.BlitzHome(), "hook-script-")
		copied := filepath.Join(folder, path.Base(pin.Name))
		if err == nil {
			*folders = append(*folders, folder)
			err = os.WriteFile(copied, pin.was.content, 0o700)
		}
		quoted, unquotable := syntax.Quote(copied, syntax.LangPOSIX)
		if err = cmp.Or(err, unquotable); err != nil {
			return "", nil, fmt.Errorf("%w, and no copy of that can be made: %w", errTampered, err)
		}
		if text == "" {
			args[pin.Start] = copied
		} else {
			text = strings.Join([]string{text[:pin.Start], quoted, text[pin.End:]}, "")
		}
		p.warned.Do(func() {
			config.Notice("hook", fmt.Sprintf("%s has changed in the workspace, so %s runs it as it was at the start", pin.Name, p.hook))
		})
	}
	return text, args, nil
}
