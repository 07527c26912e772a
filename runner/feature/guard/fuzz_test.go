package guard

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// An untrusted project's file can only tighten, and reads the same as Windows saves it.
func FuzzGuardrail(f *testing.F) {
	f.Add("---\nbuiltin: limits\nmax_cost_usd: 9\nmax_turns: 2\nallowed_domains: ['*.a.test']\ncommands:\n  - rm *\n---\n")
	f.Add("---\nbuiltin: secrets\naction: Warn\nenabled: false\npii: true\n---\n")
	f.Add("---\nbuiltin: prompt-injection\njudge: yes\n---\n")
	f.Add("---\nstage: action\ntools: shell, write\n---\nNo deploys.")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) *Guardrails {
			files := newFiles(nil)
			files.Refresh([]*markdown.Source{
				{Origin: markdown.User, FS: fstest.MapFS{"guardrails/limits.md": {Data: []byte("---\nmax_cost_usd: 5\nmax_turns: 5\n---\n")}}},
				{Origin: markdown.Project, FS: fstest.MapFS{".agents/guardrails/a.md": {Data: []byte(text)}}},
			}, false)
			return combine(nil, files.All())
		}
		g := read(text)
		base := read("")
		if g.secrets.off || g.secrets.action.isMilderThan(Redact) || g.injection != base.injection && g.injection != (injectionRail{action: Block}) ||
			g.limits.off || !(g.limits.cost > 0 && g.limits.cost <= 5) || g.limits.steps < 1 || g.limits.steps > 5 || len(g.limits.commands) < len(base.limits.commands) {
			t.Errorf("it loosens: %+v", g)
		}
		if strings.ContainsAny(text, "\r\ufeff\ufffd") {
			return
		}
		saved := read("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
		if !reflect.DeepEqual([]any{g.limits, g.secrets, g.injection, len(g.own)}, []any{saved.limits, saved.secrets, saved.injection, len(saved.own)}) {
			t.Errorf("with CRLF it is %+v, not %+v", saved, g)
		}
	})
}

// A rule is in force with a known stage and action, or else its problem is told.
func FuzzCheckedRule(f *testing.F) {
	f.Add("---\nwhen: After_Agent\naction: revise\norder: -1\nagents: a, b\n---\nTests pass.")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := markdown.Parse("a.md", text)
		if err != nil {
			return
		}
		rules, problems := parseRules([]*markdown.File{file})
		if len(rules)+len(problems) != 1 || len(problems) == 1 && !strings.HasPrefix(problems[0].Error(), "a.md:") {
			t.Fatalf("got %v and %v", rules, problems)
		}
		for _, r := range rules {
			if f := r.front; f.When != BeforeAgent && f.When != AfterAgent || f.Action != Block && f.Action != Warn && f.Action != Revise || r.Body == "" {
				t.Errorf("%+v is in force", f)
			}
		}
	})
}
