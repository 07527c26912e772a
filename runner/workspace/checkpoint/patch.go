package checkpoint

import (
	"bufio"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Diff shows the changes to a person, as a unified diff. A binary file, or one
// that was too large to copy, gets one line.
func (c *Changes) Diff(ctx context.Context) (string, error) {
	var diff strings.Builder
	w := diffWriter{Writer: bufio.NewWriter(&diff)}
	files := c.files()
	r, err := c.store.newReader(ctx, sidesOf(files))
	if err != nil {
		return "", err
	}
	defer r.close()
	for i := range files {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		file := &files[i]
		if !file.recorded() {
			w.printf("File %s changed, and was too large to copy or could not be read\n", quote(file.name()))
		} else if _, err := r.write(w, file.name(), file, c.Mask); err != nil {
			return "", err
		}
	}
	err = w.Flush()
	return diff.String(), err
}

// Gaps are the files for which a patch is not exactly the changes.
type Gaps struct {
	// Omitted are outside the repository, or have no copy.
	Omitted []string
	// Mixed also hold edits by someone else, which touch the same lines.
	Mixed []string
}

// Patch writes the changes in the form that "git apply" takes, with binaries,
// run bits and links. In a repository its paths start at the top folder, as git
// expects. It holds one file in memory at a time.
func (c *Changes) Patch(ctx context.Context, w io.Writer) (Gaps, error) {
	files, omitted := c.patchable()
	gaps := Gaps{Omitted: omitted}
	err := c.writePatch(ctx, w, files, func(file *change, mixed bool) {
		if mixed {
			gaps.Mixed = append(gaps.Mixed, file.name())
		}
	})
	return gaps, err
}

// Uncopied lists the new files that no patch can hold, since they have no copy.
func (c *Changes) Uncopied() (names []string) {
	for _, file := range c.list {
		if !file.before.exists() && !file.recorded() {
			names = append(names, file.name())
		}
	}
	return names
}

// patchable returns the files that a patch can hold, and the names of the others.
// Large ones come last, so that a patch that is cut short lacks the fewest.
func (c *Changes) patchable() (files []change, omitted []string) {
	folder := c.store.lenderAt(c.store.workspace).folder
	var large []change
	for _, file := range c.files() {
		switch {
		case !file.recorded() || !filepath.IsLocal(path.Join(folder, file.name())):
			omitted = append(omitted, file.name())
		case max(file.before.size, file.after.size) > largeFile:
			large = append(large, file)
		default:
			files = append(files, file)
		}
	}
	return append(files, large...), omitted
}

// writePatch calls written once all of a file's part has reached out.
func (c *Changes) writePatch(ctx context.Context, out io.Writer, files []change, written func(file *change, mixed bool)) error {
	s := c.store
	l := s.lenderAt(s.workspace)
	w := diffWriter{Writer: bufio.NewWriterSize(untilDone{ctx, out}, 64<<10), idSize: l.idSize()}
	r, err := s.newReader(ctx, sidesOf(files))
	if err != nil {
		return err
	}
	defer r.close()
	for i := range files {
		mixed, err := r.write(w, path.Join(l.folder, files[i].name()), &files[i], c.Mask)
		if err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		written(&files[i], mixed)
	}
	return nil
}

// sidesOf returns the entries whose content a diff reads. A reader repoints them,
// so the edits of others, which the store's own lists share, are copied first.
func sidesOf(files []change) (sides []*entry) {
	for i := range files {
		file := &files[i]
		file.foreign = slices.Clone(file.foreign)
		sides = append(sides, &file.before, &file.after)
		sides = append(sides, sidesOf(file.foreign)...)
	}
	return sides
}

func (r *reader) write(w diffWriter, name string, file *change, mask func(name, before, after string) (string, string)) (mixed bool, err error) {
	before, err := r.side(&file.before)
	if err != nil {
		return false, err
	}
	after, apart, err := r.ownSide(file)
	if err != nil {
		return false, err
	}
	if mask != nil {
		before.data, after.data = mask(name, before.data, after.data)
	}
	w.file(name, before, after)
	return !apart, nil
}

// untilDone is a writer that fails once its context has ended.
type untilDone struct {
	ctx context.Context
	w   io.Writer
}

func (u untilDone) Write(data []byte) (int, error) {
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return u.w.Write(data)
}
