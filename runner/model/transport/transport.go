// Package transport posts a request to a model's API and reads the server-sent
// events that answer it.
//
// It retries only what cannot have been billed: a request that was never
// delivered, or that the server turned away, be it inside a stream that has no
// output yet. Anything later is [model.Broken], for the holder of the budget to
// charge and try again. No wait is unbounded, and no header is sent to a host
// but the configured one.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/net/http/httpproxy"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model"
)

const (
	connectTimeout = 15 * time.Second
	maxRedirects   = 5
	bufferBytes    = 32 << 10
	// flexIdles makes the usual five minutes fifteen, for the flex tier's queue.
	flexIdles = 3
)

// Config says where an API is and how patient to be with it.
type Config struct {
	// Name is the provider's, for messages.
	Name string
	// Base is the URL that an adapter's path is added to.
	Base   *url.URL
	Header http.Header
	// Authorize, if set, adds credentials to each attempt. One that signs the
	// body can read it with GetBody.
	Authorize func(*http.Request) error
	// Refused, if set, hears that the credentials of a request that began at a
	// time were refused. It reports whether Authorize has newer ones to try.
	Refused func(began time.Time) bool
	// Realm tells apart the hosts that cannot read each other's signed reasoning.
	// It is empty for the API's maker.
	Realm string
	// KeyHint and URLHint name where the user sets the key and Base.
	KeyHint, URLHint string
	// Env is read for HTTPS_PROXY, HTTP_PROXY, NO_PROXY and [CAVariable].
	Env env.List
	// Idle is the longest silence to bear, before or after the headers.
	Idle time.Duration
	// Retries is how often a request is sent again.
	Retries int
	// Pool, if set, shares connections and pace with other clients.
	Pool *Pool
}

// A Client keeps its connections between requests. It is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client
	// pace is nil outside a pool.
	pace *pace
}

// New returns a client, which connects on first use.
func New(config Config) *Client {
	if config.Pool != nil {
		return config.Pool.client(config)
	}
	return &Client{config: config, http: newHTTP(config.Env, 16)}
}

func newHTTP(environ env.List, idleConnections int) *http.Client {
	return &http.Client{
		CheckRedirect: sameOrigin,
		Transport: &http.Transport{
			Proxy:               Proxy(environ),
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     TLS(environ),
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			// Without pings, every retry would wait on the same dead connection.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 2 * connectTimeout},
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     90 * time.Second,
			WriteBufferSize:     bufferBytes,
			ReadBufferSize:      bufferBytes,
			// A compressing proxy holds events back to fill its blocks.
			DisableCompression: true,
		},
	}
}

// Host is the name of the server, for an adapter that knows what some take.
func (c *Client) Host() string { return c.config.Base.Hostname() }

// Idle is the longest silence that a request bears, on the flex tier or off it.
func (c *Client) Idle(flex bool) time.Duration {
	if flex {
		return flexIdles * c.config.Idle
	}
	return c.config.Idle
}

// Realm is that of the configuration.
func (c *Client) Realm() string { return c.config.Realm }

