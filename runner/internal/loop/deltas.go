package loop

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// deltas shows a reply's text as it arrives, masked however it is split.
type deltas struct {
	account  *Account
	censor   check.Censor
	masked   *secret.Stream
	censored func(delta string, last bool) string
	shown    strings.Builder
}

func (d *deltas) write(delta string) {
	if d.masked == nil {
		d.masked, d.censored = d.account.Masker.Stream(), d.censor.Deltas()
	}
	d.show(d.censored(d.masked.Write(delta), false))
}

func (d *deltas) show(text string) {
	if text != "" {
		d.shown.WriteString(text)
		d.account.Emit(&streamio.Text{Text: text, Partial: true})
	}
}

// think shows reasoning. No check ever judges it, so it gets only what deltas get.
func (d *deltas) think(thought string) {
	if shown := d.censor.Deltas()(d.account.Masker.Mask(thought), true); shown != "" {
		d.account.Emit(&streamio.Thought{Text: shown})
	}
}

// end closes the deltas so far. Those of a broken reply get their whole text
// here, and what was held back of them is dropped: it may be part of a secret.
func (d *deltas) end(whole bool) {
	if whole && d.masked != nil {
		d.show(d.censored(d.masked.Flush(), true))
	} else if d.shown.Len() > 0 {
		d.account.Emit(&streamio.Text{Text: d.shown.String(), Cut: true})
	}
	d.masked = nil
	d.shown.Reset()
}

func (d *deltas) notice(code, text string) {
	d.end(false)
	d.account.Emit(&streamio.Notice{Code: code, Text: text})
}
