package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const listTimeout = 90 * time.Second

type modelsCmd struct {
	settingsFlags
	Providers []string `arg:"" optional:"" name:"provider" help:"Default: each provider that has a key, a URL or settings."`
}

// A listedModel has prices in dollars per million tokens, which are null if unknown.
type listedModel struct {
	Name   string   `json:"name"`
	Window int64    `json:"context_window,omitempty"`
	Input  *float64 `json:"input_per_mtok"`
	Output *float64 `json:"output_per_mtok"`
}

func (c *modelsCmd) Run(p *process) error {
	settings, err := c.load(p)
	if err != nil {
		return err
	}
	environ, err := settings.Environ()
	if err != nil {
		return err
	}
	options := provider.Options{
		Env: environ, Writable: []string{p.path(c.Dir)}, Endpoints: settings.Endpoints(), Masker: secret.NewMasker(environ, settings.Secrets()),
	}
	if len(c.Providers) == 0 {
		c.Providers = slices.DeleteFunc(provider.Configured(options), func(name string) bool { return settings.Bounds.Check("policy.providers", name) != nil })
	}
	if len(c.Providers) == 0 {
		return usageError("no provider is set up; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or name one: blitz models ollama")
	}
	ctx, cancel := context.WithTimeout(p.ctx, listTimeout)
	defer cancel()
	lists := make([][]*provider.Model, len(c.Providers))
	failures := make([]error, len(c.Providers))
	var asking sync.WaitGroup
	for i, name := range c.Providers {
		asking.Go(func() { lists[i], failures[i] = provider.List(ctx, name, options) })
	}
	asking.Wait()

	rows := []listedModel{}
	for i, list := range lists {
		if failures[i] == nil && len(list) == 0 {
			fmt.Fprintf(p.stderr, "blitz: %s lists no models; name yours as %[1]s/MODEL\n", c.Providers[i])
		}
		for _, m := range list {
			if settings.Bounds.CheckModel(m.Name) != nil {
				continue
			}
			spec, err := m.Spec(settings.Pricing, "")
			if err != nil {
				return err
			}
			rows = append(rows, listed(m, spec))
		}
	}
	if err := errors.Join(c.print(p, rows), errors.Join(failures...)); err != nil {
		return errors.New(options.Masker.Mask(err.Error()))
	}
	return nil
}

func listed(m *provider.Model, spec limits.Spec) listedModel {
	row := listedModel{Name: m.Name, Window: spec.Window}
	if spec.Price == nil && m.Free {
		spec.Price = &limits.Price{}
	}
	if spec.Price != nil {
		row.Input = new((spec.Price.Input * 1e6).USD())
		row.Output = new((spec.Price.Output * 1e6).USD())
	}
	return row
}

func (c *modelsCmd) print(p *process, rows []listedModel) error {
	if c.JSON {
		return p.printJSON(rows)
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "MODEL\tWINDOW\tUSD PER MILLION TOKENS")
		for _, row := range rows {
			window := ""
			price := "unknown"
			if row.Window > 0 {
				window = fmt.Sprint(row.Window)
			}
			if row.Input != nil {
				price = fmt.Sprintf("%g in, %g out", *row.Input, *row.Output)
			}
			fmt.Fprintln(table, strings.Join([]string{textout.Defuse(textout.Line(row.Name)), window, price}, "\t"))
		}
	})
}
