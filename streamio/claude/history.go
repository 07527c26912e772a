package claude

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// This file reads a session's file, to find the place that a run goes on from.

// A history is a session's file as it was when the run began.
type history struct {
	records map[string]*record
	// last is the message that the next one follows, or nil.
	last *string
	// foreign says that Claude Code itself has gone on with the session since.
	foreign bool
}

// readHistory returns nil for a session that has no file.
func readHistory(home, id string) (*history, error) {
	if home == "" || !filepath.IsLocal(id) || strings.ContainsAny(id, `/\`) {
		return nil, nil
	}
	projects, _ := os.ReadDir(filepath.Join(home, "projects")) // Then there is none.
	for _, project := range projects {
		data, err := os.ReadFile(filepath.Join(home, "projects", project.Name(), id+".jsonl"))
		if err == nil {
			return parseHistory(data), nil
		}
		if project.IsDir() && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}

// parseHistory skips what the SDKs have added, and a line that a crash has torn.
func parseHistory(data []byte) *history {
	h := &history{records: map[string]*record{}}
	for line := range bytes.Lines(data) {
		r := &record{}
		switch {
		case json.Unmarshal(line, r) != nil:
		case r.Type == branchType:
			h.last = r.Parent
		case r.Place != nil && r.UUID != "":
			h.records[r.UUID] = r
			h.last = &r.UUID
			h.foreign = false
		case r.Type == "assistant":
			h.foreign = true
		}
	}
	return h
}

// chain returns the conversation, oldest first.
func (h *history) chain() (chain []*record) {
	for id := h.last; id != nil && h.records[*id] != nil && len(chain) < len(h.records); id = h.records[*id].Parent {
		chain = append(chain, h.records[*id])
	}
	slices.Reverse(chain)
	return chain
}

// KeepSessions has the session written to Claude Code's folder, and reads the file
// of the one that is resumed, if any. It returns the place that the run goes on from,
// which is nil if the file does not tell.
func (c *Conn) KeepSessions(home, resume string, stored bool) (*Place, error) {
	past, err := readHistory(home, resume)
	if err != nil {
		return nil, usage("the session's file cannot be read: %w", err)
	}
	c.files.past = past
	c.resumes = resume != ""
	if stored {
		c.files.home = home
	}
	if at := c.launch.ResumeAt; at != "" {
		if past == nil || past.records[at] == nil {
			return nil, usage("--resume-session-at: the session %.60q has no message %.60q; give --resume its id, and the uuid of one of its messages", resume, at)
		}
		if err := c.checkDropped(past); err != nil {
			return nil, err
		}
		past.last = &at
		c.files.branched = true
	} else if c.launch.DropsTurn != "" {
		return nil, usage("--resume-drops-turn needs --resume-session-at")
	}
	if past == nil || past.last == nil || past.records[*past.last] == nil {
		return nil, nil
	}
	return past.records[*past.last].Place, nil
}

// checkDropped refuses to drop any other prompt than the one that the client knows of.
func (c *Conn) checkDropped(past *history) error {
	l := c.launch
	if l.DropsTurn == "" {
		return nil
	}
	chain := past.chain()
	kept := slices.IndexFunc(chain, func(r *record) bool { return r.UUID == l.ResumeAt })
	for i, r := range chain[kept+1:] {
		if kept < 0 || (i == 0 || r.Place.Prompt) && r.UUID != l.DropsTurn {
			// Clients match on how this starts.
			return usage("Resume rejected by --resume-drops-turn: the message %s would be dropped too, and is not of the turn %.60s", r.UUID, l.DropsTurn)
		}
	}
	return nil
}
