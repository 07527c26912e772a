package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// compose turns a prompt into the message that the model sees.
func (t *turn) compose(prompt *streamio.User) (*model.Message, error) {
	if ext.IsWakeUp(prompt) {
		return model.Note("There is news of a background command."), nil
	}
	message := &model.Message{Role: model.User}
	if strings.TrimSpace(prompt.Text) != "" {
		text, err := t.fit(t.workspace.Masker.Mask(strings.ToValidUTF8(prompt.Text, "\ufffd")))
		if err != nil {
			return nil, err
		}
		message.Blocks = append(message.Blocks, model.Block{Text: text})
	}
	files := file.Options{Workspace: t.workspace.Files, Mask: t.workspace.Masker.Mask, PDFs: wire.TakesPDFs(t.ModelName)}
	images, err := files.LoadAttachments(prompt.Images)
	for _, image := range images {
		message.Blocks = append(message.Blocks, model.Block{Image: &image})
	}
	return message, err
}

// fit saves a text that would take over half of the window to a file that the
// agent can search, and returns its head and tail.
func (t *turn) fit(text string) (string, error) {
	const (
		assumedWindow = 128_000
		shownBytes    = 16_000
	)
	meter := t.Agent.Meter
	_, window := meter.Size(nil, &model.Request{})
	window = cmp.Or(window, assumedWindow)
	// A start that is too large by any count stands for the whole.
	start := text[:min(int64(len(text)), 4*window)]
	if tokens, _ := meter.Size(nil, &model.Request{Messages: []*model.Message{model.UserText(start)}}); tokens <= window/2 {
		return text, nil
	}
	path := filepath.Join(t.workspace.Temp, "input-"+rand.Text()[:6]+".txt")
	err := os.MkdirAll(t.workspace.Temp, 0o700)
	if err == nil {
		err = saveText(path, text)
	}
	if err != nil {
		return "", fmt.Errorf("the input is too large for the model and cannot be saved: %w", err)
	}
	t.Notice("large_input", fmt.Sprintf("the input has %d bytes, too many for the model; it gets the start and the end, and can search the rest", len(text)))
	note := fmt.Sprintf("This input was too large to show. All %d lines are in %s; use grep and read_file on it.", strings.Count(text, "\n")+1, path)
	return model.Excerpt(text, int(min(window/2, shownBytes))) + "\n\n" + model.Note(note).Text(), nil
}

// saveText does not make the copy that [os.WriteFile] would need.
func saveText(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// addNote ends a prompt's message with words of Blitz's own.
func addNote(message *model.Message, text string) {
	message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + model.Note(text).Text()})
}

// incoming returns the features' news, Blitz's notes, and the prompts that steer this turn.
func (t *turn) incoming(ctx context.Context) []*model.Message {
	messages := t.news(ctx)
	notes, news := t.session.Seam.Inbox.Notes()
	if len(notes) > 0 {
		messages = append(messages, model.Note(t.workspace.Masker.Mask(strings.Join(notes, "\n"))))
	}
	for _, one := range news {
		messages = append(messages, model.Report(one.Note, t.Gate.ScreenOutput(ctx, one.Command, one.Output)))
	}
	t.takeSteering(ctx)
	messages = append(messages, t.steering...)
	t.steering = nil
	return messages
}

// awaitNews holds a turn whose agent has answered while news is still to come.
func (t *turn) awaitNews(ctx context.Context) (more bool, err error) {
	queue := t.session.Seam.Inbox
	arrived := func() bool { return t.takeSteering(ctx) || queue.HasNews() }
	return t.session.Features.Await(ctx, t.agent, ext.Wait{Arrived: arrived, Wake: queue.Changed()})
}

// steers reports whether a prompt may join this turn, which would not keep to a
// schema or to other limits that came with it.
func (t *turn) steers(prompt *streamio.User) bool {
	sameLimits := prompt.Limits == streamio.Limits{} || (t.prompt != nil && prompt.Limits == t.prompt.Limits)
	return prompt.Steer && !prompt.NoReply && prompt.JSONSchema == nil && sameLimits
}

// takeSteering admits the prompts that steer this turn, and reports whether the
// agent has yet to hear of any.
func (t *turn) takeSteering(ctx context.Context) bool {
	queue := t.session.Seam.Inbox
	for _, prompt := range inbox.Take(queue, t.steers) {
		message, err := t.compose(prompt)
		command, _, unknown := t.session.Features.Invocation(prompt)
		// As a turn of its own, it gets a result that says why, or its command's overrides.
		if err != nil || command != nil || unknown != nil || t.screenPrompt(ctx, prompt.Text, message) != nil {
			alone := *prompt
			alone.Steer = false
			queue.Put(&alone)
			continue
		}
		t.steering = append(t.steering, message)
		t.unannounced = append(t.unannounced, steer{prompt, message})
		t.seam.Steering = append(t.seam.Steering, message.Text())
		t.seam.Result.Steered = append(t.seam.Result.Steered, prompt.ID)
	}
	return len(t.steering) > 0
}

// A steer is a prompt that steers the turn, with the message that it became.
type steer struct {
	prompt  *streamio.User
	message *model.Message
}

// heard announces a message that has just been stored, if it is a steering prompt's.
func (t *turn) heard(message *model.Message) {
	if len(t.unannounced) > 0 && t.unannounced[0].message == message {
		t.announcePrompt(t.unannounced[0].prompt, message, true)
		t.unannounced = t.unannounced[1:]
	}
}

func (t *turn) announcePrompt(prompt *streamio.User, message *model.Message, joined bool) {
	if !t.session.Options.Details || ext.IsWakeUp(prompt) {
		return
	}
	line := &streamio.Prompt{ID: prompt.ID, Text: message.Blocks[0].Text, Joined: joined}
	line.Entry = t.log.State().LastTurn().Entry
	if joined {
		line.Entry = t.log.Len()
	}
	t.session.emit(line)
}
