package runner

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) loadSchema() (*schema.Schema, error) {
	if c := s.config; c.SchemaFiles != nil && !filepath.IsAbs(c.JSONSchema) {
		return schema.LoadFS(c.JSONSchema, c.SchemaFiles, s.place.dir, s.place.blocked)
	}
	return schema.Load(s.config.JSONSchema, s.config.StartDir, s.place.blocked)
}

func (t *turn) useSchema(ctx context.Context, own []byte) (err error) {
	if own != nil {
		t.schema, err = compileWithin(ctx, "json_schema", func() (*schema.Schema, error) { return schema.Compile(own) })
	}
	return err
}

func compileWithin(ctx context.Context, source string, compile func() (*schema.Schema, error)) (*schema.Schema, error) {
	compiled, err := unlessEnded(ctx, compile)
	if err != nil && ctx.Err() == nil {
		err = streamio.Fail(streamio.UsageError, "%s: %w", source, err)
	}
	return compiled, err
}

// unlessEnded stops waiting for work when ctx ends. The validator cannot be
// cancelled, and takes seconds over the largest schemas and answers.
func unlessEnded[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if fault := recover(); fault != nil {
				err = fmt.Errorf("internal error: %v", fault)
			}
			done <- err
		}()
		value, err = work()
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case err := <-done:
		return value, err
	}
}
