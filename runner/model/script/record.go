package script

import (
	"fmt"
	"os"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

// A Recorder saves replies as a script. It is safe for concurrent use, and each
// reply is in the file when Add returns, so a killed run leaves a valid script.
type Recorder struct {
	file *os.File
}

// Record starts a script at path, in place of any file that is there.
func Record(path string) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot record the replies: %w", err)
	}
	return &Recorder{file}, nil
}

// Add appends a reply's text and calls, as they are: the caller masks them.
// Reasoning is left out, since only its provider can use it.
func (r *Recorder) Add(request *model.Request, from *model.Reply) error {
	line := reply{Text: from.Message.Text()}
	if asksForConfirmation(request.Messages) {
		line.Expect = model.ConfirmationQuestion
	}
	if from.Stop != model.Finished {
		line.Stop = from.Stop
	}
	for _, c := range from.Message.Calls() {
		args := c.Args
		if c.Malformed != "" {
			args = wire.JSON(c.Malformed)
		}
		line.Calls = append(line.Calls, call{c.Name, args})
	}
	if _, err := r.file.Write(append(wire.JSON(line), '\n')); err != nil {
		return fmt.Errorf("cannot record the reply: %w", err)
	}
	return nil
}

// Close closes the file.
func (r *Recorder) Close() error { return r.file.Close() }
