package notes

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A loadedNote is one text that the agent is given.
type loadedNote struct {
	From  string   `json:"from"`
	Bytes int      `json:"bytes"`
	Paths []string `json:"paths,omitempty"`
	// Waiting says that the agent has touched none of Paths yet.
	Waiting bool `json:"waiting,omitempty"`
}

type loadedFiles struct {
	Guidance []loadedNote `json:"guidance"`
	Commands []string     `json:"commands"`
	Problems []string     `json:"problems"`
}

// describeFiles reads the hand-written files again, and says what they give the agent.
func describeFiles(ctx context.Context, features *ext.Set, force bool) (string, any, error) {
	if err := features.Reload(ctx, force); err != nil {
		return "", nil, err
	}
	loaded := loadedFiles{Guidance: []loadedNote{}, Commands: []string{}, Problems: []string{}}
	var text strings.Builder
	for _, note := range features.Notes() {
		loaded.Guidance = append(loaded.Guidance, loadedNote{From: note.From, Bytes: len(note.Text), Paths: note.Paths, Waiting: note.Dormant})
		fmt.Fprintf(&text, "%s (%s)", note.From, spelling.Count(len(note.Text), "byte"))
		if note.Paths != nil {
			text.WriteString(", for " + strings.Join(note.Paths, ", "))
		}
		text.WriteString("\n")
	}
	if text.Len() == 0 {
		text.WriteString("No instructions are loaded; /init writes some.\n")
	}
	for _, prompt := range features.Prompts(ext.Commands) {
		loaded.Commands = append(loaded.Commands, prompt.Name)
	}
	text.WriteString("Commands and skills: " + strings.Join(loaded.Commands, ", ") + "\n")
	for _, kind := range features.Kinds() {
		for _, problem := range kind.Files.Problems() {
			loaded.Problems = append(loaded.Problems, problem.Error())
			fmt.Fprintf(&text, "Left out of the %s: %v\n", kind.Name, problem)
		}
	}
	return text.String(), loaded, nil
}
