package browser

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/model"
)

const (
	// A page has settled when it has been quiet this long. It gets loadWait to
	// load, and dataWait for what its scripts then ask for, which may never end.
	quietTime = 150 * time.Millisecond
	loadWait  = 10 * time.Second
	dataWait  = 2 * time.Second

	maxConsole = 200
)

// A tab is a running browser, and what its events have told of the page.
type tab struct {
	// ctx is chromedp's, and lasts until close.
	ctx         context.Context
	close       func()
	ended       <-chan struct{}
	frame       cdp.FrameID
	traffic     *traffic
	credentials *url.Userinfo
	mask        func(string) string

	mu               sync.Mutex
	host             string
	status           int64
	loading, crashed bool
	requests         map[network.RequestID]bool
	active           time.Time
	console          []string
	dropped          int
}

// observe runs in chromedp's reader, and so must not wait for the browser.
func (t *tab) observe(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *fetch.EventRequestPaused:
		go t.navigate(e)
	case *fetch.EventAuthRequired:
		go t.authenticate(e)
	case *page.EventJavascriptDialogOpening:
		t.traffic.note("The page's %s dialog was accepted: %.200q", e.Type, t.mask(e.Message))
		go send(t, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true, PromptText: e.DefaultPrompt})
	case *page.EventWindowOpen:
		t.traffic.note("The page opened %.300s in a new window, which cannot be used; open it to go there", t.mask(e.URL))
	case *page.EventFrameStartedLoading:
		t.loading = t.loading || e.FrameID == t.frame
	case *page.EventFrameStoppedLoading:
		t.loading = t.loading && e.FrameID != t.frame
	case *page.EventFrameNavigated:
		if e.Frame.ID == t.frame {
			clear(t.requests)
			t.host = ""
			if e.Frame.UnreachableURL == "" {
				if address, err := web.ParseURL(e.Frame.SecurityOrigin); err == nil {
					t.host = address.Hostname()
				} else if address, err := web.ParseURL(e.Frame.URL); err == nil { // A sandboxed page has no origin.
					t.host = address.Hostname()
				}
			}
		}
	case *network.EventRequestWillBeSent:
		if e.Type == network.ResourceTypeXHR || e.Type == network.ResourceTypeFetch || e.Type == network.ResourceTypeScript {
			t.requests[e.RequestID] = true
		}
	case *network.EventResponseReceived:
		if e.Type == network.ResourceTypeDocument && e.FrameID == t.frame {
			t.status = e.Response.Status
		}
	case *network.EventLoadingFinished:
		delete(t.requests, e.RequestID)
	case *network.EventLoadingFailed:
		delete(t.requests, e.RequestID)
	case *inspector.EventTargetCrashed:
		t.crashed = true
	default:
		return
	}
	t.active = time.Now()
}

// send answers an event. If that fails, the request or the browser is gone.
func send[P any](t *tab, command cdp.Command[P, cdp.Empty], params P) {
	_, _ = chromedp.Call(t.ctx, command, params)
}

// navigate lets the tab go to a page, or stay where it is. A frame's page is
// left to the proxy, like all else that a page loads.
func (t *tab) navigate(e *fetch.EventRequestPaused) {
	address, err := web.ParseURL(e.Request.URL)
	if err != nil {
		t.traffic.note("Not loaded: %v", err)
	} else if e.FrameID == t.frame {
		err = t.traffic.admit(t.ctx, address, true)
	}
	if err != nil {
		send(t, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: network.ErrorReasonAborted})
		return
	}
	send(t, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
}

// authenticate gives the proxy's password to the proxy, and nothing to a site.
func (t *tab) authenticate(e *fetch.EventAuthRequired) {
	answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
	if e.AuthChallenge.Source == fetch.AuthChallengeSourceProxy {
		answer.Response = fetch.AuthChallengeResponseResponseProvideCredentials
		answer.Username = t.credentials.Username()
		answer.Password, _ = t.credentials.Password()
	}
	send(t, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer})
}

// pageHost is "" unless the tab shows a web page.
func (t *tab) pageHost() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.host
}

func (t *tab) gone() bool {
	select {
	case <-t.ended:
		return true
	case <-chromedp.FromContext(t.ctx).Browser.LostConnection:
		return true
	default:
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.crashed
	}
}

// settle waits for what an action has set off. It counts ticks, not the clock,
// so the time that a question takes is left out.
func (t *tab) settle(ctx context.Context) {
	const tick = 25 * time.Millisecond
	for waited := time.Duration(0); ctx.Err() == nil; waited += tick {
		time.Sleep(tick)
		t.traffic.judged()
		t.mu.Lock()
		loading := t.loading
		busy := len(t.requests) > 0 || time.Since(t.active) < quietTime
		t.mu.Unlock()
		if loading && waited >= loadWait {
			t.traffic.note("The page is still loading")
			return
		} else if !loading && waited >= quietTime && (!busy || waited >= dataWait) {
			return
		}
	}
}

func (t *tab) recordConsole(messages iter.Seq2[chromedp.ConsoleMessage, error]) {
	for message, err := range messages {
		if err != nil {
			return
		}
		line := fmt.Sprintf("%s: %s", message.Type, model.Excerpt(t.mask(message.Text), 1000))
		if message.URL != "" {
			line += fmt.Sprintf(" (%.200s:%d)", t.mask(message.URL), message.Line+1)
		}
		t.mu.Lock()
		if t.console = append(t.console, line); len(t.console) > maxConsole {
			t.console = t.console[1:]
			t.dropped++
		}
		t.mu.Unlock()
	}
}

// takeConsole returns the messages since it was last called.
func (t *tab) takeConsole() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.Join(t.console, "\n")
	if text == "" {
		text = "No new messages."
	} else if t.dropped > 0 {
		text = fmt.Sprintf("[%d earlier messages are left out.]\n%s", t.dropped, text)
	}
	t.console = nil
	t.dropped = 0
	return text
}
