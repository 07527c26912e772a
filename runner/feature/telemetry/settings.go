package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// settings are what a session's OTEL_ variables say. The SDK can read only the process's.
type settings struct {
	// These are nil for a signal that is not exported.
	traces, metrics, logs *collector
	resource              *resource.Resource
	// parent is the span of whatever started Blitz. Without one, it is not valid.
	parent     trace.SpanContext
	content    bool
	cumulative bool
}

func (s settings) off() bool { return s.traces == nil && s.metrics == nil && s.logs == nil }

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
	if s.traces, err = v.collector("TRACES"); err != nil {
		return s, err
	}
	if s.metrics, err = v.collector("METRICS"); err != nil {
		return s, err
	}
	if s.logs, err = v.collector("LOGS"); err != nil {
		return s, err
	}
	if s.off() {
		return s, nil
	}
	s.parent = readParent(v.get("TRACEPARENT"), v.get("TRACESTATE"))
	if s.parent.IsValid() && !s.parent.IsSampled() {
		s.traces = nil
	}
	s.content = v.is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true", "span_only", "span_and_event")
	s.cumulative = v.is("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "cumulative")
	s.resource, err = v.resource(version, s.cumulative)
	return s, err
}

func (v variables) resource(version string, cumulative bool) (*resource.Resource, error) {
	values := map[string]string{"service.name": "blitz", "service.version": version}
	if cumulative { // Running totals from two runs must not look like one series.
		values["service.instance.id"] = rand.Text()
	}
	if err := v.pairs("OTEL_RESOURCE_ATTRIBUTES", values); err != nil {
		return nil, err
	}
	if name := v.get("OTEL_SERVICE_NAME"); name != "" {
		values["service.name"] = name
	}
	var attributes []attribute.KeyValue
	for key, value := range values {
		attributes = append(attributes, text(validText(key), value))
	}
	return resource.NewSchemaless(withoutEmpty(attributes)...), nil
}

// pairs reads a list such as a=1,b=x%20y. Its error quotes nothing, since a
// value may be a key.
func (v variables) pairs(name string, into map[string]string) error {
	for pair := range strings.SplitSeq(v.get(name), ",") {
		key, escaped, found := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		switch {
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
func readParent(header, state string) trace.SpanContext {
	carrier := propagation.MapCarrier{"traceparent": strings.ToLower(header), "tracestate": state}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

const sharedPrefix = "OTEL_EXPORTER_OTLP_"

// nameFor returns the name of a signal's own variable if that is set, and else the shared one's.
func (v variables) nameFor(signal, suffix string) string {
	if own := sharedPrefix + signal + "_" + suffix; v.get(own) != "" {
		return own
	}
	return sharedPrefix + suffix
}

// collector returns where a signal goes, or nil if it is not exported.
func (v variables) collector(signal string) (*collector, error) {
	variable := v.nameFor(signal, "ENDPOINT")
	exporters := cmp.Or(strings.ToLower(v.get("OTEL_"+signal+"_EXPORTER")), "otlp")
	if v.get(variable) == "" || !strings.Contains(exporters, "otlp") {
		return nil, nil
	}
	if v.is(v.nameFor(signal, "PROTOCOL"), "grpc") {
		return nil, errors.New("Blitz does not export over gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and name the collector's HTTP port, usually 4318")
	}
	address, err := url.Parse(v.get(variable))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an http:// or https:// URL; write one such as http://localhost:4318", variable)
	}
	if variable == sharedPrefix+"ENDPOINT" {
		address.Path = cmp.Or(address.Path, "/") // JoinPath would leave an empty path relative.
		address = address.JoinPath("v1", strings.ToLower(signal))
	}
	header, err := v.header(v.nameFor(signal, "HEADERS"))
	if err != nil {
		return nil, err
	}
	return &collector{url: address, header: header, variable: variable}, nil
}

func (v variables) header(variable string) (http.Header, error) {
	values := map[string]string{}
	if err := v.pairs(variable, values); err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, value := range values {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s holds a header that cannot be sent; write NAME=VALUE, with no line break", variable)
		}
		header.Set(name, value)
	}
	header.Set("Content-Type", "application/x-protobuf")
	header.Set("User-Agent", "blitz")
	return header, nil
}
