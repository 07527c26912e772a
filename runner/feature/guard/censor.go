package guard

import (
	"context"
	"strings"
)

// Deltas redacts a text as it arrives. If the answer may yet be withheld,
// nothing is shown early.
func (w *watch) Deltas() func(delta string, last bool) string {
	switch {
	case w.blocksAnswers():
		return func(string, bool) string { return "" }
	case !w.secrets.redacts():
		return func(delta string, _ bool) string { return delta }
	}
	return (&redactor{pii: w.secrets.pii}).write
}

// Text returns what may be shown of the agent's text.
func (w *watch) Text(ctx context.Context, text string, answer bool) (string, error) {
	if strings.TrimSpace(text) == "" {
		return text, nil
	}
	shown := w.shown(text)
	if !answer {
		return shown, nil
	}
	findings, err := w.Check(ctx, w.judge, Sample{Stage: Output, Text: text})
	for i := range findings {
		findings[i].Reason = w.shown(findings[i].Reason)
	}
	if err == nil {
		err = w.tell(findings, "the answer was withheld")
	}
	if err != nil && w.blocksAnswers() {
		return "", err
	}
	return shown, err
}

// shown returns a text without what the secrets guardrail redacts.
func (g *Guardrails) shown(text string) string {
	if g.secrets.redacts() {
		_, text = g.secrets.check(text)
	}
	return text
}
