package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (c core) compact(ctx context.Context, focus string) (string, any, error) {
	if err := loop.CloseCalls(c.Log); err != nil {
		return "", nil, err
	}
	return c.summarise(ctx, 0, len(c.Log.Messages()), c.Workspace.Masker.Mask(focus))
}

func (c core) summarise(ctx context.Context, from, to int, focus string) (string, any, error) {
	if from == to {
		return "", nil, errors.New("there is nothing to summarise")
	}
	compactor, err := c.Compactor()
	if err != nil {
		return "", nil, err
	}
	before, _, _ := compactor.Size()
	if err := compactor.Summarise(ctx, from, to, focus); err != nil {
		return "", nil, err
	}
	after, _, _ := compactor.Size()
	return fmt.Sprintf("Summarised %d messages: from about %d tokens to %d.", to-from, before, after), map[string]int64{"tokens_before": before, "tokens_after": after}, nil
}

func (c core) diff(ctx context.Context, _ string) (string, any, error) {
	changes, err := c.Workspace.Changes.Since(ctx, 0)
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

func (c core) undo(ctx context.Context, args string) (string, any, error) {
	rest, force := ext.CutFlag(args, "--force")
	if rest != "" {
		return "", nil, errors.New("undo takes back the latest turn and takes no argument; for an earlier one, use rewind")
	}
	entry, err := c.Workspace.Changes.LastChanged(ctx)
	if err != nil {
		return "", nil, err
	}
	return c.restore(ctx, entry, force, true)
}

// restore puts files back, and tells the agent if it still remembers changing them.
func (c core) restore(ctx context.Context, entry int, force, remembered bool) (string, rewound, error) {
	restored, err := c.Workspace.Changes.Undo(ctx, entry, force)
	if err != nil {
		return "", rewound{}, err
	}
	note := ""
	if remembered {
		note = "The user took back your changes to"
	}
	text, data, err := c.afterRestore(ctx, restored, note)
	return text + " Ignored and blocked files that a command changed are not covered.", data, err
}

func (c core) redo(ctx context.Context, args string) (string, any, error) {
	if args != "" {
		return "", nil, errors.New("redo takes back the latest undo or rewind and takes no argument; repeat it for an earlier one")
	}
	undone, restored, err := c.Workspace.Changes.Redo(ctx)
	if err != nil {
		return "", nil, err
	}
	if undone.Rewind == 0 {
		return c.afterRestore(ctx, restored, "The user brought back the undone changes to")
	}
	_ = c.Features.Publish(ctx, ext.Rewound{})
	text, data, err := c.afterRestore(ctx, restored, "")
	return "The conversation is as it was before the rewind. " + text, data, err
}

// afterRestore updates the patch, and describes what was restored: for the user and,
// after note unless that is empty, for the agent.
func (c core) afterRestore(ctx context.Context, restored checkpoint.Restored, note string) (string, rewound, error) {
	if err := c.Workspace.WritePatch(ctx); err != nil {
		c.Workspace.Notice("patch", err.Error())
	}
	files := cmp.Or(strings.Join(restored.Paths, ", "), "no file")
	if note != "" && len(restored.Paths) > 0 {
		if err := loop.CloseCalls(c.Log); err != nil {
			return "", rewound{}, err
		}
		note = fmt.Sprintf("%s %.2000s. Read them again before you edit them.", note, files)
		if err := c.Log.Append(transcript.Entry{Message: model.Note(note)}); err != nil {
			return "", rewound{}, err
		}
	}
	text := "Restored " + files + "."
	if len(restored.Skipped) > 0 {
		text += " Too large or unreadable, and left as they are: " + strings.Join(restored.Skipped, ", ") + "."
	}
	return text, rewound{Files: append([]string{}, restored.Paths...), Skipped: restored.Skipped}, nil
}

func (c core) rewind(ctx context.Context, args string) (text string, _ any, err error) {
	args, force := ext.CutFlag(args, "--force")
	args, dryRun := ext.CutFlag(args, "--dry-run")
	state := c.Log.State()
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
	turn := state.Turns[n-1]
	if dryRun {
		return c.previewRewind(ctx, turn)
	}
	data := rewound{Files: []string{}}
	what = cmp.Or(strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(what), "-")), "summarise", "summarize"), "both")
	switch what {
	case "summarize-from", "summarize-up-to":
		if turn.Index < 0 {
			return "", nil, fmt.Errorf("prompt %d is part of a summary already", n)
		}
		if err := loop.CloseCalls(c.Log); err != nil {
			return "", nil, err
		}
		if what == "summarize-up-to" {
			return c.summarise(ctx, 0, turn.Index, "")
		}
		return c.summarise(ctx, turn.Index, len(c.Log.Messages()), "")
	case "code", "both":
		// Files go first: if they cannot, the conversation stays too.
		if text, data, err = c.restore(ctx, turn.Entry, force, what == "code"); err != nil || what == "code" {
			return text, data, err
		}
	case "conversation":
	default:
		return "", nil, spelling.Unknown("way to rewind", what, []string{"both", "code", "conversation", "summarize-from", "summarize-up-to"})
	}
	data.Prompt = turn.Prompt.Message.Blocks[0].Text
	return strings.TrimSpace(fmt.Sprintf("The conversation is back to before prompt %d. %s", n, text)), data, c.rewindTo(ctx, turn)
}

// previewRewind says what a turn and the later ones did to files.
func (c core) previewRewind(ctx context.Context, turn transcript.Turn) (string, any, error) {
	changes, err := c.Workspace.Changes.Since(ctx, turn.Entry)
	if err != nil {
		return "", nil, err
	}
	diff, err := changes.Diff(ctx)
	return cmp.Or(diff, "No file has changed since."), rewound{Files: append([]string{}, changes.Paths()...)}, err
}

func (c core) rewindTo(ctx context.Context, turn transcript.Turn) error {
	_ = c.Features.Publish(ctx, ext.Rewound{})
	return c.Log.Rewind(turn.Entry)
}

// turnNumber reads the number of a prompt, or "@" and the entry of its prompt line.
func turnNumber(text string, state *transcript.State) (int, error) {
	if digits, isEntry := strings.CutPrefix(text, "@"); isEntry {
		entry, _ := strconv.Atoi(digits) // No turn has the entry 0.
		if i := slices.IndexFunc(state.Turns, func(turn transcript.Turn) bool { return turn.Entry == entry }); i >= 0 {
			return i + 1, nil
		}
		return 0, fmt.Errorf("no prompt of the conversation has the entry %.40q; rewind alone lists them", digits)
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > len(state.Turns) {
		return 0, fmt.Errorf("%q is not the number of a prompt; the session has %d, and rewind alone lists them", text, len(state.Turns))
	}
	return n, nil
}
