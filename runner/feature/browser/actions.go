package browser

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/goccy/go-json"
)

//go:embed page.js
var pageScript string

// inPage calls a function of page.js.
func inPage[T any](ctx context.Context, t *tab, function string, args ...string) (value T, err error) {
	world, err := chromedp.Call(ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: "blitz"})
	if err != nil {
		return value, err
	}
	list, _ := json.Marshal(append([]string{}, args...)) // strings always encode
	got, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{
		Expression: fmt.Sprintf("%sblitz.%s(...%s)", pageScript, function, list), ContextID: world.ExecutionContextID, ReturnByValue: new(true),
	})
	if err = cmp.Or(err, thrown(got.ExceptionDetails)); err == nil {
		err = json.Unmarshal(got.Result.Value, &value)
	}
	return value, err
}

func (t *tab) open(ctx context.Context, address string) error {
	went, err := chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: address})
	switch {
	case err != nil:
		return err
	case went.IsDownload:
		return errors.New("that is a file to download, which the browser does not do")
	case went.ErrorText != "":
		return fmt.Errorf("the page did not load: %s", went.ErrorText)
	}
	return nil
}

func (t *tab) click(ctx context.Context, target string) error {
	at, err := inPage[[2]float64](ctx, t, "aim", target)
	if err != nil {
		return err
	}
	return chromedp.Do(ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1]), chromedp.MouseClickXY(at[0], at[1]))
}

// enter replaces what a field holds. A last newline presses Enter.
func (t *tab) enter(ctx context.Context, target, text string) error {
	text, submit := strings.CutSuffix(text, "\n")
	typed, err := inPage[bool](ctx, t, "focus", target, text)
	switch {
	case err != nil || !typed:
	case text != "":
		_, err = chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text})
	case !submit:
		err = chromedp.Do(ctx, chromedp.KeyEvent(kb.Delete))
	}
	if err == nil && submit {
		err = chromedp.Do(ctx, chromedp.KeyEvent(kb.Enter))
	}
	return err
}

// read returns the page's text, with a number before each thing that can be used.
func (t *tab) read(ctx context.Context) (string, error) {
	text, err := inPage[string](ctx, t, "read")
	if err != nil && ctx.Err() == nil { // The page may have been replaced while it was read.
		t.settle(ctx)
		text, err = inPage[string](ctx, t, "read")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status >= 400 {
		text = fmt.Sprintf("HTTP %d\n%s", t.status, text)
	}
	return t.mask(text), err
}

func (t *tab) screenshot(ctx context.Context, target string) ([]byte, error) {
	if target != "" {
		if _, err := inPage[bool](ctx, t, "find", target); err != nil {
			return nil, err
		}
	}
	shot, err := chromedp.Call(ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	return shot.Data, err
}

// script runs code as the console would, and returns its last value as JSON.
func (t *tab) script(ctx context.Context, code string) (string, error) {
	// The console's mode allows await and a second let, but leaves a last promise pending.
	got, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{Expression: code, ReplMode: new(true), AwaitPromise: new(true)})
	if err == nil && got.ExceptionDetails == nil && got.Result.ObjectID != "" && got.Result.Subtype != "node" {
		var settled runtime.CallFunctionOnResult
		settled, err = chromedp.Call(ctx, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
			FunctionDeclaration: "function () { return this }", ObjectID: got.Result.ObjectID, AwaitPromise: new(true), ReturnByValue: new(true),
		})
		got.Result = settled.Result
		got.ExceptionDetails = settled.ExceptionDetails
	}
	if err = cmp.Or(err, thrown(got.ExceptionDetails)); err != nil {
		return "", err
	}
	return t.mask(cmp.Or(string(got.Result.Value), got.Result.Description, "undefined")), nil
}

func thrown(details *runtime.ExceptionDetails) error {
	if details == nil {
		return nil
	}
	var text string
	if exception := details.Exception; exception != nil && json.Unmarshal(exception.Value, &text) != nil {
		text = exception.Description
	}
	return errors.New(cmp.Or(text, details.Text))
}
