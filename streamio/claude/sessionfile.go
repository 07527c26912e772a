package claude

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/goccy/go-json"
	"golang.org/x/text/unicode/norm"

	"github.com/blitz-runner/blitz/streamio"
)

// The SDKs list, read, rename and fork sessions without asking the process: they
// read Claude Code's files. So the conversation's lines are also written there. Blitz's
// transcript stays the record, and each line says where in it that line belongs.

// A record is a line of a session's file.
type record struct {
	Type      string          `json:"type"`
	Parent    *string         `json:"parentUuid"`
	Sidechain bool            `json:"isSidechain"`
	AgentID   string          `json:"agentId,omitempty"`
	UUID      string          `json:"uuid,omitempty"`
	SessionID string          `json:"sessionId"`
	Cwd       string          `json:"cwd,omitempty"`
	Timestamp string          `json:"timestamp,omitempty"`
	Place     *Place          `json:"blitz,omitempty"`
	Message   json.RawMessage `json:"message,omitempty"`
}

// A Place is an entry of a transcript. A fork keeps the numbers of the entries that it copies.
type Place struct {
	Session string `json:"session"`
	Entry   int    `json:"entry"`
	// Prompt says that the user sent the message, and Turn that it began a turn.
	Prompt bool `json:"prompt,omitempty"`
	Turn   bool `json:"turn,omitempty"`
}

// branchType is that of a record that has only a parent: the conversation goes on from there.
const branchType = "blitz-branch"

// A history is a session's file as it was when the run began.
type history struct {
	records map[string]*record
	// last is the message that the next one follows, or nil.
	last *string
	// foreign says that Claude Code itself has gone on with the session since.
	foreign bool
}

// sessionFiles are those of one session. The Conn's lock guards them.
type sessionFiles struct {
	// home is Claude Code's folder, and "" if nothing is to be written.
	home string
	past *history
	// branched says that the run goes on from an earlier message than the last.
	branched bool
	path     string
	// last has each agent's latest message, and turns the entry of each prompt that began a turn.
	last  map[string]*string
	turns map[string]int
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

// projectFolder is Claude Code's name for a workspace, which it computes on UTF-16.
func projectFolder(dir string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(norm.NFC.String(dir))) {
		hash = 31*hash + int32(unit)
		if 'a' <= unit && unit <= 'z' || 'A' <= unit && unit <= 'Z' || '0' <= unit && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// openSession takes up the file of the session that has started, or for a fork, copies its source's.
func (c *Conn) openSession(start *streamio.Session) {
	f := &c.files
	if f.past == nil && f.home != "" && start.ResumedFrom != "" {
		var err error
		f.past, err = readHistory(f.home, start.ResumedFrom)
		c.noteFileError(err)
	}
	f.path = filepath.Join(f.home, "projects", projectFolder(start.Cwd), start.SessionID+".jsonl")
	defer c.keepTitle(c.launch.Title)
	if f.past == nil {
		return
	}
	if f.past.foreign {
		c.notice("session_file", "the model does not get the turns that Claude Code has added to this session")
	}
	chain := f.past.chain()
	f.last[""] = f.past.last
	f.past = nil
	for _, r := range chain {
		if r.Place.Turn {
			f.turns[r.UUID] = r.Place.Entry
		}
	}
	if _, err := os.Stat(f.path); err != nil {
		for _, r := range chain {
			r.SessionID = start.SessionID
			c.appendRecord(r)
		}
	} else if f.branched {
		c.appendRecord(&record{Type: branchType, Parent: f.last[""], SessionID: start.SessionID})
	}
}

func (c *Conn) keepTitle(title string) {
	if title != "" {
		c.appendRecord(object{"type": "custom-title", "customTitle": title, "sessionId": c.start.SessionID})
	}
}

// keepPrompt stores a prompt as the model got it, with its secrets masked.
func (c *Conn) keepPrompt(prompt *streamio.Prompt) {
	id, isClients := strings.CutPrefix(prompt.ID, promptMark)
	if !isClients {
		id = newUUID()
	}
	if !prompt.Joined {
		c.files.turns[id] = prompt.Entry
	}
	c.keep("", &record{Type: "user", UUID: id, Place: &Place{Prompt: true, Turn: !prompt.Joined}}, object{"role": "user", "content": prompt.Text})
}

func (c *Conn) keepMessage(line *messageLine) {
	c.keep(*cmp.Or(line.Parent, new("")), &record{Type: line.Type, UUID: line.UUID, Place: &Place{}}, line.Message)
}

// keep stores a message of the main agent, or of the sub-agent that a call has started.
func (c *Conn) keep(call string, r *record, message any) {
	f := &c.files
	if f.home == "" {
		return
	}
	r.Parent = f.last[call]
	r.SessionID = c.start.SessionID
	r.Cwd = c.start.Cwd
	r.Timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	r.Place.Session = c.start.SessionID
	r.Place.Entry = c.entry
	r.Message = encode(message)
	f.last[call] = &r.UUID
	if call == "" {
		c.appendRecord(r)
		return
	}
	r.Sidechain = true
	r.AgentID = call
	base := filepath.Join(strings.TrimSuffix(f.path, ".jsonl"), "subagents", "agent-"+call)
	if r.Parent == nil {
		c.noteFileError(appendTo(base+".meta.json", object{"toolUseId": call}))
	}
	c.noteFileError(appendTo(base+".jsonl", r))
}

func (c *Conn) appendRecord(value any) {
	if c.files.home != "" {
		c.noteFileError(appendTo(c.files.path, value))
	}
}

// appendTo opens the file anew for each line, since an SDK may add to it or delete it meanwhile.
func appendTo(path string, value any) error {
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	file, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, os.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		file, err = os.OpenFile(path, flags, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(append(encode(value), '\n'))
	return errors.Join(err, file.Close())
}

// noteFileError gives the files up. The run goes on, since the transcript has everything.
func (c *Conn) noteFileError(err error) {
	if err != nil {
		c.files.home = ""
		c.notice("session_file", fmt.Sprintf("the SDK's session functions will not see this run: %v; set CLAUDE_CONFIG_DIR to a folder that can be written", err))
	}
}
