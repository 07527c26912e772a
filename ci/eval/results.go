package eval

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/streamio"
)

// judged reports whether the commit's tests gave a verdict on an attempt.
func judged(result *streamio.Result) bool { return len(result.Verified) > 0 }

// Settled keeps a judged attempt from being made again.
func (m *measurement) Settled(result *streamio.Result) bool { return judged(result) }

// readResults returns an earlier run's results by their ids. What else the file
// holds is left to the batch, which refuses it or drops a line that was cut short.
func readResults(path string) (map[string][]*streamio.Result, error) {
	results := map[string][]*streamio.Result{}
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return results, nil
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file; name one, or leave the flag out", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		result := &streamio.Result{}
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), result) == nil && result.Type == result.Kind() {
			results[result.ID] = append(results[result.ID], result)
		}
		if errors.Is(err, io.EOF) {
			return results, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// A recorder adds this run's results to the earlier ones.
type recorder struct {
	batch.Watcher
	results map[string][]*streamio.Result
}

func (r recorder) Result(result *streamio.Result, progress batch.Progress) {
	r.results[result.ID] = append(r.results[result.ID], result)
	r.Watcher.Result(result, progress)
}
