package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/publish"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/streamio"
)

// workEnding ends the name of a file that has finished work.
const workEnding = ".work.json"

// finishedWork is what a task's successful turn made. It is stored before it is published,
// so that a later run can publish it, or publish it otherwise, without a model.
type finishedWork struct {
	// Hash says which task it is for, and Commit what it was made on.
	Hash   string           `json:"hash"`
	Commit string           `json:"commit"`
	Result *streamio.Result `json:"result"`
	Work   *publish.Work    `json:"work"`
}

func (b *batch) workFile(t *entry, ending string) string {
	return filepath.Join(b.Output+workSuffix, strings.TrimSuffix(patchName(t), ".patch")+ending)
}

// storeWork does nothing without an output, which is what a batch goes on from.
func (b *batch) storeWork(t *entry, done *finishedWork) error {
	if b.Output == "" {
		return nil
	}
	text, err := json.Marshal(done)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.Output+workSuffix, 0o700); err != nil {
		return err
	}
	return plainfile.Replace(b.workFile(t, workEnding), text, 0o600)
}

// recallWork returns the work that a task only has to publish, or nil.
func (b *batch) recallWork(t *entry) *finishedWork {
	if b.Output == "" || t.Publish == nil {
		return nil
	}
	var done finishedWork
	text, err := plainfile.Read(b.workFile(t, workEnding), plainfile.AnySize)
	if err != nil || json.Unmarshal(text, &done) != nil || done.Hash != b.hashOfWork(t) || done.Result == nil || done.Work == nil {
		return nil
	}
	return &done
}

// forgetWork deletes the work of an earlier batch, and nothing else that is in its folder.
func forgetWork(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), workEnding) || strings.HasSuffix(entry.Name(), suffixEnding) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	if err != nil {
		return fmt.Errorf("the work of an earlier batch cannot be deleted: %w", err)
	}
	return nil
}
