package notes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Feature adds the notes, the remember tool, and the commands that show what the
// agent has been given. With off, the agent neither reads nor saves notes.
func Feature(off bool) ext.Feature {
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		m := &memory{
			workspace: w,
			session:   s,
			store:     Open(w.Home, pathpolicy.Resolve(w.ProjectDir())),
			on:        w.Settings.Memory.Auto && !off,
		}
		m.load()
		return ext.Parts{
			Tools:   m.tools,
			Notes:   func() []ext.Note { return []ext.Note{{From: "notes", Text: m.digest}} },
			Observe: m.observe,
			Commands: []ext.Command{
				{Name: "memory", Usage: "[notes|forget NAME]", Help: "List the instructions that are loaded, or list or delete notes.", Run: m.memoryCommand},
				{Name: "reload", Help: "Read instructions, notes, commands and skills again.", Run: m.reloadCommand},
			},
		}, nil
	}
	return ext.Feature{Tools: []string{"remember"}, Open: open}
}

type memory struct {
	workspace *workspace.Workspace
	session   *ext.Session
	store     Store
	on        bool
	// digest is of the notes as they were at the start or at the last reload: the
	// agent knows what it has saved since.
	digest string
	err    error
}

func (m *memory) load() {
	if m.on {
		m.digest, m.err = m.store.Digest()
	}
}

func (m *memory) tools(agent ext.Agent) []tool.Tool {
	if !m.on || agent.Depth() > 0 {
		return nil
	}
	return []tool.Tool{m.store.Tool(m.workspace.Masker.Mask)}
}

func (m *memory) observe(_ context.Context, event ext.Event) error {
	if _, started := event.(ext.Started); started && m.err != nil {
		m.workspace.Notice("file_ignored", m.err.Error())
	}
	return nil
}

func (m *memory) reloadCommand(ctx context.Context, _ string) (string, any, error) {
	m.load()
	return describeFiles(ctx, m.session.Features(), true)
}

func (m *memory) memoryCommand(ctx context.Context, args string) (string, any, error) {
	verb, name, _ := strings.Cut(args, " ")
	switch {
	case verb == "":
		return describeFiles(ctx, m.session.Features(), false)
	case verb == "reload":
		return m.reloadCommand(ctx, "")
	case verb != "notes" && verb != "forget":
		return "", nil, errors.New("give nothing, notes, forget NAME or reload")
	case !m.on:
		return "", nil, errors.New("notes are off in this run")
	case verb == "forget":
		note, err := m.store.Forget(strings.TrimSpace(name))
		m.load()
		return "Forgot " + note.Name + ".", note, err
	}
	all, err := m.store.List()
	text := fmt.Sprintf("Notes: %d.", len(all))
	for _, note := range all {
		text += "\n\n" + note.Name + "\n" + note.Text
	}
	return text, all, err
}
