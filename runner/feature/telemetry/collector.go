package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/blitz-runner/blitz/runner/model"
)

// A collector is where one signal goes. It is the transport of the SDK's exporter,
// so that the session's environment alone decides what is sent where.
type collector struct {
	url    *url.URL
	header http.Header
	// variable is the one that gave the URL.
	variable string
	// http has the session's proxy and certificates.
	http *http.Client
}

// A collectorError says that an export did not arrive, and what to check.
type collectorError struct{ error }

func (c *collector) client() *http.Client { return &http.Client{Transport: c} }

// RoundTrip sends an export. It sets the URL again, since the SDK drops a query and
// a password from it, and replaces the headers, which the SDK took from the process.
func (c *collector) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL = c.url
	request.Header = c.header.Clone()
	// This key, with no value, lets net/http ask again when a kept connection was closed.
	request.Header["Idempotency-Key"] = nil
	response, err := c.http.Do(request)
	if err != nil {
		// The error is unwrapped to leave out the URL, which may hold a key.
		return nil, collectorError{fmt.Errorf("the collector at %s cannot be reached: %w; check %s", c.url.Host, errors.Unwrap(err), c.variable)}
	}
	if response.StatusCode/100 != 2 {
		_ = response.Body.Close()
		return nil, collectorError{fmt.Errorf("the collector at %s answered %d; check %s and OTEL_EXPORTER_OTLP_HEADERS", c.url.Host, response.StatusCode, c.variable)}
	}
	return response, nil
}

// probe sends an empty export, which the SDK would skip.
func (c *collector) probe(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// explain turns an exporter's error into one for a notice.
func (c *collector) explain(err error) error {
	if known, ok := errors.AsType[collectorError](err); ok {
		return known
	}
	return fmt.Errorf("the collector at %s did not take a whole export: %s", c.url.Host, model.Excerpt(err.Error(), 500))
}
