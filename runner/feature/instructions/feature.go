package instructions

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// Guidance is a run's instruction files, rules and style.
type Guidance struct {
	// style is the user's choice, which outlasts a move.
	style string
	// latest is the set of the workspace that was opened last.
	latest *Set
}

// NewGuidance takes the name of a style, or "" for that of the settings.
func NewGuidance(style string) *Guidance { return &Guidance{style: style} }

// Latest returns the files of the workspace that was opened last, for a later feature's Open.
func (g *Guidance) Latest() *Set { return g.latest }

// Feature gives every agent the guidance.
func (g *Guidance) Feature() ext.Feature {
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		g.latest = New(w.Dir, w.Settings.Memory.Files, w.Settings.Memory.MaxBytes, w.Policy.Hidden)
		if w.Options.NoClaudeLocal {
			g.latest.names = slices.DeleteFunc(g.latest.names, func(name string) bool { return name == "CLAUDE.local.md" })
		}
		o := &opened{Guidance: g, workspace: w, session: s, set: g.latest, styles: NewStyles()}
		return ext.Parts{
			Files:    []ext.Kind{{Name: "instructions", Files: o.set}, {Name: "styles", Files: o.styles, Named: o.styles.Files, Winner: lastWins}},
			Notes:    o.notes,
			Checks:   func(ext.Agent) []check.Check { return []check.Check{{At: check.Result, Decide: o.touch, Early: true}} },
			Observe:  o.observe,
			Commands: []ext.Command{{Name: "style", Usage: "[STYLE]", Help: "List the styles of answer, or switch to one.", Run: o.styleCommand}},
		}, nil
	}}
}

// lastWins is the Winner of a kind that has one collection.
func lastWins(string) *markdown.File { return nil }

// opened is the guidance in one workspace.
type opened struct {
	*Guidance
	workspace *workspace.Workspace
	session   *ext.Session
	set       *Set
	styles    *markdown.Collection[Style]
}

func (o *opened) notes() []ext.Note {
	style, _ := o.findStyle(o.styleName()) // One that has since been deleted says nothing.
	return append(slices.Clip(o.set.Notes()), ext.Note{From: "style", Text: style.Text})
}

// touch wakes the rules about the files that a call has read or changed.
func (o *opened) touch(_ context.Context, subject check.Subject) (check.Verdict, error) {
	effect := subject.Call.Effect
	for _, abs := range slices.Concat(effect.Reads, effect.Writes, effect.Deletes) {
		o.set.Touch(abs)
	}
	return check.Verdict{}, nil
}

func (o *opened) observe(ctx context.Context, event ext.Event) (err error) {
	switch event := event.(type) {
	case ext.Opened:
		_, err = o.findStyle(o.styleName())
	case ext.Started:
		o.announcePersonal(ctx)
	case ext.Recalled:
		o.set.Reenter(event.Folders)
	}
	return err
}

// announcePersonal warns of the personal files that git tracks.
func (o *opened) announcePersonal(ctx context.Context) {
	w := o.workspace
	personal := o.set.Personal()
	local := filepath.Join(w.Dir, config.LocalFile)
	if _, err := os.Lstat(local); err == nil {
		personal = append(slices.Clip(personal), local)
	}
	if len(personal) == 0 {
		return
	}
	tracked, _ := git.Tracked(ctx, w.Options.Env, personal) // Without git, nothing is tracked.
	for _, abs := range personal {
		if tracked[abs] {
			name := strings.TrimPrefix(abs, w.Dir+"/")
			w.Notice("personal_file", name+" is meant to be personal, but git tracks it; run git rm --cached on it, and add it to .gitignore")
		}
	}
}

func (o *opened) styleName() string { return cmp.Or(o.style, o.workspace.Settings.UI.Style, "default") }

func (o *opened) findStyle(name string) (Style, error) {
	style, found, err := o.styles.Find(name)
	if found {
		return style, err
	}
	var names []string
	for _, style := range o.styles.Winners() {
		names = append(names, style.Name)
	}
	return style, spelling.Unknown("style", name, names)
}

func (o *opened) styleCommand(ctx context.Context, name string) (string, any, error) {
	if err := o.session.Features().Reload(ctx, false); err != nil {
		return "", nil, err
	}
	if name != "" {
		style, err := o.findStyle(name)
		if err != nil {
			return "", nil, err
		}
		o.style = style.Name
		return ext.ShowValue("style", style.Name)
	}
	styles := o.styles.Winners()
	text := fmt.Sprintf("The style is %s.", o.styleName())
	for _, style := range styles {
		text += fmt.Sprintf("\n%-12s %s", style.Name, style.Description)
	}
	return text, map[string]any{"style": o.styleName(), "styles": styles}, nil
}
