package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) compactCommand(ctx context.Context, focus string) (string, any, error) {
	if err := loop.CloseCalls(s.log); err != nil {
		return "", nil, err
	}
	return s.summarise(ctx, 0, len(s.log.Messages()), s.masker.Mask(focus))
}

func (s *Session) summarise(ctx context.Context, from, to int, focus string) (string, any, error) {
	if from == to {
		return "", nil, errors.New("there is nothing to summarise")
	}
	if err := s.enterEpoch(); err != nil {
		return "", nil, err
	}
	compactor := s.agent.Compactor(s.account(s.newPromptBudget(streamio.Limits{})))
	before, _, _ := compactor.Size()
	if err := compactor.Summarise(ctx, from, to, focus); err != nil {
		return "", nil, err
	}
	after, _, _ := compactor.Size()
	return fmt.Sprintf("Summarised %d messages: from about %d tokens to %d.", to-from, before, after), map[string]int64{"tokens_before": before, "tokens_after": after}, nil
}

func (s *Session) diffCommand(ctx context.Context, _ string) (string, any, error) {
	changes, err := s.place.changes.Since(ctx, 0)
	if err != nil {
		return "", nil, err
	}
	diff, err := changes.Diff(ctx)
	return cmp.Or(diff, "The session has changed no file."), map[string][]string{"files": append([]string{}, changes.Paths()...)}, err
}

// rewound is the data of undo, rewind and redo.
type rewound struct {
	Files   []string `json:"files"`
	Skipped []string `json:"skipped,omitempty"`
	// Prompt is the one that was taken back, for the user to edit and send again.
	Prompt string `json:"prompt,omitempty"`
}

func (s *Session) undoCommand(ctx context.Context, args string) (string, any, error) {
	rest, force := cutFlag(args, "--force")
	if rest != "" {
		return "", nil, errors.New("undo takes back the latest turn and takes no argument; for an earlier one, use rewind")
	}
	entry, err := s.place.changes.LastChanged(ctx)
	if err != nil {
		return "", nil, err
	}
	return s.restore(ctx, entry, force, true)
}

// restore puts files back, and tells the agent if it still remembers changing them.
func (s *Session) restore(ctx context.Context, entry int, force, remembered bool) (string, rewound, error) {
	restored, err := s.place.changes.Undo(ctx, entry, force)
	if err != nil {
		return "", rewound{}, err
	}
	note := ""
	if remembered {
		note = "The user took back your changes to"
	}
	text, data, err := s.afterRestore(ctx, restored, note)
	return text + " Ignored and blocked files that a command changed are not covered.", data, err
}

func (s *Session) redoCommand(ctx context.Context, args string) (string, any, error) {
	if args != "" {
		return "", nil, errors.New("redo takes back the latest undo or rewind and takes no argument; repeat it for an earlier one")
	}
	undone, restored, err := s.place.changes.Redo(ctx)
	if err != nil {
		return "", nil, err
	}
	if undone.Rewind == 0 {
		return s.afterRestore(ctx, restored, "The user brought back the undone changes to")
	}
	s.toldPlan = false
	text, data, err := s.afterRestore(ctx, restored, "")
	return "The conversation is as it was before the rewind. " + text, data, err
}

// afterRestore updates the patch, and describes what was restored: for the user and,
// after note unless that is empty, for the agent.
func (s *Session) afterRestore(ctx context.Context, restored checkpoint.Restored, note string) (string, rewound, error) {
	if err := s.writePatch(ctx); err != nil {
		s.notice("patch", err.Error())
	}
	files := cmp.Or(strings.Join(restored.Paths, ", "), "no file")
	if note != "" && len(restored.Paths) > 0 {
		if err := loop.CloseCalls(s.log); err != nil {
			return "", rewound{}, err
		}
		note = fmt.Sprintf("%s %.2000s. Read them again before you edit them.", note, files)
		if err := s.log.Append(transcript.Entry{Message: model.Note(note)}); err != nil {
			return "", rewound{}, err
		}
	}
	text := "Restored " + files + "."
	if len(restored.Skipped) > 0 {
		text += " Too large or unreadable, and left as they are: " + strings.Join(restored.Skipped, ", ") + "."
	}
	return text, rewound{Files: append([]string{}, restored.Paths...), Skipped: restored.Skipped}, nil
}

func (s *Session) rewindCommand(ctx context.Context, args string) (text string, _ any, err error) {
	args, force := cutFlag(args, "--force")
	state := s.log.State()
	if args == "" {
		prompts := state.Details().Prompts
		for _, prompt := range prompts {
			text += fmt.Sprintf("%d. %s\n", prompt.Number, prompt.Title)
		}
		return cmp.Or(text, "There is no prompt yet."), prompts, nil
	}
	number, what, _ := strings.Cut(args, " ")
	n, err := turnNumber(number, state)
	if err != nil {
		return "", nil, err
	}
	turn, data := state.Turns[n-1], rewound{Files: []string{}}
	what = cmp.Or(strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(what), "-")), "summarise", "summarize"), "both")
	switch what {
	case "summarize-from", "summarize-up-to":
		if turn.Index < 0 {
			return "", nil, fmt.Errorf("prompt %d is part of a summary already", n)
		}
		if err := loop.CloseCalls(s.log); err != nil {
			return "", nil, err
		}
		if what == "summarize-up-to" {
			return s.summarise(ctx, 0, turn.Index, "")
		}
		return s.summarise(ctx, turn.Index, len(s.log.Messages()), "")
	case "code", "both":
		// Files go first: if they cannot, the conversation stays too.
		if text, data, err = s.restore(ctx, turn.Entry, force, what == "code"); err != nil || what == "code" {
			return text, data, err
		}
	case "conversation":
	default:
		return "", nil, spelling.Unknown("way to rewind", what, []string{"both", "code", "conversation", "summarize-from", "summarize-up-to"})
	}
	data.Prompt = turn.Prompt.Message.Blocks[0].Text
	return strings.TrimSpace(fmt.Sprintf("The conversation is back to before prompt %d. %s", n, text)), data, s.rewind(turn)
}

func (s *Session) rewind(turn transcript.Turn) error {
	s.toldPlan = false
	return s.log.Rewind(turn.Entry)
}

func turnNumber(text string, state *transcript.State) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > len(state.Turns) {
		return 0, fmt.Errorf("%q is not the number of a prompt; the session has %d, and rewind alone lists them", text, len(state.Turns))
	}
	return n, nil
}

func (s *Session) forkCommand(_ context.Context, args string) (string, any, error) {
	state := s.log.State()
	keep, err := len(state.Turns), error(nil)
	if args != "" {
		keep, err = turnNumber(args, state)
	}
	if err == nil {
		err = transcript.NewStore(s.home).Fork(s.log)
	}
	if err == nil && keep < len(state.Turns) {
		err = s.rewind(state.Turns[keep])
	}
	return fmt.Sprintf("This is now session %s, a copy of %s.", s.ID(), state.Identity.ID), map[string]string{"session_id": s.ID(), "forked_from": state.Identity.ID}, err
}

func (s *Session) exportCommand(_ context.Context, name string) (string, any, error) {
	history, err := s.log.History()
	if err != nil {
		return "", nil, err
	}
	exported := history.Export(transcript.IsPortableName(name), s.masker.Mask)
	if name == "" {
		return exported, nil, nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.place.dir, name)
	}
	return "Exported to " + name + ".", map[string]string{"path": name}, s.writeOutput(name, []byte(exported))
}
