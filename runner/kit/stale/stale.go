// Package stale clears old state out of Blitz's own folders.
//
// It never fails: what cannot be listed or removed is only kept longer.
package stale

import (
	"os"
	"path/filepath"
	"time"
)

// Month is how long state is kept unless a setting says otherwise.
const Month = 30 * 24 * time.Hour

// Days converts a setting. A huge one means for ever, and must not overflow.
func Days(n int) time.Duration { return time.Duration(min(n, 100_000)) * 24 * time.Hour }

// Remove deletes the entries of dir that last changed longer ago than age,
// except those that keep, which may be nil, wants.
func Remove(dir string, age time.Duration, keep func(name string) bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age && (keep == nil || !keep(entry.Name())) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
