package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A PatchFile keeps a patch up to date as a session's changes grow. Only the parts
// of the files that changed are worked out and written again, so the cost of a turn
// does not grow with the turns before it. The zero PatchFile is that of an empty file.
type PatchFile struct {
	// parts are what the file holds, in order.
	parts []part
}

// A part is one file's share of a patch.
type part struct {
	change
	size  int64
	mixed bool
}

// Update makes the file, which holds what the last call left in it, the patch of
// the changes. Whatever the error, what it holds is a patch of whole files. If ctx
// ends first there is no error, and the files that it had no time for are omitted.
func (p *PatchFile) Update(ctx context.Context, file *os.File, changes *Changes) (Gaps, error) {
	files, omitted := changes.patchable()
	wanted := make(map[string]*change, len(files))
	for i := range files {
		wanted[files[i].name()] = &files[i]
	}
	end, err := p.dropOutdated(file, wanted)
	for _, part := range p.parts {
		delete(wanted, part.name())
	}
	missing := slices.DeleteFunc(slices.Clone(files), func(c change) bool { return wanted[c.name()] == nil })
	if err == nil {
		w := io.NewOffsetWriter(file, 0)
		_, _ = w.Seek(end, io.SeekStart) // This only counts.
		err = changes.writePatch(ctx, w, missing, func(written *change, mixed bool) {
			at, _ := w.Seek(0, io.SeekCurrent)
			p.parts = append(p.parts, part{change: *written, size: at - end, mixed: mixed})
			end = at
			delete(wanted, written.name())
		})
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		err = nil
	}
	gaps := Gaps{Omitted: omitted}
	for name := range wanted {
		gaps.Omitted = append(gaps.Omitted, name)
	}
	slices.Sort(gaps.Omitted)
	for _, part := range p.parts {
		if part.mixed {
			gaps.Mixed = append(gaps.Mixed, part.name())
		}
	}
	return gaps, errors.Join(err, file.Truncate(end))
}

// dropOutdated moves the parts that still hold over those that do not, and
// returns where they end.
func (p *PatchFile) dropOutdated(file *os.File, wanted map[string]*change) (end int64, err error) {
	parts := p.parts
	p.parts = parts[:0]
	var start int64
	for _, part := range parts {
		from := start
		start += part.size
		now := wanted[part.name()]
		if now == nil || !now.before.same(&part.before) || !now.after.same(&part.after) || len(now.foreign) != len(part.foreign) {
			continue
		}
		if from != end {
			if _, err := io.Copy(io.NewOffsetWriter(file, end), io.NewSectionReader(file, from, part.size)); err != nil {
				return end, err
			}
		}
		p.parts = append(p.parts, part)
		end += part.size
	}
	return end, nil
}

// NotePatch remembers whose patch a file holds, and HoldsPatch reports whether it
// is still that one. A note that is lost only makes an old patch be kept.
func (s *Store) NotePatch(path string, info fs.FileInfo, owner string) {
	overwrite(s.patchNote(path), s.patchMark(info, owner))
}

// HoldsPatch is described at [Store.NotePatch].
func (s *Store) HoldsPatch(path string, info fs.FileInfo, owner string) bool {
	note, _ := os.ReadFile(s.patchNote(path))
	return ID(note) == s.patchMark(info, owner)
}

func (s *Store) patchNote(path string) string {
	return filepath.Join(s.dir, string(hashName([]byte(path)))+".patch")
}

func (s *Store) patchMark(info fs.FileInfo, owner string) ID {
	return hashName(fmt.Append(nil, s.workspace, owner, info.Size(), info.ModTime().UnixNano()))
}
