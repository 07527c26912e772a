package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
)

const startTimeout = time.Minute

// overPipes moves stdin and stdout to where --remote-debugging-pipe expects them.
const overPipes = `exec "$0" "$@" 3<&0 4>&1 </dev/null >&2`

func flags(profile, proxyAddress string, visible bool) []string {
	window := "--headless"
	if visible {
		window = "--ozone-platform-hint=auto"
	}
	list := []string{
		window, "--disable-gpu", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--window-size=1280,800", "--mute-audio",
		// Nothing may go around the proxy: not loopback, a look-up of a name, or UDP.
		"--proxy-server=http://" + proxyAddress, "--proxy-bypass-list=<-loopback>", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
		"--disable-quic", "--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
		// The browser has no business of its own.
		"--no-first-run", "--no-default-browser-check", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-extensions", "--disable-breakpad", "--password-store=basic", "--use-mock-keychain",
		"--disable-features=AutofillServerCommunication,OptimizationHints,MediaRouter,Translate,HttpsUpgrades,WebRtcHideLocalIpsWithMdns",
	}
	if os.Geteuid() == 0 {
		list = append(list, "--no-sandbox") // Chromium does not start as root without it.
	}
	return list
}

// pipes hands chromedp a browser that the sandbox has started.
type pipes struct{ *sandbox.Process }

func (p pipes) Allocate(ctx context.Context, options ...chromedp.BrowserOption) (*chromedp.Browser, error) {
	return chromedp.NewBrowserTransport(ctx, chromedp.NewPipeConn(p.Stdout, p.Stdin), options...)
}

func (pipes) Wait() {}

func launch(ctx context.Context, config Config) (_ *tab, err error) {
	t := &tab{traffic: newTraffic(config.Network), mask: config.Mask, credentials: url.UserPassword("blitz", rand.Text()), requests: map[network.RequestID]bool{}}
	var undo []func()
	t.close = sync.OnceFunc(func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	})
	defer func() {
		if err != nil {
			t.close()
		}
	}()
	profile, err := os.MkdirTemp(config.Temp, "blitz-")
	if err != nil {
		return nil, err
	}
	undo = append(undo, func() { _ = os.RemoveAll(profile) })
	// Commands may share this loopback, which is why the proxy has a password.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	undo = append(undo, proxy.ServeWith(listener, t.credentials, t.traffic.dial).Close)
	process, err := config.Sandbox.Start(sandbox.Command{
		Args: slices.Concat([]string{"/bin/sh", "-c", overPipes, config.Program}, flags(profile, listener.Addr().String(), config.Screen != nil), []string{"about:blank"}),
		Env:  append(env.List{"PATH=/usr/bin:/bin", "HOME=" + profile, "TMPDIR=" + profile, "LANG=C.UTF-8"}, config.Screen...),
		Dir:  profile, Unconfined: true,
	})
	if err != nil {
		return nil, err
	}
	said := process.Complaint(3000)
	life, end := chromedp.NewAllocatorContext(context.Background(), pipes{process})
	undo = append(undo, func() {
		end()
		process.Kill()
		_, _, _ = process.Stdin.Close(), process.Stdout.Close(), process.Stderr.Close()
	})
	t.ended = process.Done()

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it did not answer in a minute"))
	defer cancel()
	defer context.AfterFunc(ctx, end)()
	if err := t.attach(life); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		process.Kill()
		return nil, fmt.Errorf("%w\n%s", err, <-said)
	}
	return t, nil
}

// attach opens the tab, in a private context. Only that context learns the
// proxy's password, so the browser's own services reach nothing.
func (t *tab) attach(life context.Context) error {
	quiet := func(string, ...any) {}
	first, _ := chromedp.NewContext(life, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet)) // both end with life
	if err := chromedp.Do(first); err != nil {
		return err
	}
	t.ctx, _ = chromedp.NewContext(first, chromedp.WithNewBrowserContext())
	if err := chromedp.Do(t.ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		return err
	}
	state := chromedp.FromContext(t.ctx)
	t.frame = cdp.FrameID(state.Target.TargetID)
	go t.recordConsole(chromedp.Console(t.ctx))
	_, refusing := chromedp.CallBrowser(t.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: state.BrowserContextID,
	})
	_, pausing := chromedp.Call(t.ctx, fetch.Enable, fetch.EnableParams{
		Patterns: []*fetch.RequestPattern{{URLPattern: "*", ResourceType: network.ResourceTypeDocument}}, HandleAuthRequests: new(true),
	})
	return errors.Join(refusing, pausing, chromedp.Listen(t.ctx, t.observe))
}
