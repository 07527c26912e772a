package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

func (s *Store) fileOf(id ID) string { return filepath.Join(s.dir, string(id)) }

func (s *Store) load(id ID) (*snapshot, error) {
	for _, snap := range s.recent {
		if snap != nil && snap.id == id {
			s.remember(snap)
			return snap, nil
		}
	}
	m, err := s.readManifest(id)
	if err != nil {
		return nil, err
	}
	if m.roots[0] != s.workspace {
		return nil, fmt.Errorf("%w here: it was taken in %s", ErrExpired, m.roots[0])
	}
	snap := &snapshot{id: id, roots: m.roots, entries: m.entries, rescued: m.rescued}
	if m.base != "" {
		if snap.base, err = s.loadBase(m.base); err != nil {
			return nil, err
		}
		snap.entries = overlay(snap.base.entries, m.entries)
	}
	s.remember(snap)
	return snap, nil
}

func (s *Store) loadBase(id ID) (*snapshot, error) {
	if last := s.recent[0]; last != nil && last.base != nil && last.base.id == id {
		return last.base, nil
	}
	return s.load(id)
}

// remember puts a snapshot first among the recent ones.
func (s *Store) remember(snap *snapshot) {
	at := slices.Index(s.recent[:], snap)
	if at < 0 {
		at = len(s.recent) - 1
	}
	copy(s.recent[1:], s.recent[:at])
	s.recent[0] = snap
}

// touch marks a checkpoint as used now, and reports whether it exists.
func (s *Store) touch(id ID) bool {
	now := time.Now()
	return id.valid() && os.Chtimes(s.fileOf(id), now, now) == nil
}

// hold spares a checkpoint, and those that have its content, from this turn's pruning.
func (s *Store) hold(snap *snapshot) {
	if s.held[snap.id] {
		return
	}
	for i := range snap.entries {
		s.held[snap.entries[i].pack] = true
	}
	if snap.base != nil {
		s.held[snap.base.id] = true
	}
	s.held[snap.id] = true
}

func (s *Store) readManifest(id ID) (*manifest, error) {
	gone := fmt.Errorf("%w: %q is no longer in %s, which keeps %d days and %d MiB",
		ErrExpired, id, s.dir, s.config.MaxAge/(24*time.Hour), s.config.MaxBytes>>20)
	if !id.valid() {
		return nil, gone
	}
	file, err := os.Open(s.fileOf(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, gone
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var trailer [8]byte
	end := info.Size() - int64(len(trailer))
	_, err = file.ReadAt(trailer[:], end)
	if size := binary.BigEndian.Uint64(trailer[:]); err == nil && size <= uint64(end) {
		data := make([]byte, size)
		if _, err := file.ReadAt(data, end-int64(size)); err == nil && hashName(data) == id && bytes.HasPrefix(data, []byte(manifestHeader)) {
			return decodeManifest(data, id), nil
		}
	}
	return nil, fmt.Errorf("%w: %s is damaged", ErrExpired, file.Name())
}

// latest returns the workspace's newest checkpoint, from which the next one
// learns what it need not read again. There may be none: then it is empty.
func (s *Store) latest() *snapshot {
	id, _ := os.ReadFile(s.workspaceFile("latest"))
	if snap, err := s.load(ID(id)); err == nil {
		return snap
	}
	return &snapshot{}
}

// save completes the pack as the file of a new checkpoint, unless the previous
// one says the same.
func (s *Store) save(snap, previous *snapshot, p *pack) (ID, error) {
	if len(snap.rescued) == 0 && slices.Equal(snap.entries, previous.entries) && slices.Equal(snap.roots, previous.roots) && p.keep(previous.id) &&
		(previous.base == nil || p.keep(previous.base.id)) {
		return previous.id, nil
	}
	m := &manifest{roots: snap.roots, entries: snap.entries, rescued: snap.rescued}
	base := previous
	if base.base != nil {
		base = base.base
	}
	if p.keep(base.id) {
		if top := difference(base.entries, snap.entries); len(top) < len(snap.entries)/4 {
			snap.base = base
			m.base = base.id
			m.entries = top
		}
	}
	data := m.encode()
	snap.id = hashName(data)
	size, err := p.finish(binary.BigEndian.AppendUint64(data, uint64(len(data))), s.fileOf(snap.id))
	if err != nil {
		return "", err
	}
	settle(snap.entries, snap.id)
	settle(snap.rescued, snap.id)
	s.remember(snap)
	if snap.scanned() {
		overwrite(s.workspaceFile("latest"), snap.id)
	}
	s.touched[snap.id] = true
	p.keep(snap.id)
	s.prune(size, p.kept)
	return snap.id, nil
}

// overwrite writes a hint in place: a file that is cut short and written again
// makes ext4 flush it. A failed or torn write only costs the next checkpoint time.
func overwrite(path string, id ID) {
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(string(id))
		_ = file.Close()
	}
}

// prune holds the store to its budgets, removing what was used longest ago.
// Listing the store is left for every ten minutes, and after a large write.
func (s *Store) prune(written int64, inUse map[ID]bool) {
	marker := filepath.Join(s.dir, "pruned")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < 10*time.Minute && written < s.config.MaxBytes/256 {
		return
	}
	_ = os.WriteFile(marker, nil, 0o600)
	dir, err := os.Open(s.dir)
	if err != nil {
		return
	}
	files, _ := dir.Readdir(-1)
	_ = dir.Close()
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		id := ID(file.Name())
		age := time.Since(file.ModTime())
		total += file.Size()
		over := id.valid() && total > s.config.MaxBytes
		abandoned := filepath.Ext(file.Name()) == ".tmp" && age > 24*time.Hour
		// A lock file stays: removing one that is held would let a second turn in.
		if !inUse[id] && !s.held[id] && filepath.Ext(file.Name()) != ".lock" && (over || abandoned || age > s.config.MaxAge) {
			delete(s.touched, id)
			_ = os.Remove(s.fileOf(id))
		}
	}
}
