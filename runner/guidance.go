package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/feature/notes"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A guide is what the agent is told beside a place's instruction files.
type guide struct {
	styles *markdown.Collection[instructions.Style]
	// notes are as they were at the start or at the last reload: the agent knows
	// what it has saved since.
	notes, skills string
	notesErr      error
	briefing      instructions.Briefing
}

func (s *Session) guidanceKinds() []kind {
	p := s.place
	p.instructions, p.guide.styles = instructions.New(p.dir, p.settings.Memory.Files, p.settings.Memory.MaxBytes, p.policy.Hidden), instructions.NewStyles()
	s.loadNotes()
	return []kind{{name: "instructions", files: p.instructions}, {name: "styles", files: p.guide.styles}}
}

// NoteStore returns the notes of a workspace. A worktree shares its checkout's.
func NoteStore(home, workspace string) notes.Store {
	return notes.Open(home, pathpolicy.Resolve(workspace))
}

// noteStore reports false if notes are off.
func (s *Session) noteStore() (notes.Store, bool) {
	return NoteStore(s.home, cmp.Or(s.config.ProjectDir, s.place.dir)), s.place.settings.Memory.Auto && !s.config.NoNotes
}

func (s *Session) loadNotes() {
	if store, on := s.noteStore(); on {
		s.place.guide.notes, s.place.guide.notesErr = store.Digest()
	}
}

func (s *Session) guidanceTools() []tool.Tool {
	tools := s.skillTools()
	if store, on := s.noteStore(); on {
		tools = append(tools, store.Tool(s.masker.Mask))
	}
	return tools
}

func (s *Session) guidanceScreens() []gate.Screen {
	screens := []gate.Screen{touches{s.place.instructions}}
	if slices.Contains(s.place.tools.Names, prompts.ScriptTool) {
		screens = append(screens, trustedScripts{})
	}
	return screens
}

// touches wakes the rules about the files that calls have read or changed.
type touches struct{ set *instructions.Set }

func (t touches) Look(_ context.Context, stage gate.Stage, call gate.Call) (gate.Ruling, error) {
	if stage == gate.After {
		for _, abs := range slices.Concat(call.Effect.Reads, call.Effect.Writes, call.Effect.Deletes) {
			t.set.Touch(abs)
		}
	}
	return gate.Ruling{}, nil
}

func (s *Session) styleName() string {
	return cmp.Or(s.config.Style, s.place.settings.UI.Style, "default")
}

func (s *Session) findStyle(name string) (instructions.Style, error) {
	style, found, err := s.place.guide.styles.Find(name)
	if found {
		return style, err
	}
	var names []string
	for _, style := range s.place.guide.styles.Winners() {
		names = append(names, style.Name)
	}
	return style, spelling.Unknown("style", name, names)
}

// guidance is all that the agent should have been told, beside Blitz's own prompt.
func (s *Session) guidance() []instructions.Part {
	g := &s.place.guide
	style, _ := s.findStyle(s.styleName()) // One that has since been deleted says nothing.
	parts := slices.Concat(
		[]instructions.Part{{From: "notes", Text: g.notes}, {From: "skills", Text: g.skills}},
		s.place.instructions.Parts(), []instructions.Part{{From: "style", Text: style.Text}},
	)
	return slices.DeleteFunc(parts, func(part instructions.Part) bool { return part.Text == "" })
}

// lateGuidance is the worker's [loop.Turn.Guidance].
func (w *worker) lateGuidance(briefing *instructions.Briefing) func() *model.Message {
	return func() *model.Message {
		w.s.place.instructions.Reenter(briefing.CatchUp(w.Agent.Request.System, w.Agent.Log.Messages()))
		return briefing.Update(w.s.guidance(), w.s.masker.Mask)
	}
}

func (s *Session) announceGuidance() {
	if err := s.place.guide.notesErr; err != nil {
		s.notice("file_ignored", err.Error())
	}
	personal, local := s.place.instructions.Personal(), filepath.Join(s.place.dir, config.LocalFile)
	if _, err := os.Lstat(local); err == nil {
		personal = append(slices.Clip(personal), local)
	}
	if len(personal) == 0 {
		return
	}
	tracked, _ := git.Tracked(s.ctx, s.config.Env, personal) // Without git, nothing is tracked.
	for _, abs := range personal {
		if tracked[abs] {
			s.notice("personal_file", fmt.Sprintf("%s is meant to be personal, but git tracks it; run git rm --cached on it, and add it to .gitignore", strings.TrimPrefix(abs, s.place.dir+"/")))
		}
	}
}
