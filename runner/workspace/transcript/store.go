package transcript

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Store is the folder of all stored sessions. Many processes can share it.
type Store struct {
	dir string
}

// NewStore returns the store under Blitz's home. It touches no file.
func NewStore(blitzHome string) Store {
	return Store{filepath.Join(blitzHome, "sessions")}
}

// newID returns a random UUID, the form that drivers of other agents expect.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Create starts a stored session. It goes on from a history, which may be
// empty. An identity without an ID gets a new one.
func (s Store) Create(history *History, identity Identity) (*Log, error) {
	identity.Format, identity.ID = Format, cmp.Or(identity.ID, newID())
	if !plainID(identity.ID) {
		return nil, fmt.Errorf("%.60q cannot be a session's id; use up to 40 letters, digits, - and _", identity.ID)
	}
	dir := filepath.Join(s.dir, identity.ID)
	if err := errors.Join(os.MkdirAll(s.dir, 0o700), os.Mkdir(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("the session cannot be saved: %w", err)
	}
	folder, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	log := &Log{medium: folder, state: history.State, lines: history.lines}
	if err = folder.mend(nil, history.raw); err == nil {
		err = log.Append(Entry{Session: &identity})
	}
	if err != nil {
		return nil, errors.Join(err, folder.close(), os.RemoveAll(dir))
	}
	return log, nil
}

// Fork moves an open log to a copy of its session, and leaves the original as it is.
func (s Store) Fork(log *Log) error {
	log.mu.Lock()
	defer log.mu.Unlock()
	history, err := log.history()
	if err != nil {
		return err
	}
	identity := Identity{Workspace: log.state.Identity.Workspace}
	var fork *Log
	if log.medium.path() == "" {
		fork = InMemory(history, identity)
	} else if fork, err = s.Create(history, identity); err != nil {
		return err
	}
	original := log.medium
	log.medium = fork.medium
	log.state = fork.state
	log.lines = fork.lines
	return original.close()
}

// Open resumes a session as its one writer.
func (s Store) Open(id string) (*Log, error) {
	folder, err := openFolder(filepath.Join(s.dir, id))
	if err != nil {
		return nil, err
	}
	stored, err := folder.read()
	if err != nil {
		return nil, errors.Join(err, folder.close())
	}
	history, err := parse(folder.path(), stored)
	if err == nil {
		err = folder.mend(stored, history.raw)
	}
	if err != nil {
		return nil, errors.Join(err, folder.close())
	}
	return &Log{medium: folder, state: history.State, lines: history.lines}, nil
}

// Read returns a session's history. Another run may have it open.
func (s Store) Read(id string) (*History, error) {
	path := filepath.Join(s.dir, id, logFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// Import stores the session in data, which came from source, for a workspace.
// It keeps its id unless the store has that one already.
func (s Store) Import(source string, data []byte, workspace string) (Info, error) {
	// The file travelled as text, and may have met an editor or a Windows shell.
	lines := make([]byte, 0, len(data)+1)
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			lines = append(append(lines, line...), '\n')
		}
	}
	history, err := parse(source, lines)
	if damage, ok := errors.AsType[*DamageError](err); ok && damage.Line == 1 {
		return Info{}, fmt.Errorf("%s is not a portable session (%w); write one with `blitz sessions export REF -o FILE.jsonl`", source, damage.Err)
	}
	if err != nil {
		return Info{}, err
	}
	identity := history.State.Identity
	identity.Workspace = workspace
	if s.has(identity.ID) {
		identity.ID = ""
	}
	log, err := s.Create(history, identity)
	if err != nil {
		return Info{}, err
	}
	return log.State().Info(), errors.Join(log.Append(Entry{Imported: true}), log.Close())
}

// Remove deletes a session, unless a run has it open.
func (s Store) Remove(id string) error {
	dir := filepath.Join(s.dir, id)
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	// The log goes while the lock is held; Windows keeps the lock's own file.
	_ = os.Remove(filepath.Join(dir, logFile))
	return errors.Join(lock.Unlock(), os.RemoveAll(dir))
}

// Busy reports whether a run has a session open. It holds the lock for a moment.
func (s Store) Busy(id string) bool {
	lock, err := lockFolder(filepath.Join(s.dir, id))
	_ = lock.Unlock()
	return errors.Is(err, ErrBusy)
}

func (s Store) has(id string) bool {
	_, err := os.Stat(filepath.Join(s.dir, id, logFile))
	return plainID(id) && err == nil
}
