package claude

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// rewindFiles puts the files back to what they were before a prompt, once the running turn has ended.
func (c *Conn) rewindFiles(messageID string, dryRun bool, reply replier) {
	refuse := func(err error) {
		if dryRun {
			reply(object{"canRewind": false, "error": clip(err.Error(), brief)}, nil)
		} else {
			reply(nil, err)
		}
	}
	if !c.replies.empty() {
		refuse(errors.New("the turn waits for this client, and files are rewound between turns; answer or interrupt it first"))
		return
	}
	// A first command waits for the prompts before it, so their entries are known by then.
	c.queue("cost", "", func(*streamio.CommandResult) {
		entry, known := c.files.turns[messageID]
		if !known {
			refuse(fmt.Errorf("there is no file checkpoint for the message %.60q; give the uuid of a prompt that began a turn", messageID))
			return
		}
		args := fmt.Sprintf("@%d code", entry)
		if dryRun {
			args += " --dry-run"
		}
		c.queue("rewind", args, func(result *streamio.CommandResult) {
			if result.IsError {
				refuse(failureOf(result))
			} else {
				reply(c.rewound(result, dryRun), nil)
			}
		})
	})
}

// awaitRewind delays the refusal of a prompt in a resumed session. To rewind its
// files, clients send an empty one and wait for the first line, and a result would
// end their input. It returns a line that has come meanwhile and must wait its turn.
func (c *Conn) awaitRewind() (next *clientLine) {
	const patience = 2 * time.Second
	if !c.resumes || c.unanswered.Load() > 0 {
		return nil
	}
	begun := make(chan struct{})
	c.queue("cost", "", func(*streamio.CommandResult) {
		c.begin()
		c.begun = false
		close(begun)
	})
	var timeout <-chan time.Time
	for waiting := begun; ; {
		select {
		case <-waiting:
			waiting = nil
			timeout = time.After(patience)
		case <-timeout:
			return nil
		case line := <-c.lines:
			if line == nil || line.Type == "user" {
				return line
			}
			c.serve(line)
			if line.Type == "control_request" {
				return nil
			}
		}
	}
}

func (c *Conn) rewound(result *streamio.CommandResult, dryRun bool) object {
	var data struct{ Files, Skipped []string }
	_ = json.Unmarshal(result.Data, &data) // Blitz wrote it.
	for i, name := range data.Files {
		if !filepath.IsAbs(name) {
			data.Files[i] = filepath.Join(c.start.Cwd, name)
		}
	}
	if !dryRun {
		return object{"canRewind": true, "filesChanged": data.Files, "skippedLinks": len(data.Skipped)}
	}
	counts := map[string]int{}
	for _, hunk := range vocabulary.Hunks(result.Text) {
		for _, line := range hunk.Lines {
			counts[line[:min(len(line), 1)]]++
		}
	}
	// The diff is of what was done, and the counts are of taking it back.
	return object{"canRewind": true, "filesChanged": data.Files, "insertions": counts["-"], "deletions": counts["+"]}
}
