package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// ErrUnsure marks a failed request that the forge may have carried out.
var ErrUnsure = errors.New("the forge gave no clear answer")

const (
	// maxWait is the longest that one rate limit is waited for.
	maxWait = 2 * time.Minute
	// maxAnswer is far above a page of the longest comments that people write.
	maxAnswer = 128 << 20
)

// A manner is a context's key for how its requests are sent.
type manner int

const (
	repeatable manner = iota
	once
	streamed
	// progress holds a request's *attempts.
	progress
)

// Repeatable marks POSTs that do no harm if they take effect twice.
func Repeatable(ctx context.Context) context.Context { return context.WithValue(ctx, repeatable, true) }

// Once marks requests that are not worth a second attempt, or a wait.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, once, true) }

// attempts is what one request's attempts know of each other.
type attempts struct {
	creates bool
	// hurried says that GitHub has called it too quick.
	hurried bool
}

func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	past := ctx.Value(progress).(*attempts)
	again := ctx.Value(once) == nil
	var body []byte
	if err == nil && (ctx.Value(streamed) == nil || resp.StatusCode != http.StatusOK) {
		if body, err = readWhole(resp); len(body) > maxAnswer {
			return false, fmt.Errorf("the forge's answer is over %d MiB", maxAnswer>>20)
		}
	}
	if wait, limited := rateLimit(resp, body); limited {
		resp.Header.Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		return again && wait <= maxWait, fmt.Errorf("the token is over the forge's rate limit; try again in %s", wait.Round(time.Second))
	}
	switch {
	case err != nil:
	case resp.StatusCode == http.StatusConflict && bytes.Contains(body, []byte("Resource lock")): // GitLab's
		return again, nil
	case resp.StatusCode == http.StatusUnprocessableEntity && bytes.Contains(body, []byte("submitted too quickly")) && !past.hurried:
		// GitHub also says so of a review with many comments, which no wait mends.
		past.hurried = true
		resp.Header.Set("Retry-After", "60")
		return again, nil
	}
	retry, stop := retryablehttp.DefaultRetryPolicy(ctx, resp, err)
	if !retry || !past.creates {
		return retry && again, cmp.Or(stop, err)
	}
	if err == nil {
		err = errors.New(resp.Status)
	}
	return false, fmt.Errorf("%w: %w", ErrUnsure, err)
}

// readWhole finds an answer that is cut off or empty while its request can still
// be repeated. go-github would take an empty one for an empty list.
func readWhole(resp *http.Response) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if err == nil && len(body) == 0 && resp.StatusCode <= http.StatusCreated {
		err = errors.New("the answer is empty")
	}
	return body, err
}

func backoff(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
	wait, _ := retryAfter(resp)
	return max(min(wait, maxWait), retryablehttp.DefaultBackoff(least, most, attempt, nil))
}

func retryAfter(resp *http.Response) (wait time.Duration, given bool) {
	if resp == nil {
		return 0, false
	}
	seconds, err := strconv.Atoi(resp.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second, err == nil
}

// rateLimit reads how long a refusal asks to wait. GitHub refuses with 403 too,
// and only the words tell some of its secondary limits from a missing permission.
func rateLimit(resp *http.Response, body []byte) (wait time.Duration, limited bool) {
	if resp == nil || resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if wait, given := retryAfter(resp); given {
		return wait, true
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} { // GitHub's, and GitLab's
		reset, err := strconv.ParseInt(resp.Header.Get(prefix+"Reset"), 10, 64)
		if err == nil && resp.Header.Get(prefix+"Remaining") == "0" {
			return max(time.Until(time.Unix(reset+2, 0)), 0), true
		}
	}
	return time.Minute, resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(body, []byte("secondary rate"))
}
