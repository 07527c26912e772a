package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that a server may ask for.
	maxRetryAfter = 5 * time.Minute
	// maxLostTurns ends a request that no pace would let through, such as one
	// with more tokens than a minute allows.
	maxLostTurns  = 10
	maxErrorBytes = 64 << 10
	// A kept connection that fails within staleWithin had been closed before the
	// request came, which is then sent again as if for the first time. llama.cpp
	// closes a connection just after a stream, and does not say that it will.
	staleWithin = time.Second
)

// check judges an attempt for retryablehttp. When it allows a retry, it has set
// the wait.
func (x *exchange) check(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err == nil && response.StatusCode == http.StatusOK {
		return x.checkStream(ctx, response)
	}
	if err != nil && ctx.Err() == nil && time.Since(x.reused) < staleWithin {
		x.attempts--
		x.wait = 0
		x.failure = errors.New("a connection was closed")
		return true, nil
	}
	if err == nil && x.renew(response.StatusCode) {
		x.watch.stop()
		x.attempts--
		x.wait = 0
		x.failure = errors.New("the credentials were refused")
		return true, nil
	}
	if err != nil {
		return x.retry(ctx, x.explainNetwork(ctx, err), nil, nil)
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough if this fails
	_ = response.Body.Close()
	refusal := parseError(response.StatusCode, body)
	return x.retry(ctx, x.explainStatus(refusal, response.Header), refusal, response.Header)
}

// checkStream reads the body of a 200, which may yet turn the request away.
func (x *exchange) checkStream(ctx context.Context, response *http.Response) (bool, error) {
	x.watch.stop()
	x.readErr = x.read(x, response.Body)
	_ = response.Body.Close()
	refusal, ok := errors.AsType[*APIError](x.readErr)
	if !ok || x.accepted || x.req.OnRestart == nil || !refusal.busy() {
		x.accept()
		return false, nil
	}
	x.req.OnRestart()
	x.watch.waited = 0
	if refusal.status == 0 && !refusal.is("overloaded_error") && !refusal.says("overloaded") {
		refusal.status = http.StatusTooManyRequests
	}
	failure := &model.Error{Fault: model.Unavailable, Err: fmt.Errorf("%s turned the request away: %w", x.config.Name, refusal)}
	return x.retry(ctx, failure, refusal, response.Header)
}

// accept tells the pool, once, that the API has served the request.
func (x *exchange) accept() {
	if !x.accepted {
		x.accepted = true
		x.pace.served()
	}
}

// retry decides on a failed attempt. refusal is nil if the server did not answer.
func (x *exchange) retry(ctx context.Context, failure *model.Error, refusal *APIError, header http.Header) (bool, error) {
	x.watch.stop()
	x.failure = failure.Err
	if failure.Fault != model.Unavailable || ctx.Err() != nil || x.req.Flex {
		return false, failure
	}
	x.wait = backoff(x.attempts)
	if refusal != nil {
		if x.req.Mendable != nil && x.req.Mendable(refusal) {
			return false, failure
		}
		if refusal.daily {
			failure.Err = fmt.Errorf("%w (the quota is for a day); raise it, or set --fallback-model", failure.Err)
			return false, failure
		}
		if asked, ok := retryAfter(header, refusal); ok {
			x.wait = asked
		}
	}
	if refusal != nil && refusal.status == http.StatusTooManyRequests && x.wait <= maxRetryAfter {
		// While the API serves others of the pool, this request only lost its turn.
		if served := x.pace.refused(x.wave, x.wait); served > x.served && x.lostTurns < maxLostTurns {
			x.attempts = 1
			x.served = served
			x.lostTurns++
		}
	}
	if reason := x.whyGiveUp(ctx); reason != "" {
		remedy := "try again later, or set --fallback-model"
		if refusal == nil {
			remedy = "check the network, and that a server is running at " + x.config.URLHint
		}
		failure.Err = fmt.Errorf("%w (%s); %s", failure.Err, reason, remedy)
		return false, failure
	}
	if x.req.OnNotice != nil {
		x.req.OnNotice("retry", fmt.Sprintf("%v; retry %d of %d in %s", failure, x.attempts, x.config.Retries, x.wait.Round(time.Millisecond)))
	}
	return true, nil
}

// renew reports whether a refusal is worth one more attempt, with new credentials.
// AWS answers 403 to expired ones.
func (x *exchange) renew(status int) bool {
	if x.renewed || x.config.Refused == nil || status != http.StatusUnauthorized && status != http.StatusForbidden {
		return false
	}
	x.renewed = true
	return x.config.Refused(x.began)
}

func (x *exchange) whyGiveUp(ctx context.Context) string {
	switch {
	case x.attempts > x.config.Retries:
		return fmt.Sprintf("attempt %d of %[1]d", x.attempts)
	case !limits.HasTime(ctx, x.wait):
		return fmt.Sprintf("a retry in %s would be past the deadline", x.wait.Round(time.Millisecond))
	case x.wait > maxRetryAfter:
		return fmt.Sprintf("it asks for a wait of %s", x.wait.Round(time.Second))
	}
	return ""
}

// explainNetwork classes an attempt that got no response.
func (x *exchange) explainNetwork(ctx context.Context, err error) *model.Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // its URL may have a key in the query
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if x.delivered.Load() {
		return x.broken(err)
	}
	err = fmt.Errorf("%s: cannot reach %s: %w", x.config.Name, x.config.Base.Host, err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &model.Error{Fault: model.Rejected, Err: fmt.Errorf("%w; for a private certificate authority, set ca_file in [network], or SSL_CERT_FILE", err)}
	case errors.Is(err, http.ErrSchemeMismatch):
		return &model.Error{Fault: model.Rejected, Err: fmt.Errorf("%w; write http:// in %s", err, x.config.URLHint)}
	}
	return &model.Error{Fault: model.Unavailable, Err: err}
}

// backoff doubles, less up to a quarter so that a fleet does not retry in step.
func backoff(attempt int) time.Duration {
	wait := min(firstBackoff<<min(attempt-1, 16), maxBackoff)
	return wait - rand.N(wait/4)
}

// retryAfter is the wait that the server asked for, in any provider's way.
func retryAfter(header http.Header, refusal *APIError) (time.Duration, bool) {
	for _, form := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n, 1e9) * float64(form.unit)), true
		}
	}
	if when, err := http.ParseTime(header.Get("Retry-After")); err == nil && time.Until(when) > 0 {
		return time.Until(when), true
	}
	return refusal.retryDelay, refusal.retryDelay > 0
}
