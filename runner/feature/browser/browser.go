// Package browser lets an agent use a Chromium, headless unless it is to be watched.
//
// The browser starts at the first call, in an empty profile, and is driven over
// pipes, so no other program can attach to it. Its only way out is a proxy of
// Blitz's, where the web rules judge each host and the guard each address. It
// opens only http and https, and neither uploads nor downloads a file.
//
// Chromium checks certificates itself, and does not read network.ca_file.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// Config is what a browser needs from the session.
type Config struct {
	// Program is what [Find] returned.
	Program string
	Sandbox *sandbox.Sandbox
	Network web.Network
	// Screen, if not nil, is what [Screen] returned: the browser then has a window.
	Screen env.List
	// Temp is where the profile's folder is made.
	Temp string
	// Screenshots is the folder of the series, or "" to keep none. Only
	// other series may lie beside it.
	Screenshots string
	// Mask is applied to text before it is cut.
	Mask func(string) string
}

// A Browser is one tab, for one agent. Its calls run one at a time. The
// zero Browser is ready for [Browser.Tools].
type Browser struct {
	config Config
	calls  sync.Mutex
	tab    atomic.Pointer[tab]
}

// Find returns the program at path or, with no path, a Chromium under a usual name.
func Find(path string, environ env.List) (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("it does not run on Windows")
	}
	if path != "" {
		// A relative path would let the workspace choose a program that runs unconfined.
		return sandbox.FindProgram(path, environ.Home(), environ)
	}
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome-headless-shell",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if program, err := sandbox.FindProgram(name, "", environ); err == nil {
			return program, nil
		}
	}
	return "", errors.New("neither Chromium nor Chrome is on the PATH; install one, or set browser.path")
}

// Screen returns the variables that lead a window to the user's screen.
func Screen(environ env.List) (env.List, error) {
	if runtime.GOOS != "darwin" && environ.Get("DISPLAY")+environ.Get("WAYLAND_DISPLAY") == "" {
		return nil, errors.New("neither DISPLAY nor WAYLAND_DISPLAY is set")
	}
	// The browser has another home, where X would not find this file.
	screen := env.List{"XAUTHORITY=" + filepath.Join(environ.Home(), ".Xauthority")}
	for _, name := range []string{"DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE"} {
		if value := environ.Get(name); value != "" {
			screen = screen.With(name, value)
		}
	}
	return screen, nil
}

// Close ends the browser, if there is one, and removes its profile.
func (b *Browser) Close() {
	if t := b.tab.Swap(nil); t != nil {
		t.close()
	}
}

// use runs work on the tab, for at most callTimeout of the browser's own time.
// host is the one that the gate has allowed for the call, if any.
func (b *Browser) use(ctx context.Context, host string, work func(context.Context, *tab) error) (notes string, err error) {
	b.calls.Lock()
	defer b.calls.Unlock()
	t := b.tab.Load()
	if t == nil {
		if host == "" {
			return "", errNoPage
		}
		if t, err = launch(ctx, b.config); err != nil {
			return "", fmt.Errorf("%s did not start: %w", b.config.Program, err)
		}
		b.tab.Store(t)
	}
	call := t.traffic.begin(ctx, t.ctx, host)
	err = work(call.ctx, t)
	stopped := context.Cause(call.ctx)
	notes, refusal := t.traffic.end(call)
	switch {
	case refusal != nil:
		return notes, refusal
	case ctx.Err() != nil:
		return notes, context.Cause(ctx)
	case err != nil && (stopped != nil || t.gone()):
		b.Close()
		if !errors.Is(stopped, errStuck) {
			stopped = errors.New("the page or the browser has crashed")
		}
		return notes, fmt.Errorf("%w, so the browser was closed; open a page to start it again", stopped)
	}
	return notes, err
}

// keep adds a picture to the series, which sub-agents and resumed runs share.
// The first of a series clears out those that are old.
func (b *Browser) keep(picture []byte) (path string, err error) {
	if err := os.MkdirAll(b.config.Screenshots, 0o700); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path = filepath.Join(b.config.Screenshots, fmt.Sprintf("%03d.png", number))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, os.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		if number == 1 {
			stale.Remove(filepath.Dir(b.config.Screenshots), stale.Month, nil)
		}
		_, err = file.Write(picture)
		return path, errors.Join(err, file.Close())
	}
}
