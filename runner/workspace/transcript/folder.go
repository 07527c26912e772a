package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// The files of a session's folder. Only the log matters: info is a summary of
// it that spares listings from reading every log.
const (
	logFile  = "transcript.jsonl"
	infoFile = "info.json"
	lockFile = "lock"
)

// ErrBusy says that another run has the session open.
var ErrBusy = errors.New("is open in another run; wait for that run, or work on a copy with --fork")

// A folder is a stored session, locked for one writer.
type folder struct {
	dir  string
	lock *flock.Flock
	log  *os.File
}

func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("session %s %w", filepath.Base(dir), ErrBusy)
	}
	return lock, err
}

func openFolder(dir string) (*folder, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &folder{dir, lock, log}, nil
}

func (f *folder) append(line []byte) error {
	_, err := f.log.Write(line)
	return err
}

// mend makes the file end where its whole lines do.
func (f *folder) mend(stored, whole []byte) error {
	if len(whole) > len(stored) {
		return f.append(whole[len(stored):])
	}
	if len(whole) < len(stored) {
		return os.Truncate(f.path(), int64(len(whole)))
	}
	return nil
}

// describe overwrites in place, because a rename or a truncation to zero makes
// some file systems flush. A reader that meets half of it reads the log instead.
func (f *folder) describe(info Info) {
	data, err := json.Marshal(info)
	if err != nil {
		return
	}
	file, err := os.OpenFile(filepath.Join(f.dir, infoFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Write(data); err == nil {
		_ = file.Truncate(int64(len(data)))
	}
}

func (f *folder) read() ([]byte, error) { return os.ReadFile(f.path()) }
func (f *folder) path() string          { return filepath.Join(f.dir, logFile) }
func (f *folder) close() error          { return errors.Join(f.log.Close(), f.lock.Unlock()) }
