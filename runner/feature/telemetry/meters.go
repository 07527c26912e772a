package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// maxSeries bounds a metric's sets of attributes, of which a model can invent some.
const maxSeries = 2000

// openMetrics sets up the meters. Each option replaces a default that the SDK would
// take from the process's environment.
func (e *Exporter) openMetrics(ctx context.Context, to *collector) error {
	exporter, err := otlpmetrichttp.New(ctx,
		otlpmetrichttp.WithEndpointURL(to.url.String()),
		otlpmetrichttp.WithHTTPClient(to.client()),
		otlpmetrichttp.WithTLSClientConfig(nil),
		otlpmetrichttp.WithCompression(otlpmetrichttp.NoCompression),
		otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{Enabled: false}),
	)
	if err != nil {
		return err
	}
	temporality := sdkmetric.DeltaTemporalitySelector
	if e.cumulative {
		temporality = sdkmetric.CumulativeTemporalitySelector
	}
	reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(temporality))
	provider := sdkmetric.NewMeterProvider(
		sdkmetric.WithReader(reader),
		sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter),
		sdkmetric.WithCardinalityLimit(maxSeries),
	)
	e.meters, err = newMeters(provider.Meter(scope))
	if err != nil {
		return err
	}

	take := func() batch {
		if !e.meters.changed {
			return nil
		}
		e.meters.changed = false
		var data metricdata.ResourceMetrics
		if err := reader.Collect(ctx, &data); err != nil {
			return func(context.Context) error { return err }
		}
		data.Resource = e.resource
		return func(ctx context.Context) error { return exporter.Export(ctx, &data) }
	}
	e.signals = append(e.signals, signal{to, take})
	return nil
}

// meters are a run's instruments. Those of a run that exports no metrics are nil.
type meters struct {
	tokens, duration                            metric.Float64Histogram
	sessions, turns, cost, toolCalls, approvals metric.Float64Counter
	// changed says that something was measured since the last export.
	changed bool
}

func newMeters(meter metric.Meter) (*meters, error) {
	var failures []error
	counter := func(name, unit string) metric.Float64Counter {
		instrument, err := meter.Float64Counter(name, metric.WithUnit(unit))
		failures = append(failures, err)
		return instrument
	}
	histogram := func(name, unit string, bounds []float64) metric.Float64Histogram {
		instrument, err := meter.Float64Histogram(name, metric.WithUnit(unit), metric.WithExplicitBucketBoundaries(bounds...))
		failures = append(failures, err)
		return instrument
	}
	m := &meters{
		tokens:    histogram("gen_ai.client.token.usage", "{token}", growingBounds(1, 4)),
		duration:  histogram("gen_ai.client.operation.duration", "s", growingBounds(0.01, 2)),
		sessions:  counter("blitz.sessions", "{session}"),
		turns:     counter("blitz.turns", "{turn}"),
		cost:      counter("blitz.cost", "USD"),
		toolCalls: counter("blitz.tool.calls", "{call}"),
		approvals: counter("blitz.approval.requests", "{request}"),
	}
	return m, errors.Join(failures...)
}

// growingBounds are the 14 bounds of a histogram that the GenAI conventions advise.
func growingBounds(least, factor float64) []float64 {
	bounds := make([]float64, 14)
	for i := range bounds {
		bounds[i] = least
		least *= factor
	}
	return bounds
}

func (m *meters) count(counter metric.Float64Counter, value float64, attributes ...attribute.KeyValue) {
	if counter != nil {
		counter.Add(context.Background(), value, metric.WithAttributes(withoutEmpty(attributes)...))
		m.changed = true
	}
}

func (m *meters) observe(histogram metric.Float64Histogram, value float64, attributes ...attribute.KeyValue) {
	if histogram != nil {
		histogram.Record(context.Background(), value, metric.WithAttributes(withoutEmpty(attributes)...))
		m.changed = true
	}
}
