// Package ledger keeps what a budget has spent in a file, so that its cap holds
// across processes that follow each other.
//
// The file has the most that can have been spent: a call's worst case is written
// before it is sent, and replaced when it is settled. A process that is killed
// therefore never leaves too little on record.
package ledger

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/limits"
)

// The amount follows the label, has one width and is replaced by one write.
// Windows locks a file's first byte, so the label is never read.
const (
	label  = "spent_usd "
	amount = "%07d.%012d\n"
	dollar = limits.Money(1e12)
)

// ErrBusy says that another process has the ledger open.
var ErrBusy = errors.New("another process is using it")

// A Ledger is a file that one process holds.
type Ledger struct {
	file *os.File
	lock *flock.Flock
	// Spent is what was on record when it was opened.
	Spent limits.Money
}

// Open takes the ledger at path, which it makes if there is none.
func Open(path string) (_ *Ledger, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Ledger{file: file, lock: flock.New(path)}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	if stat, err := file.Stat(); err == nil && stat.Size() == 0 {
		if _, err := file.WriteString(label); err != nil {
			return nil, err
		}
	}
	if held, err := l.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrBusy
	}
	text, err := io.ReadAll(io.NewSectionReader(file, int64(len(label)), 64))
	if err != nil || len(text) == 0 {
		return l, err
	}
	var whole, part limits.Money
	if _, err := fmt.Sscanf(string(text), "%d.%d", &whole, &part); err != nil || string(text) != fmt.Sprintf(amount, whole, part) {
		return nil, fmt.Errorf("%s is not a record of spend; delete it to count without it", path)
	}
	l.Spent = whole*dollar + part
	return l, nil
}

// Fund returns a budget of which spent is gone, and keeps the ledger in step with it.
func (l *Ledger) Fund(caps limits.Caps, spent limits.Money) (*limits.Budget, error) {
	return limits.NewFund(caps, spent, l.record), l.record(spent)
}

func (l *Ledger) record(atMost limits.Money) error {
	if _, err := l.file.WriteAt(fmt.Appendf(nil, amount, atMost/dollar, atMost%dollar), int64(len(label))); err != nil {
		return fmt.Errorf("the spend cannot be recorded: %w", err)
	}
	return nil
}

// Close frees the ledger. Every write was checked when it was made.
func (l *Ledger) Close() {
	_ = l.file.Close()
	_ = l.lock.Unlock()
}
