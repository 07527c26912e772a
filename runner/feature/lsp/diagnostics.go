package lsp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	// editWait is how long an edit waits for a server, before and again after it.
	editWait = 10 * time.Second
	// Servers publish in rounds, syntax first. quietTime after one, it is taken as the last.
	quietTime = 150 * time.Millisecond
	// Some say nothing when a file's diagnostics are as they were, which unchangedTime is taken to mean.
	unchangedTime = 3 * time.Second

	maxEdited = 5
)

// A publication is a server's latest word on a file.
type publication struct {
	URI         string       `json:"uri"`
	Version     *int         `json:"version"`
	Diagnostics []diagnostic `json:"diagnostics"`
	heard       time.Time
}

func (in *instance) hear(params []byte) {
	if p := (publication{heard: time.Now()}); json.Unmarshal(params, &p) == nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.published[pathOf(p.URI)] = p
	}
}

// diagnose returns a file's errors and warnings.
func (in *instance) diagnose(ctx context.Context, abs string) ([]diagnostic, error) {
	asked := time.Now()
	wasOpen := in.documents[abs] != nil
	d, err := in.open(abs)
	if err != nil {
		return nil, err
	} else if d.diagnosed == in.changes && in.pulls {
		return d.diagnostics, nil
	}
	var report struct {
		Items []diagnostic `json:"items"`
	}
	switch {
	case in.pulls:
		err = in.call(ctx, "textDocument/diagnostic", object{"textDocument": object{"uri": uriOf(abs)}}, &report)
	case d.diagnosed == in.changes:
		report.Items = in.latest(abs).Diagnostics
	default:
		if wasOpen { // A new version tells the answer from what was said before the change.
			in.show(abs, d.text)
		}
		report.Items, err = in.await(ctx, abs, d, asked)
	}
	if err != nil {
		return nil, err
	}
	d.diagnosed, d.diagnostics = in.changes, slices.DeleteFunc(slices.Clone(report.Items), func(d diagnostic) bool { return d.Severity > 2 })
	slices.SortStableFunc(d.diagnostics, func(a, b diagnostic) int { return cmp.Compare(a.Range.Start.Line, b.Range.Start.Line) })
	return d.diagnostics, nil
}

func (in *instance) latest(abs string) publication {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.published[abs]
}

func (in *instance) await(ctx context.Context, abs string, d *document, asked time.Time) ([]diagnostic, error) {
	for {
		p := in.latest(abs)
		fresh := p.heard.After(asked) && (p.Version == nil || *p.Version == d.version)
		// One that numbers its publications makes one for every version.
		silent := d.diagnosed >= 0 && p.Version == nil && time.Since(asked) > unchangedTime
		if fresh && time.Since(p.heard) > quietTime || silent {
			return p.Diagnostics, nil
		}
		select {
		case <-time.After(quietTime / 10):
		case <-in.done:
			return nil, errGone
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Config) listDiagnostics(abs string, diagnostics []diagnostic, limit int) string {
	return list(diagnostics, limit, func(d diagnostic) string {
		severity := "error"
		if d.Severity == 2 {
			severity = "warning"
		}
		return fmt.Sprintf("%s:%d: %s: %.500s", c.name(abs), d.Range.Start.Line+1, severity, c.Mask(d.Message))
	})
}

// Follow makes tools that write files report the diagnostics that they cause.
func (s *Servers) Follow(tools []tool.Tool) []tool.Tool {
	if len(s.servers) == 0 {
		return tools
	}
	for i, t := range tools {
		tools[i].Plan = func(args []byte) (*tool.Action, error) {
			action, err := t.Plan(args)
			if err == nil {
				action.Run = s.following(action.Effect.Writes, action.Run)
			}
			return action, err
		}
	}
	return tools
}

// A reading is a file's diagnostics at one moment, or why there are none.
type reading struct {
	diagnostics []diagnostic
	caveat      string
	err         error
}

func (s *server) read(ctx context.Context, abs string, wait time.Duration) (r reading) {
	r.err = s.use(ctx, wait, func(ctx context.Context, in *instance) (err error) {
		r.diagnostics, err = in.diagnose(ctx, abs)
		r.caveat = in.caveat()
		return err
	})
	return r
}

func (s *Servers) following(writes []string, run func(context.Context) (tool.Result, error)) func(context.Context) (tool.Result, error) {
	return func(ctx context.Context) (tool.Result, error) {
		paths := slices.DeleteFunc(slices.Clone(writes), func(abs string) bool { return s.serverFor(abs) == nil || s.config.hidden(abs) })
		paths = paths[:min(len(paths), maxEdited)]
		before := make([]reading, len(paths))
		for i, abs := range paths {
			if i > 0 && before[i-1].err != nil {
				before[i] = before[i-1]
			} else if _, err := s.config.text(abs); err == nil {
				before[i] = s.serverFor(abs).read(ctx, abs, editWait)
			}
		}
		result, err := run(ctx)
		if err != nil {
			return result, err
		}
		for i, abs := range paths {
			if _, err := s.config.text(abs); err != nil {
				continue
			}
			after := before[i]
			if after.err == nil {
				after = s.serverFor(abs).read(ctx, abs, editWait)
			}
			if after.err != nil {
				result.Output += fmt.Sprintf("\n[The change was not checked: %v]", after.err)
				break
			}
			if fresh := added(before[i].diagnostics, after.diagnostics); len(fresh) > 0 {
				result.Output += "\nNew diagnostics:\n" + s.config.listDiagnostics(abs, fresh, 10) + after.caveat
			}
		}
		return result, nil
	}
}

// added compares by message, since an edit moves the lines below it.
func added(before, after []diagnostic) (fresh []diagnostic) {
	old := map[string]int{}
	for _, d := range before {
		old[d.Message]++
	}
	for _, d := range after {
		old[d.Message]--
		if old[d.Message] < 0 {
			fresh = append(fresh, d)
		}
	}
	return fresh
}

func list[T any](items []T, limit int, line func(T) string) string {
	var lines []string
	for _, item := range items[:min(len(items), limit)] {
		lines = append(lines, line(item))
	}
	if len(items) > limit {
		lines = append(lines, fmt.Sprintf("[And %d more.]", len(items)-limit))
	}
	return strings.Join(lines, "\n")
}
