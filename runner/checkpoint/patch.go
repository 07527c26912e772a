package checkpoint

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/linediff"
)

// Diff shows the changes to a person, as a unified diff. A binary file, or one
// that was too large to copy, gets one line.
func (c *Changes) Diff(ctx context.Context) (string, error) {
	w := &patchWriter{}
	err := c.write(ctx, w, c.files())
	return w.String(), err
}

// Patch returns the changes in the form that "git apply" takes, with binaries,
// run bits and links. In a repository its paths start at the top folder, as git
// expects. Omitted are files outside that folder, and those too large to copy.
func (c *Changes) Patch(ctx context.Context) (patch []byte, omitted []string, err error) {
	l := c.store.lenderAt(c.store.workspace)
	w := &patchWriter{folder: l.folder, idSize: l.idSize()}
	var files []change
	for _, file := range c.files() {
		if file.recorded() && filepath.IsLocal(path.Join(l.folder, file.name())) {
			files = append(files, file)
		} else {
			omitted = append(omitted, file.name())
		}
	}
	err = c.write(ctx, w, files)
	return w.Bytes(), omitted, err
}

func (c *Changes) write(ctx context.Context, w *patchWriter, files []change) error {
	var needed []*entry
	for i := range files {
		needed = append(needed, &files[i].before, &files[i].after)
	}
	r, err := c.store.newReader(ctx, needed)
	if err != nil {
		return err
	}
	defer r.close()
	for _, file := range files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !file.recorded() {
			fmt.Fprintf(w, "File %s changed, and was too large to copy or could not be read\n", quote(file.name()))
			continue
		}
		before, after := side{mode: gitMode(&file.before)}, side{mode: gitMode(&file.after)}
		if before.data, err = r.content(&file.before); err != nil {
			return err
		}
		if after.data, err = r.content(&file.after); err != nil {
			return err
		}
		name := path.Join(w.folder, file.name())
		if before.mode != "" && after.mode != "" && file.before.isLink() != file.after.isLink() {
			// Git spells a change of type as a deletion and a creation.
			w.file(name, before, side{})
			before = side{}
		}
		w.file(name, before, after)
	}
	return nil
}

// A side is a file before or after its change. Its mode is empty if it is absent.
type side struct {
	mode string
	data []byte
}

func gitMode(e *entry) string {
	switch {
	case !e.exists():
		return ""
	case e.isLink():
		return "120000"
	case e.mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

type patchWriter struct {
	bytes.Buffer
	folder string
	// idSize is zero in a diff for people, which has no binary content.
	idSize int
}

func (w *patchWriter) file(name string, before, after side) {
	sameData := bytes.Equal(before.data, after.data)
	if sameData && before.mode == after.mode {
		return // only permissions that git does not record have changed
	}
	from, to := quote("a/"+name), quote("b/"+name)
	fmt.Fprintf(w, "diff --git %s %s\n", from, to)
	switch {
	case before.mode == "":
		from = "/dev/null"
		fmt.Fprintf(w, "new file mode %s\n", after.mode)
	case after.mode == "":
		to = "/dev/null"
		fmt.Fprintf(w, "deleted file mode %s\n", before.mode)
	case before.mode != after.mode:
		fmt.Fprintf(w, "old mode %s\nnew mode %s\n", before.mode, after.mode)
	}
	if w.idSize != 0 && (!sameData || before.mode == "" || after.mode == "") {
		fmt.Fprintf(w, "index %s..%s", w.objectID(before), w.objectID(after))
		if before.mode == after.mode {
			w.WriteString(" " + after.mode)
		}
		w.WriteByte('\n')
	}
	switch isText := !bytes.Contains(before.data, []byte{0}) && !bytes.Contains(after.data, []byte{0}); {
	case sameData:
	case isText:
		old := string(before.data)
		w.WriteString(linediff.Unified(label(from), label(to), old, linediff.Edits(old, string(after.data))))
	case w.idSize == 0:
		fmt.Fprintf(w, "Binary files %s and %s differ\n", from, to)
	default:
		// The second literal lets the patch be applied in reverse.
		w.WriteString("GIT binary patch\n")
		w.literal(after.data)
		w.literal(before.data)
	}
}

func (w *patchWriter) objectID(s side) string {
	if s.mode == "" {
		return strings.Repeat("00", w.idSize)
	}
	return hex.EncodeToString([]byte(objectOf(w.idSize, s.data)))
}

// literal writes data deflated, in git's own base 85. A line starts with a
// letter that says how many bytes it holds, from 1 to 52.
func (w *patchWriter) literal(data []byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var deflated bytes.Buffer
	z := zlib.NewWriter(&deflated)
	_, _ = z.Write(data) // a buffer cannot fail
	_ = z.Close()
	fmt.Fprintf(w, "literal %d\n", len(data))
	for deflated.Len() > 0 {
		var line [52]byte
		n := copy(line[:], deflated.Next(len(line)))
		w.WriteByte(digits[9+n])
		for at := 0; at < n; at += 4 {
			word := binary.BigEndian.Uint32(line[at:])
			for scale := uint32(85 * 85 * 85 * 85); scale > 0; scale /= 85 {
				w.WriteByte(digits[word/scale%85])
			}
		}
		w.WriteByte('\n')
	}
	w.WriteByte('\n')
}

// label ends a name that has spaces with a tab, so that no part of it is taken for a date.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote writes a name with control characters, quotes or backslashes as a C string.
func quote(name string) string {
	var escaped []byte
	for _, c := range []byte(name) {
		if c < ' ' || c == '"' || c == '\\' || c == 0x7f {
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	if len(escaped) == len(name) {
		return name
	}
	return `"` + string(escaped) + `"`
}
