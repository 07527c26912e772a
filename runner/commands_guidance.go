package runner

import (
	"context"
	"errors"
	"fmt"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"strings"
)

// A loadedPart is one text that the agent is given.
type loadedPart struct {
	From  string   `json:"from"`
	Bytes int      `json:"bytes"`
	Paths []string `json:"paths,omitempty"`
	// Waiting says that the agent has touched none of Paths yet.
	Waiting bool `json:"waiting,omitempty"`
}

type loadedFiles struct {
	Guidance []loadedPart `json:"guidance"`
	Commands []string     `json:"commands"`
	Problems []string     `json:"problems"`
}

func (s *Session) describeFiles() (string, any, error) {
	loaded := loadedFiles{[]loadedPart{}, []string{}, []string{}}
	var text strings.Builder
	for _, part := range s.guidance() {
		loaded.Guidance = append(loaded.Guidance, loadedPart{part.From, len(part.Text), part.Paths, part.Dormant})
		if fmt.Fprintf(&text, "%s (%s)", part.From, spelling.Count(len(part.Text), "byte")); part.Paths != nil {
			text.WriteString(", for " + strings.Join(part.Paths, ", "))
		}
		text.WriteString("\n")
	}
	if text.Len() == 0 {
		text.WriteString("No instructions are loaded; /init writes some.\n")
	}
	for _, p := range s.place.prompts.Commands() {
		loaded.Commands = append(loaded.Commands, p.Name)
	}
	text.WriteString("Commands and skills: " + strings.Join(loaded.Commands, ", ") + "\n")
	for _, k := range s.place.kinds {
		for _, problem := range k.files.Problems() {
			loaded.Problems = append(loaded.Problems, problem.Error())
			fmt.Fprintf(&text, "Left out of the %s: %v\n", k.name, problem)
		}
	}
	return text.String(), loaded, nil
}

func (s *Session) reloadCommand(context.Context, string) (string, any, error) {
	s.loadNotes()
	if err := s.reload(true); err != nil {
		return "", nil, err
	}
	return s.describeFiles()
}

func (s *Session) memoryCommand(ctx context.Context, args string) (string, any, error) {
	verb, name, _ := strings.Cut(args, " ")
	store, on := s.noteStore()
	switch {
	case verb == "":
		if err := s.reload(false); err != nil {
			return "", nil, err
		}
		return s.describeFiles()
	case verb == "reload":
		return s.reloadCommand(ctx, "")
	case verb != "notes" && verb != "forget":
		return "", nil, errors.New("give nothing, notes, forget NAME or reload")
	case !on:
		return "", nil, errors.New("notes are off in this run")
	case verb == "forget":
		note, err := store.Forget(strings.TrimSpace(name))
		s.loadNotes()
		return "Forgot " + note.Name + ".", note, err
	}
	all, err := store.List()
	text := fmt.Sprintf("Notes: %d.", len(all))
	for _, note := range all {
		text += "\n\n" + note.Name + "\n" + note.Text
	}
	return text, all, err
}

func (s *Session) styleCommand(_ context.Context, name string) (string, any, error) {
	if err := s.reload(false); err != nil {
		return "", nil, err
	}
	if name != "" {
		style, err := s.findStyle(name)
		if err != nil {
			return "", nil, err
		}
		s.config.Style = style.Name
		return setting("style", style.Name)
	}
	styles := s.place.guide.styles.Winners()
	text := fmt.Sprintf("The style is %s.", s.styleName())
	for _, style := range styles {
		text += fmt.Sprintf("\n%-12s %s", style.Name, style.Description)
	}
	return text, map[string]any{"style": s.styleName(), "styles": styles}, nil
}
