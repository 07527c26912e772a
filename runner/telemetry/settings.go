package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/blitz-runner/blitz/runner/env"
)

// settings are what the OTEL_ variables say.
type settings struct {
	// These are nil for a signal that is not exported.
	traces, metrics, logs *destination
	resource              []attribute
	parent                parent
	content               bool
	cumulative            bool
}

func (s settings) off() bool { return cmp.Or(s.traces, s.metrics, s.logs) == nil }

// A parent is the span of whatever started Blitz. Without one, its ids are nil.
type parent struct {
	trace, span []byte
	state       string
}

type variables env.List

func (v variables) get(name string) string { return strings.TrimSpace(env.List(v).Get(name)) }

func (v variables) is(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(v.get(name)))
}

func readSettings(environ env.List, version string) (s settings, err error) {
	v := variables(environ)
	if v.is("OTEL_SDK_DISABLED", "true") {
		return s, nil
	}
	if s.traces, err = v.destination("TRACES"); err != nil {
		return s, err
	}
	if s.metrics, err = v.destination("METRICS"); err != nil {
		return s, err
	}
	if s.logs, err = v.destination("LOGS"); err != nil || s.off() {
		return s, err
	}
	var sampled bool
	if s.parent, sampled = readParent(v.get("TRACEPARENT"), v.get("TRACESTATE")); !sampled {
		s.traces = nil
	}
	s.content = v.is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true", "span_only", "span_and_event")
	s.cumulative = v.is("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "cumulative")

	resource := map[string]string{"service.name": "blitz", "service.version": version}
	if s.cumulative { // Running totals from two runs must not look like one series.
		resource["service.instance.id"] = rand.Text()
	}
	err = v.pairs("OTEL_RESOURCE_ATTRIBUTES", resource)
	resource["service.name"] = cmp.Or(v.get("OTEL_SERVICE_NAME"), resource["service.name"])
	for _, key := range slices.Sorted(maps.Keys(resource)) {
		s.resource = append(s.resource, attribute{key, resource[key]})
	}
	return s, err
}

// pairs reads a list such as a=1,b=x%20y. Its error quotes nothing, since a
// value may be a key.
func (v variables) pairs(name string, into map[string]string) error {
	for pair := range strings.SplitSeq(v.get(name), ",") {
		key, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		switch key = strings.TrimSpace(key); {
		case key == "" && !found:
		case key == "" || !found || err != nil:
			return fmt.Errorf("%s cannot be read; write NAME=VALUE,NAME=VALUE, with %%25 for a percent sign and %%2C for a comma", name)
		default:
			into[key] = value
		}
	}
	return nil
}

// readParent ignores what is not a W3C traceparent, as that standard asks.
func readParent(header, state string) (p parent, sampled bool) {
	parts := strings.Split(header, "-")
	if len(parts) < 4 || parts[0] == "ff" || parts[0] == "00" && len(parts) > 4 {
		return parent{}, true
	}
	var fields [4][]byte
	for i, size := range []int{1, 16, 8, 1} {
		field, err := hex.DecodeString(parts[i])
		if err != nil || len(field) != size || size > 1 && bytes.Equal(field, make([]byte, size)) {
			return parent{}, true
		}
		fields[i] = field
	}
	return parent{fields[1], fields[2], state}, fields[3][0]&1 == 1
}

// A destination is where one signal goes.
type destination struct {
	url    *url.URL
	header http.Header
	// variable is the one that gave the URL.
	variable string
}

func (v variables) destination(signal string) (*destination, error) {
	const shared = "OTEL_EXPORTER_OTLP_"
	own := shared + signal + "_"
	d := &destination{variable: own + "ENDPOINT", header: http.Header{}}
	if v.get(d.variable) == "" {
		d.variable = shared + "ENDPOINT"
	}
	exporters := strings.ToLower(v.get("OTEL_" + signal + "_EXPORTER"))
	if v.get(d.variable) == "" || exporters != "" && !strings.Contains(exporters, "otlp") {
		return nil, nil
	}
	if strings.EqualFold(cmp.Or(v.get(own+"PROTOCOL"), v.get(shared+"PROTOCOL")), "grpc") {
		return nil, errors.New("Blitz does not export over gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and name the collector's HTTP port, usually 4318")
	}
	var err error
	if d.url, err = url.Parse(v.get(d.variable)); err != nil || d.url.Host == "" || d.url.Scheme != "http" && d.url.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an http:// or https:// URL; write one such as http://localhost:4318", d.variable)
	}
	if d.variable == shared+"ENDPOINT" {
		d.url = d.url.JoinPath("v1", strings.ToLower(signal))
	}
	headers, variable := map[string]string{}, own+"HEADERS"
	if v.get(variable) == "" {
		variable = shared + "HEADERS"
	}
	if err := v.pairs(variable, headers); err != nil {
		return nil, err
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s holds a header that cannot be sent; write NAME=VALUE, with no line break", variable)
		}
		d.header.Set(name, value)
	}
	d.header.Set("Content-Type", "application/x-protobuf")
	d.header.Set("User-Agent", "blitz")
	return d, nil
}

// post makes one attempt.
func (d *destination) post(ctx context.Context, client *http.Client, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = d.header.Clone()
	// This key, with no value, lets net/http ask again when a kept connection was closed.
	request.Header["Idempotency-Key"] = nil
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the collector at %s cannot be reached: %w; check %s", d.url.Host, errors.Unwrap(err), d.variable)
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // to use the connection again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector at %s answered %d; check %s and OTEL_EXPORTER_OTLP_HEADERS", d.url.Host, response.StatusCode, d.variable)
	}
	return nil
}
