package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/internal/ledger"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

// These make names from that of the results: for the record of spend, and for the
// folder of the work that can be published.
const (
	spendSuffix = ".spend"
	workSuffix  = ".work"
)

// An output is the file of results, and what earlier runs left in it.
type output struct {
	file   *os.File
	ledger *ledger.Ledger
	budget *limits.Budget
	// succeeded has the task's hash for each id whose last result stands, as a success does.
	succeeded map[digest]string
}

func openOutput(path string, caps limits.Caps, settled func(*streamio.Result) bool) (_ *output, err error) {
	stat, err := os.Stat(path)
	if err == nil && !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; name one, or leave the flag out to write to stdout", path)
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	_, noLedger := os.Lstat(path + spendSuffix)
	out := &output{succeeded: map[digest]string{}}
	if out.ledger, err = ledger.Open(path + spendSuffix); errors.Is(err, ledger.ErrBusy) {
		return nil, fmt.Errorf("another batch is writing %s; wait for it, or give each batch and shard a file of its own", path)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			out.close()
		}
		if err != nil && noLedger != nil {
			_ = os.Remove(path + spendSuffix) // It has nothing on record.
		}
	}()
	if out.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, err
	}
	spent, err := out.recall(settled)
	if err != nil {
		return nil, err
	}
	// Deleting the results starts the batch anew. The ledger also knows of tasks
	// that never ended, but may have been left behind when the results were moved.
	if !isNew {
		spent = max(spent, out.ledger.Spent)
	} else if err := forgetWork(path + workSuffix); err != nil {
		return nil, err
	}
	out.budget, err = out.ledger.Fund(caps, spent)
	return out, err
}

// recall reads the earlier results and sums their cost. It drops a last line that
// a kill cut short, and changes nothing in a file that holds anything else.
func (o *output) recall(settled func(*streamio.Result) bool) (spent limits.Money, err error) {
	const opening = `{"type":"result",`
	reader := bufio.NewReader(o.file)
	size := int64(0)
	for number := 1; ; number++ {
		raw, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		last := err != nil
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
		var result streamio.Result
		switch {
		case len(line) == 0:
		case json.Unmarshal(line, &result) == nil && result.Type == result.Kind():
			if settled(&result) {
				o.succeeded[digestOf(result.ID)] = result.TaskHash
			} else {
				delete(o.succeeded, digestOf(result.ID))
			}
			if result.TotalCostUSD != nil {
				spent += limits.USD(*result.TotalCostUSD)
			}
		case last && bytes.HasPrefix(line, []byte(opening[:min(len(line), len(opening))])):
			return spent, os.Truncate(o.file.Name(), size)
		default:
			return 0, fmt.Errorf("line %d of %s is not a result, so nothing was added to the file; name another, or remove that line", number, o.file.Name())
		}
		size += int64(len(raw))
		if last && len(raw) > 0 {
			_, err = o.file.WriteString("\n")
			return spent, err
		} else if last {
			return spent, nil
		}
	}
}

// Write fails once the file has been deleted or replaced, where the results
// would otherwise be lost without a word.
func (o *output) Write(lines []byte) (int, error) {
	open, err := o.file.Stat()
	if err != nil {
		return 0, err
	}
	if named, err := os.Stat(o.file.Name()); err != nil || !os.SameFile(open, named) {
		return 0, fmt.Errorf("%s was deleted or replaced while the batch ran; keep it outside the tasks' folders, and leave it alone until the end", o.file.Name())
	}
	return o.file.Write(lines)
}

func (o *output) close() {
	_ = o.file.Close() // Each write was checked.
	o.ledger.Close()
}
