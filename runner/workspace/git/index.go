package git

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An IndexEntry is a tracked file, and how it looked when git last hashed it.
type IndexEntry struct {
	// Path is relative to the work tree, with slashes. Object is the id in raw bytes.
	Path, Object string
	// The times are in nanoseconds since 1970. Modified is 0 when the file may
	// have changed in the instant that git read it.
	Changed, Modified int64
	// Size holds the low 32 bits.
	Size uint32
}

// ObjectIDSize is the length of the repository's object ids, in raw bytes.
func (r *Repo) ObjectIDSize() int {
	if r.Settings()["extensions.objectformat"] == "sha256" {
		return 32
	}
	return 20
}

// Index reads the index, sorted by path, with no process. It is a fast hint:
// a missing, damaged or split index gives fewer entries, or none.
func (r *Repo) Index() []IndexEntry {
	path := filepath.Join(r.GitDir, "index")
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	entries := parseIndex(readRegular(path), r.ObjectIDSize())
	for i := range entries {
		if entries[i].Modified >= info.ModTime().UnixNano() {
			entries[i].Modified = 0
		}
	}
	return entries
}

// parseIndex follows gitformat-index(5), versions 2 to 4.
func parseIndex(data []byte, idSize int) []IndexEntry {
	const headerSize, statSize, extendedFlag = 12, 40, 0x40
	if len(data) < headerSize || string(data[:7]) != "DIRC\x00\x00\x00" || data[7] < 2 || data[7] > 4 {
		return nil
	}
	word := func(at int) uint32 { return binary.BigEndian.Uint32(data[at:]) }
	moment := func(at int) int64 { return int64(word(at))*1e9 + int64(word(at+4)) }
	text := string(data)
	compressed := data[7] == 4
	count := int(word(8))
	entries := make([]IndexEntry, 0, min(count, len(data)/(statSize+idSize)))
	for at, path := headerSize, ""; len(entries) < count; {
		name := at + statSize + idSize + 2
		if name+2 >= len(data) {
			return nil
		}
		if data[name-2]&extendedFlag != 0 {
			name += 2
		}
		shared := 0
		if compressed {
			dropped, size := offsetVarint(data[name:])
			name += size
			shared = len(path) - dropped
			if shared < 0 {
				return nil
			}
		}
		rest, _, ended := strings.Cut(text[name:], "\x00")
		if !ended {
			return nil
		}
		path = path[:shared] + rest
		entries = append(entries, IndexEntry{
			Path: path, Object: text[at+statSize : at+statSize+idSize], Changed: moment(at), Modified: moment(at + 8), Size: word(at + 36),
		})
		if end := name + len(rest); compressed {
			at = end + 1
		} else {
			at += (end - at + 8) &^ 7
		}
	}
	// A split index has nameless entries, which stand for those of another file.
	return slices.DeleteFunc(entries, func(e IndexEntry) bool { return e.Path == "" })
}

func offsetVarint(data []byte) (value, size int) {
	for _, b := range data[:min(len(data), 4)] {
		value = value<<7 | int(b&0x7f)
		size++
		if b < 0x80 {
			break
		}
		value++
	}
	return value, size
}
