package telemetry

import "context"

const (
	// A queue is exported early at batchBytes, and takes nothing more past maxQueueBytes.
	batchBytes    = 512 << 10
	maxQueueBytes = 3 << 20
	// About what a span or a log record, and each of its attributes, takes beside its text.
	itemBytes      = 64
	attributeBytes = 8
)

// A queue holds spans or log records until the next export. The SDK's batch
// processors would tell of a loss only through a handler that all sessions share.
// The lock of the [Exporter] guards it.
type queue[T any] struct {
	items   []T
	bytes   int
	dropped bool
}

func (q *queue[T]) add(item T, bytes int) {
	if q.bytes > maxQueueBytes {
		q.dropped = true
		return
	}
	q.items = append(q.items, item)
	q.bytes += bytes
}

// take empties the queue. It returns what exports the items, or nil if there were none.
func (q *queue[T]) take(export func(context.Context, []T) error) batch {
	items := q.items
	q.items = nil
	q.bytes = 0
	if len(items) == 0 {
		return nil
	}
	return func(ctx context.Context) error { return export(ctx, items) }
}

// Shutdown and ForceFlush complete the SDK's interfaces for an exporter.
func (q *queue[T]) Shutdown(context.Context) error   { return nil }
func (q *queue[T]) ForceFlush(context.Context) error { return nil }
