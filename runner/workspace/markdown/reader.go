package markdown

import (
	"io/fs"
	"time"
)

// A stamp tells cheaply whether a file may have changed.
type stamp struct {
	size int64
	time time.Time
	// settled is false for a file that had only just been written: a file system's
	// clock is coarse, so a second write could leave the same time.
	settled bool
}

func stampOf(info fs.FileInfo) stamp {
	// A file with no time is the bundle's or a commit's, and never changes.
	if info.ModTime().IsZero() {
		return stamp{settled: true}
	}
	return stamp{info.Size(), info.ModTime(), time.Since(info.ModTime()) > 2*time.Second}
}

func (s stamp) holdsFor(now stamp) bool {
	return s.settled && s.size == now.size && s.time.Equal(now.time)
}

// A Reader reads single files, and each again only if it has changed. The zero
// value is ready. It is not safe for concurrent use.
type Reader struct{ texts map[string]stamped }

type stamped struct {
	stamp
	text string
}

// Read returns a file's text, with no byte order mark and "\n" ending its lines.
// For a file that is not there, the error is [fs.ErrNotExist].
func (r *Reader) Read(source *Source, name string) (string, error) {
	at, err := source.find(name)
	if err != nil {
		return "", source.wrap(name, err)
	}
	key := source.Label(name)
	now := stampOf(at.info)
	if old := r.texts[key]; old.holdsFor(now) {
		return old.text, nil
	}
	text, err := source.read(at)
	if err != nil {
		return "", source.wrap(name, err)
	}
	if r.texts == nil {
		r.texts = map[string]stamped{}
	}
	r.texts[key] = stamped{now, text}
	return text, nil
}
