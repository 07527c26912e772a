package claude

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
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
	r.AgentID = url.QueryEscape(call) // The provider chose it, and it names a file.
	base := filepath.Join(strings.TrimSuffix(f.path, ".jsonl"), "subagents", "agent-"+r.AgentID)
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
