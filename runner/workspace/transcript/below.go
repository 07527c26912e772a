package transcript

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// agentsFolder, in a session's folder, has a log for each sub-agent, named for its call.
const agentsFolder = "agents"

// Below starts the conversation of the sub-agent that a call started. The ids of
// its calls go on from that call's: call-3.1. It is stored if the session is.
func (l *Log) Below(callID string) (*Log, error) {
	log := &Log{medium: &memory{}, callPrefix: callID + "."}
	if path := l.Path(); path != "" {
		dir := filepath.Join(filepath.Dir(path), agentsFolder)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("the session cannot be saved: %w", err)
		}
		file, err := os.OpenFile(filepath.Join(dir, agentFile(callID)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return nil, fmt.Errorf("the session cannot be saved: %w", err)
		}
		log.medium = plainLog{file}
	}
	identity := l.Identity()
	if err := log.Append(Entry{Session: &identity}); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// agentFile escapes the id, since an imported session chose those of its calls.
func agentFile(callID string) string { return url.PathEscape(callID) + ".jsonl" }

// ReadBelow returns the conversation of the sub-agent that a session's call started.
func (s Store) ReadBelow(id, callID string) (*History, error) {
	path := filepath.Join(s.dir, id, agentsFolder, agentFile(callID))
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// CallID is that of the call that started a sub-agent's conversation, or "".
func (l *Log) CallID() string { return strings.TrimSuffix(l.callPrefix, ".") }

// A plainLog is a file that its session's lock covers.
type plainLog struct{ file *os.File }

func (p plainLog) append(line []byte) error {
	_, err := p.file.Write(line)
	return err
}

func (p plainLog) describe(Info)         {}
func (p plainLog) read() ([]byte, error) { return os.ReadFile(p.path()) }
func (p plainLog) path() string          { return p.file.Name() }
func (p plainLog) close() error          { return p.file.Close() }
