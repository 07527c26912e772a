package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/streamio"
)

// isWakeUp reports whether a prompt stands for a turn that a note started.
func isWakeUp(prompt *streamio.User) bool {
	return prompt != nil && prompt.Text == "" && len(prompt.Images) == 0
}

// compose turns a prompt into the message that the model sees.
func (s *Session) compose(prompt *streamio.User) (*model.Message, error) {
	if isWakeUp(prompt) {
		return model.Note("There is news of a background command."), nil
	}
	message := &model.Message{Role: model.User}
	if strings.TrimSpace(prompt.Text) != "" {
		text, err := s.fit(s.masker.Mask(strings.ToValidUTF8(prompt.Text, "\ufffd")))
		if err != nil {
			return nil, err
		}
		message.Blocks = append(message.Blocks, model.Block{Text: text})
	}
	images, err := s.loadImages(prompt.Images)
	if err != nil {
		return nil, err
	}
	for _, image := range images {
		message.Blocks = append(message.Blocks, model.Block{Image: &image})
	}
	return message, nil
}

// fit saves a text that would take over half of the window to a file that the
// agent can search, and returns its head and tail.
func (s *Session) fit(text string) (string, error) {
	const assumedWindow, shown = 128_000, 16_000
	_, window := s.models.meter.Size(nil, &model.Request{})
	window = cmp.Or(window, assumedWindow)
	// A start that is too large by any count stands for the whole.
	start := text[:min(int64(len(text)), 4*window)]
	if tokens, _ := s.models.meter.Size(nil, &model.Request{Messages: []*model.Message{model.UserText(start)}}); tokens <= window/2 {
		return text, nil
	}
	path := filepath.Join(s.place.temp, "input-"+rand.Text()[:6]+".txt")
	if err := cmp.Or(os.MkdirAll(s.place.temp, 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		return "", fmt.Errorf("the input is too large for the model and cannot be saved: %w", err)
	}
	s.notice("large_input", fmt.Sprintf("the input has %d bytes, too many for the model; it gets the start and the end, and can search the rest", len(text)))
	note := fmt.Sprintf("This input was too large to show. All %d lines are in %s; use grep and read_file on it.", strings.Count(text, "\n")+1, path)
	return model.Excerpt(text, int(min(window/2, shown))) + "\n\n" + model.Note(note).Text(), nil
}

// loadImage reads a path as a file tool would: drivers pass on what strangers name.
func (s *Session) loadImages(all []streamio.Image) (images []model.Image, _ error) {
	// A short line can name the same large file any number of times.
	const maxImages = 100
	if len(all) > maxImages {
		return nil, fmt.Errorf("there are %d images, and the limit is %d; name the files in the text, for the agent to read", len(all), maxImages)
	}
	for _, given := range all {
		image, err := s.loadImage(given)
		if err != nil {
			return nil, fmt.Errorf("the image %s: %w", cmp.Or(given.Path, "data"), err)
		}
		images = append(images, image)
	}
	return images, nil
}

func (s *Session) loadImage(given streamio.Image) (model.Image, error) {
	if given.Data != nil {
		return file.ReadImage(bytes.NewReader(given.Data))
	}
	path, err := s.place.files.Resolve(given.Path, safefs.Read)
	if err != nil {
		return model.Image{}, err
	}
	opened, _, err := path.Open()
	if err != nil {
		return model.Image{}, err
	}
	defer opened.Close()
	return file.ReadImage(opened)
}

// incoming returns Blitz's notes, and the prompts that steer this turn.
func (t *turn) incoming(ctx context.Context) []*model.Message {
	s := t.s
	t.meetNotebooks()
	messages := t.tasks.News(t.s.masker.Mask)
	notes, news := s.inbox.Notes()
	if notes = slices.Concat(s.termsNotes(), s.planNotes(), t.goalNotes(), notes); len(notes) > 0 {
		messages = append(messages, model.Note(s.masker.Mask(strings.Join(notes, "\n"))))
	}
	for _, one := range news {
		messages = append(messages, model.Report(one.Note, t.screenOutput(ctx, one.Command, one.Output)))
	}
	t.takeSteering(ctx)
	messages, t.steering = append(messages, t.steering...), nil
	return messages
}

// screenOutput puts a command's output that is no call's result to the guardrails on results.
func (t *turn) screenOutput(ctx context.Context, command, output string) string {
	effect := permission.Effect{Tool: "run_shell_command", Command: command}
	return t.s.masker.Mask(t.watch.Output(ctx, effect, t.s.place.secrets.Output(output)))
}

// steers reports whether a prompt may join this turn, which would not keep to a
// schema or to other limits that came with it.
func (t *turn) steers(prompt *streamio.User) bool {
	bound := prompt.Limits == streamio.Limits{} || (t.prompt != nil && prompt.Limits == t.prompt.Limits)
	return prompt.Steer && prompt.JSONSchema == nil && bound
}

// takeSteering admits the prompts that steer this turn, and reports whether the
// agent has yet to hear of any.
func (t *turn) takeSteering(ctx context.Context) bool {
	s := t.s
	for _, prompt := range inbox.Take(s.inbox, t.steers) {
		message, err := s.compose(prompt)
		// As a turn of its own, it gets a result that says why, or its command's overrides.
		flow, _, broken := s.findWorkflow(prompt)
		if command, _, unknown := s.invocation(prompt); err != nil || flow != nil || broken != nil || command != nil || unknown != nil || t.screenPrompt(ctx, prompt, message) != nil {
			alone := *prompt
			alone.Steer = false
			s.inbox.Put(&alone)
			continue
		}
		t.steering = append(t.steering, message)
		t.steeredWords = append(t.steeredWords, message.Text())
		t.result.Steered = append(t.result.Steered, prompt.ID)
	}
	return len(t.steering) > 0
}