// Proxy is [http.ProxyFromEnvironment] for an environment that is not the process's.
func Proxy(list env.List) func(*http.Request) (*url.URL, error) {
	either := func(upper, lower string) string {
		if value := list.Get(upper); value != "" {
			return value
		}
		return list.Get(lower)
	}
	proxyFor := (&httpproxy.Config{
		HTTPSProxy: either("HTTPS_PROXY", "https_proxy"),
		HTTPProxy:  either("HTTP_PROXY", "http_proxy"),
		NoProxy:    either("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
}

// sameOrigin follows only a redirect that keeps the request whole and the keys
// where they were meant to go. net/http itself would pass on X-Api-Key.
func sameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Request is one call of an API.
type Request struct {
	// Path follows the base URL, and Query joins its query.
	Path, Query string
	// Header holds the adapter's headers, which the configured ones override.
	Header http.Header
	// Body is JSON in pieces, which are sent in order and never changed.
	Body [][]byte
	// Flex marks a request to a tier of spare capacity. It may stay silent for
	// longer, and its refusal is neither retried nor holds the pool back: the
	// caller has the standard tier to turn to.
	Flex bool
	// OnNotice, if set, hears of each retry.
	OnNotice func(code, text string)
	// OnEvent receives each event's data, which is valid until it returns. It
	// returns [io.EOF] after the last event of a reply, and an [*APIError] for an
	// error that the server sent.
	OnEvent func(data []byte) error
	// HasOutput, if set, reports whether the events so far held any of the reply.
	// Until they do, a rate limit or an overload is a refusal like any other, and
	// OnRestart is called before the events of the next attempt.
	HasOutput func() bool
	OnRestart func()
	// Mendable, if set, reports whether the caller can answer a refusal with
	// another request. Such a refusal is not retried, whatever its status.
	Mendable func(*APIError) bool
}

// Stream sends the request and reads events until the stream ends or OnEvent
// fails. Its error is a [*model.Error].
func (c *Client) Stream(ctx context.Context, req *Request) error {
	return c.exchange(ctx, req, func(x *exchange, body io.Reader) error {
		return readEvents(body, x.watch, func(data []byte) error {
			err := req.OnEvent(data)
			if !x.accepted && (req.HasOutput == nil || req.HasOutput()) {
				x.accept()
			}
			return err
		})
	})
}

// exchange sends the request until it is accepted, and gives read the answer.
func (c *Client) exchange(ctx context.Context, req *Request, read func(*exchange, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x := &exchange{Client: c, req: req, read: read, began: time.Now(), watch: newWatchdog(c.Idle(req.Flex), cancel)}
	defer x.watch.stop()

	if err := x.send(ctx); err != nil {
		return err
	}
	switch err := x.readErr; {
	case err == nil:
		return nil
	case ctx.Err() != nil && !errors.As(err, new(*APIError)):
		return c.broken(context.Cause(ctx))
	default:
		return c.explainStream(err)
	}
}

// An exchange is the state of one request across its attempts.
type exchange struct {
	*Client
	req   *Request
	watch *watchdog
	// read takes the body of a 200, and readErr is what it last returned.
	read    func(*exchange, io.Reader) error
	readErr error
	// accepted is set once a 200 can no longer turn out to be a refusal.
	accepted bool

	began time.Time
	// renewed is set once new credentials have been tried.
	renewed bool
	// delivered is set once the server may have begun to work, and to bill.
	delivered atomic.Bool
	// reused is when the attempt took an earlier request's connection, or zero.
	reused   time.Time
	attempts int
	wait     time.Duration
	failure  error
	// wave is the attempt's, and served the pool's count at the last refusal.
	wave, served, lostTurns int
}

// send returns once an answer has been read, or no attempt is left.
func (x *exchange) send(ctx context.Context) error {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			x.reused = (time.Time{})
			if info.Reused {
				x.reused = time.Now()
			}
		},
		WroteRequest: func(info httptrace.WroteRequestInfo) { x.delivered.Store(info.Err == nil) },
	})
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, x.address(x.req.Path, x.req.Query), bodyOf(x.req.Body))
	if err != nil {
		return &model.Error{Fault: model.Rejected, Err: err}
	}
	request.Header = x.header(http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}, x.req.Header)
	if err := x.prepare(request.Request); err != nil {
		return err
	}
	client := retryablehttp.Client{
		HTTPClient:   x.http,
		RetryMax:     math.MaxInt, // check counts the attempts
		CheckRetry:   x.check,
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return x.wait },
		PrepareRetry: x.prepare,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	response, err := client.Do(request)
	if response != nil {
		_ = response.Body.Close()
	}
	if err != nil && !errors.As(err, new(*model.Error)) { // cancelled between two attempts
		err = &model.Error{Fault: model.Unavailable, Err: fmt.Errorf("%w, while waiting to retry: %w", context.Cause(ctx), x.failure)}
	}
	return err
}

func (c *Client) address(path, query string) string {
	target := c.config.Base.JoinPath(path)
	if query != "" && target.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query
	return target.String()
}

// header adds the adapter's headers to the usual ones, and then the configured ones.
func (c *Client) header(usual, adapter http.Header) http.Header {
	usual.Set("User-Agent", "blitz")
	maps.Copy(usual, adapter)
	maps.Copy(usual, c.config.Header)
	return usual
}

func (c *Client) authorize(request *http.Request) error {
	if c.config.Authorize == nil {
		return nil
	}
	if err := c.config.Authorize(request); err != nil && request.Context().Err() != nil {
		return &model.Error{Fault: model.Unavailable, Err: fmt.Errorf("%w, while waiting for the credentials of %s", err, c.config.Name)}
	} else if err != nil {
		return &model.Error{Fault: model.Rejected, Err: fmt.Errorf("%s: %w; check %s", c.config.Name, err, c.config.KeyHint)}
	}
	return nil
}

// prepare runs before each attempt.
func (x *exchange) prepare(request *http.Request) (err error) {
	if x.wave, err = x.pace.await(request.Context()); err != nil {
		return &model.Error{Fault: model.Unavailable, Err: fmt.Errorf("%w, while waiting for the rate limit of %s", err, x.config.Name)}
	}
	if err := x.authorize(request); err != nil {
		return err
	}
	x.attempts++
	x.reused = time.Time{}
	x.delivered.Store(false)
	x.watch.start()
	return nil
}
