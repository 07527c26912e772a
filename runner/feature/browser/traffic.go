package browser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	callTimeout = 30 * time.Second
	// maxHosts is how many hosts a page can have judged during one call.
	maxHosts = 100
	maxNotes = 10
)

var errStuck = errors.New("the page did not answer in 30 seconds")

// traffic holds the browser's connections to the web rules. The rules are the
// gate's, so a host is judged only during a call: until one, it waits.
type traffic struct {
	network web.Network
	// judging is held while the gate is asked, so that a call cannot end meanwhile.
	judging sync.Mutex

	mu   sync.Mutex
	call *call
	// begun is closed when the next call begins.
	begun    chan struct{}
	admitted map[string]bool
	notes    []string
}

// A call is one use of the tab.
type call struct {
	// gate is the context that the gate gave it, and ctx the one for the browser.
	gate, ctx context.Context
	watchdog  *time.Timer
	cancel    func()
	verdicts  map[string]error
	// refusal is why the tab was kept from a page.
	refusal error
}

func newTraffic(network web.Network) *traffic {
	return &traffic{network: network, begun: make(chan struct{}), admitted: map[string]bool{}}
}

func (t *traffic) begin(gate, tab context.Context, host string) *call {
	ctx, cancel := context.WithCancelCause(tab)
	detach := context.AfterFunc(gate, func() { cancel(context.Cause(gate)) })
	c := &call{gate: gate, ctx: ctx, verdicts: map[string]error{}, watchdog: time.AfterFunc(callTimeout, func() { cancel(errStuck) })}
	c.cancel = func() {
		c.watchdog.Stop()
		detach()
		cancel(nil)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if host != "" {
		c.verdicts[host] = nil
		t.admitted[host] = true
	}
	t.call = c
	close(t.begun)
	return c
}

// end returns what the model should know of the traffic since the last call.
func (t *traffic) end(c *call) (notes string, refusal error) {
	t.judging.Lock()
	defer t.judging.Unlock()
	c.cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	notes = strings.Join(t.notes, "\n")
	t.call = nil
	t.begun = make(chan struct{})
	t.notes = nil
	return notes, c.refusal
}

func (t *traffic) note(format string, values ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := "[" + fmt.Sprintf(format, values...) + "]"; len(t.notes) < maxNotes && !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// judged returns once no question is open.
func (t *traffic) judged() {
	t.judging.Lock()
	defer t.judging.Unlock()
}

// during waits for a call, and holds it open while judge runs.
func (t *traffic) during(ctx context.Context, judge func(*call) error) error {
	for {
		t.judging.Lock()
		t.mu.Lock()
		c := t.call
		begun := t.begun
		t.mu.Unlock()
		if c != nil {
			defer t.judging.Unlock()
			return judge(c)
		}
		t.judging.Unlock()
		select {
		case <-begun:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// admit puts an address to the gate, as if the model had opened it. Only a page
// for the tab itself is worth a question; what a page loads must be allowed already.
func (t *traffic) admit(ctx context.Context, address *url.URL, isPage bool) error {
	host := address.Hostname()
	return t.during(ctx, func(c *call) error {
		verdict, known := c.verdicts[host]
		switch {
		case known && (verdict == nil || !isPage):
			return verdict
		case isPage && c.refusal != nil:
			return c.refusal
		case len(c.verdicts) > maxHosts:
			return fmt.Errorf("the page asks for more than %d hosts", maxHosts)
		}
		if isPage && c.watchdog.Stop() { // A person's time is not the page's.
			defer c.watchdog.Reset(callTimeout)
		}
		args, _ := json.Marshal(arguments{Action: "open", URL: address.String()}) // strings always encode
		verdict = tool.ScopeOf(c.gate).Permit(c.gate, tool.Step{Tool: "browser", Args: args, Optional: !isPage})
		c.verdicts[host] = verdict
		if verdict != nil && isPage {
			c.refusal = fmt.Errorf("the page leads to %.300s: %w", address, verdict)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.admitted[host] = verdict == nil
		return verdict
	})
}

// dial is the proxy's way out.
func (t *traffic) dial(ctx context.Context, scheme, target string) (conn net.Conn, err error) {
	address, err := web.ParseURL(scheme + "://" + target)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	admitted := t.admitted[address.Hostname()]
	t.mu.Unlock()
	if !admitted {
		err = t.admit(ctx, address, false)
	}
	if err == nil {
		conn, err = t.network.Dial(ctx, scheme, address.Host)
	}
	if err != nil && ctx.Err() == nil {
		t.note("Not loaded from %s: %v", address.Host, err)
	}
	return conn, err
}
