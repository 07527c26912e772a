package checkpoint

import (
	"errors"
	"io"
	"os"
	"sync"
)

// A pack is the file of a checkpoint that is being taken. Content goes into one
// file because creating a file for each costs more than reading them all.
// Nothing is created until something is written.
type pack struct {
	store *Store
	file  func() (*os.File, error)
	// kept says, for the older checkpoints that were asked about, which still exist.
	kept map[ID]bool

	mu      sync.Mutex
	created *os.File
	size    int64
	// places has the content that is stored already, by object id.
	places map[string]place
}

func (s *Store) newPack() *pack {
	p := &pack{store: s, kept: map[ID]bool{}, places: map[string]place{}}
	p.file = sync.OnceValues(func() (file *os.File, err error) {
		if err = os.MkdirAll(s.dir, 0o700); err == nil {
			p.created, err = os.CreateTemp(s.dir, "*.tmp")
		}
		return p.created, err
	})
	return p
}

// keep marks an older checkpoint as used, which spares it from pruning, and
// reports whether it still exists.
func (p *pack) keep(id ID) bool {
	exists, asked := p.store.touched[id]
	if !asked {
		exists = p.store.touch(id)
		p.store.touched[id] = exists
	}
	p.kept[id] = exists
	return exists
}

func (p *pack) fits(size int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return size <= maxFileSize && p.size+size <= p.store.config.MaxBytes/4
}

// claim returns the place of some content. If it is new, the caller must write
// it to w.
func (p *pack) claim(object string, size int64) (at place, w io.Writer, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at, ok := p.places[object]; ok {
		return at, nil, nil
	}
	file, err := p.file()
	if err != nil {
		return place{}, nil, err
	}
	at = place{pack: inSelf, offset: p.size}
	p.places[object] = at
	p.size += size
	return at, io.NewOffsetWriter(file, at.offset), nil
}

// finish appends the manifest and gives the file its name. It does not wait for
// the disk: whatever is read back is checked against its hash.
func (p *pack) finish(manifest []byte, path string) (size int64, err error) {
	file, err := p.file()
	if err != nil {
		return 0, err
	}
	_, err = file.WriteAt(manifest, p.size)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	return p.size + int64(len(manifest)), err
}

// discard removes the file, unless it was finished.
func (p *pack) discard() {
	if p.created != nil {
		_ = p.created.Close()
		_ = os.Remove(p.created.Name())
	}
}
