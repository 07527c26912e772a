package telemetry

import (
	"encoding/binary"
	"math"
	"sort"
	"time"
)

// maxSeries bounds the sets of attributes, of which a model can invent some.
const maxSeries = 2000

// An instrument is a counter or, with a factor, a histogram whose 14 bounds
// grow from the least by that factor, as the GenAI conventions advise.
type instrument struct {
	name, unit    string
	least, factor float64
}

const histogramBounds = 14

func (i instrument) bound(n int) float64 { return i.least * math.Pow(i.factor, float64(n)) }

type metric int

const (
	tokenUsage metric = iota
	operationDuration
	sessions
	turns
	cost
	toolCalls
	approvals
)

func instruments() [7]instrument {
	return [...]instrument{
		tokenUsage:        {"gen_ai.client.token.usage", "{token}", 1, 4},
		operationDuration: {"gen_ai.client.operation.duration", "s", 0.01, 2},
		sessions:          {name: "blitz.sessions", unit: "{session}"},
		turns:             {name: "blitz.turns", unit: "{turn}"},
		cost:              {name: "blitz.cost", unit: "USD"},
		toolCalls:         {name: "blitz.tool.calls", unit: "{call}"},
		approvals:         {name: "blitz.approval.requests", unit: "{request}"},
	}
}

// A series is a metric with its attributes, encoded for its kind of point.
type series struct {
	metric     metric
	attributes string
}

type point struct {
	sum     float64
	count   uint64
	buckets [histogramBounds + 1]uint64
}

// meters hold what was measured since the last export or, if cumulative, ever.
type meters struct {
	cumulative bool
	since      time.Time
	points     map[series]*point
	changed    bool
}

func newMeters(cumulative bool) meters {
	return meters{cumulative: cumulative, since: time.Now(), points: map[series]*point{}}
}

func (m *meters) add(which metric, value float64, attributes ...attribute) {
	i := instruments()[which]
	encoded := message{}.attributes(7, attributes)
	if i.factor != 0 {
		encoded = message{}.attributes(9, attributes)
	}
	key := series{which, string(encoded)}
	if m.points[key] == nil && len(m.points) >= maxSeries {
		key.attributes = ""
	}
	if m.points[key] == nil {
		m.points[key] = &point{}
	}
	p := m.points[key]
	p.sum, p.count, m.changed = p.sum+value, p.count+1, true
	p.buckets[sort.Search(histogramBounds, func(n int) bool { return value <= i.bound(n) })]++
}

// collect returns the metrics of a scope, or nothing if none has changed.
func (m *meters) collect() (metrics message) {
	if !m.changed {
		return nil
	}
	const delta, cumulative = 1, 2
	now, temporality, all := time.Now(), uint64(delta), instruments()
	var points [len(all)]message
	for key, p := range m.points {
		points[key.metric] = points[key.metric].nested(1, p.encode(message(key.attributes).time(2, m.since).time(3, now), all[key.metric]))
	}
	if m.changed = false; m.cumulative {
		temporality = cumulative
	} else {
		m.since, m.points = now, map[series]*point{}
	}
	for which, i := range all {
		named, data := message{}.text(1, i.name).text(3, i.unit), points[which].number(2, temporality)
		switch {
		case len(points[which]) == 0:
		case i.factor != 0:
			metrics = metrics.nested(2, named.nested(9, data))
		default:
			metrics = metrics.nested(2, named.nested(7, data.number(3, 1))) // a monotonic sum
		}
	}
	return metrics
}

func (p *point) encode(m message, i instrument) message {
	if i.factor == 0 {
		return m.double(4, p.sum)
	}
	m = m.fixed(4, p.count).double(5, p.sum)
	var counts, bounds []byte
	for n, count := range p.buckets {
		if counts = binary.LittleEndian.AppendUint64(counts, count); n < histogramBounds {
			bounds = binary.LittleEndian.AppendUint64(bounds, math.Float64bits(i.bound(n)))
		}
	}
	return m.nested(6, counts).nested(7, bounds)
}
