package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// glance is how much of the page follows a click or a change of a field.
const glance = 6000

var errNoPage = errors.New(`no page is open; use the action "open" first`)

type arguments struct {
	Action string  `json:"action"`
	URL    string  `json:"url,omitempty"`
	Target string  `json:"target,omitempty"`
	Text   string  `json:"text,omitempty"`
	Offset float64 `json:"offset,omitempty"`
}

type scriptArguments struct {
	Code string `json:"code"`
}

// Tools returns browser and browser_script, and starts nothing. A
// script is a tool apart so that a rule can allow pages without it.
func (b *Browser) Tools(config Config) []tool.Tool {
	b.config = config
	return []tool.Tool{
		tool.New("browser",
			"Use a headless browser's one tab. A page is shown as text, with a [number] before each control. target is that number or a CSS selector. "+
				"type replaces a field's text; a last newline presses Enter. select takes an option's text. screenshot scrolls to target, if given. console shows new messages.",
			`{"type":"object","properties":{"action":{"type":"string","enum":["open","read","click","type","select","screenshot","console"]},"url":{"type":"string"},"target":{"type":"string"},"text":{"type":"string"},"offset":{"type":"integer"}},"required":["action"]}`,
			b.plan),
		tool.New("browser_script", "Run JavaScript in the browser's page, as its console would. Returns the last value as JSON.",
			`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`,
			func(a scriptArguments) (*tool.Action, error) {
				return b.action(permission.Effect{Unknown: true}, a.Code, func(ctx context.Context, t *tab) (result tool.Result, err error) {
					result.Output, err = t.script(ctx, a.Code)
					t.settle(ctx)
					return result, err
				}), nil
			}),
	}
}

func (b *Browser) plan(a arguments) (*tool.Action, error) {
	switch a.Action {
	case "open":
		address, err := web.ParseURL(a.URL)
		if err != nil {
			return nil, err
		}
		return b.action(permission.Effect{Host: address.Hostname(), InOrder: true}, "open "+address.String(), func(ctx context.Context, t *tab) (tool.Result, error) {
			if err := t.open(ctx, address.String()); err != nil {
				return tool.Result{}, err
			}
			return t.show(ctx, 0)
		}), nil
	case "read":
		return b.action(permission.Effect{}, a.Action, func(ctx context.Context, t *tab) (tool.Result, error) { return t.show(ctx, a.Offset) }), nil
	case "console":
		return b.action(permission.Effect{}, a.Action, func(ctx context.Context, t *tab) (tool.Result, error) {
			t.settle(ctx)
			return tool.Result{Output: t.takeConsole()}, nil
		}), nil
	case "screenshot":
		return b.action(permission.Effect{}, a.Action, func(ctx context.Context, t *tab) (tool.Result, error) { return b.screenshot(ctx, t, a.Target) }), nil
	}
	return b.planInput(a)
}

// planInput describes a click or a change of a field, which acts on the page's host.
func (b *Browser) planInput(a arguments) (*tool.Action, error) {
	if a.Target = strings.TrimSpace(a.Target); a.Target == "" {
		return nil, fmt.Errorf("%s needs a target: a number from the page, or a CSS selector", a.Action)
	}
	var host string
	if t := b.tab.Load(); t != nil {
		host = t.pageHost()
	}
	if host == "" {
		return nil, errNoPage
	}
	detail := fmt.Sprintf("%s %s on %s", a.Action, a.Target, host)
	return b.action(permission.Effect{Host: host, Submits: true}, detail, func(ctx context.Context, t *tab) (_ tool.Result, err error) {
		switch {
		case t.pageHost() != host:
			err = errors.New("the page has changed meanwhile; read it again")
		case a.Action == "click":
			err = t.click(ctx, a.Target)
		case a.Action == "type":
			err = t.enter(ctx, a.Target, a.Text)
		default:
			_, err = inPage[bool](ctx, t, "choose", a.Target, a.Text)
		}
		if err != nil {
			return tool.Result{}, err
		}
		t.settle(ctx)
		text, err := t.read(ctx)
		if len(text) > glance {
			text = model.Excerpt(text, glance) + "\n[Read the page for all of it.]"
		}
		return tool.Result{Output: text}, err
	}), nil
}

func (b *Browser) action(effect permission.Effect, detail string, work func(context.Context, *tab) (tool.Result, error)) *tool.Action {
	return &tool.Action{Effect: effect, Detail: detail, Run: func(ctx context.Context) (result tool.Result, _ error) {
		notes, err := b.use(ctx, effect.Host, func(ctx context.Context, t *tab) (err error) {
			result, err = work(ctx, t)
			return err
		})
		result.Output = strings.TrimSpace(result.Output + "\n" + notes)
		return result, err
	}}
}

func (t *tab) show(ctx context.Context, offset float64) (result tool.Result, err error) {
	t.settle(ctx)
	if result.Output, err = t.read(ctx); err == nil {
		result.Output, err = tool.Page(result.Output, offset)
	}
	return result, err
}

func (b *Browser) screenshot(ctx context.Context, t *tab, target string) (tool.Result, error) {
	picture, err := t.screenshot(ctx, target)
	if err != nil {
		return tool.Result{}, err
	}
	image, err := file.ReadImage(bytes.NewReader(picture))
	if err != nil {
		return tool.Result{}, err
	}
	result := tool.Result{Output: "[A screenshot]", Images: []model.Image{image}}
	if b.config.Screenshots != "" {
		path, err := b.keep(picture)
		result.Output = fmt.Sprintf("[A screenshot, kept as %s]", path)
		if err != nil {
			result.Output = fmt.Sprintf("[A screenshot, which could not be kept: %v]", err)
		}
	}
	return result, nil
}
