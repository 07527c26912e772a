package checkpoint

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/linediff"
)

// largeFile is the size from which speed counts for more than a short patch.
const largeFile = 1 << 20

const linkMode = "120000"

// A side is a file before or after its change. Its mode is empty if it is absent.
type side struct{ mode, data string }

func (s side) isBinary() bool { return strings.Contains(s.data, "\x00") }
func (s side) isText() bool   { return s.mode != "" && s.mode != linkMode && !s.isBinary() }

func gitMode(e *entry) string {
	switch {
	case !e.exists():
		return ""
	case e.isLink():
		return linkMode
	case e.mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// A diffWriter writes git's format. Its Flush reports any error.
type diffWriter struct {
	*bufio.Writer
	// idSize is zero in a diff for people, which has no binary content.
	idSize int
}

func (w diffWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func (w diffWriter) file(name string, before, after side) {
	if before.mode != "" && after.mode != "" && (before.mode == linkMode) != (after.mode == linkMode) {
		// Git spells a change of type as a deletion and a creation.
		w.file(name, before, side{})
		before = side{}
	}
	sameData := before.data == after.data
	if sameData && before.mode == after.mode {
		return // only permissions that git does not record have changed
	}
	from := quote("a/" + name)
	to := quote("b/" + name)
	w.printf("diff --git %s %s\n", from, to)
	switch {
	case before.mode == "":
		from = "/dev/null"
		w.printf("new file mode %s\n", after.mode)
	case after.mode == "":
		to = "/dev/null"
		w.printf("deleted file mode %s\n", before.mode)
	case before.mode != after.mode:
		w.printf("old mode %s\nnew mode %s\n", before.mode, after.mode)
	}
	if w.idSize != 0 && (!sameData || before.mode == "" || after.mode == "") {
		w.printf("index %s..%s", w.objectID(before), w.objectID(after))
		if before.mode == after.mode {
			w.printf(" %s", after.mode)
		}
		w.printf("\n")
	}
	switch {
	case sameData:
	case !before.isBinary() && !after.isBinary():
		w.text(label(from), label(to), before.data, after.data)
	case w.idSize == 0:
		w.printf("Binary files %s and %s differ\n", from, to)
	default:
		// The second literal lets the patch be applied in reverse.
		w.printf("GIT binary patch\n")
		w.literal(after.data)
		w.literal(before.data)
	}
}

// text writes a new or deleted file line by line: to compare it with nothing
// would take many times its size in memory.
func (w diffWriter) text(from, to, before, after string) {
	if before != "" && after != "" {
		_, _ = w.WriteString(linediff.Unified(from, to, before, linediff.Edits(before, after)))
		return
	}
	w.printf("--- %s\n+++ %s\n@@ -%s +%s @@\n", from, to, allLines(before), allLines(after))
	mark := byte('+')
	text := after
	if after == "" {
		mark = '-'
		text = before
	}
	for line := range strings.Lines(text) {
		_ = w.WriteByte(mark)
		_, _ = w.WriteString(line)
	}
	if !strings.HasSuffix(text, "\n") {
		w.printf("\n\\ No newline at end of file\n")
	}
}

// allLines is the range of a hunk that holds a whole text.
func allLines(text string) string {
	switch lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; {
	case text == "":
		return "0,0"
	case lines == 1:
		return "1"
	default:
		return fmt.Sprintf("1,%d", lines)
	}
}

func (w diffWriter) objectID(s side) string {
	if s.mode == "" {
		return strings.Repeat("00", w.idSize)
	}
	h := newObjectHash(w.idSize, int64(len(s.data)))
	_ = writeInPieces(h, s.data) // A hash cannot fail.
	return hex.EncodeToString(h.Sum(nil))
}

// literal writes data deflated, in git's own base 85.
func (w diffWriter) literal(data string) {
	level := zlib.DefaultCompression
	if len(data) > largeFile {
		level = zlib.BestSpeed
	}
	w.printf("literal %d\n", len(data))
	lines := &base85Lines{out: w}
	deflater, _ := zlib.NewWriterLevel(lines, level) // The level is valid.
	if writeInPieces(deflater, data) == nil && deflater.Close() == nil {
		_ = lines.endLine()
	}
	w.printf("\n")
}

// writeInPieces spares a large text the copy that making bytes of it takes.
func writeInPieces(w io.Writer, text string) error {
	piece := make([]byte, min(len(text), 64<<10))
	for text != "" {
		n := copy(piece, text)
		if _, err := w.Write(piece[:n]); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}

// base85Lines encodes 52 bytes a line, after a letter that says how many it holds.
type base85Lines struct {
	out  diffWriter
	line [52]byte
	used int
}

func (l *base85Lines) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := copy(l.line[l.used:], rest)
		l.used += n
		rest = rest[n:]
		if l.used == len(l.line) {
			if err := l.endLine(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (l *base85Lines) endLine() error {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	if l.used == 0 {
		return nil
	}
	clear(l.line[l.used:])
	text := append(l.out.AvailableBuffer(), digits[9+l.used])
	for at := 0; at < l.used; at += 4 {
		word := binary.BigEndian.Uint32(l.line[at:])
		text = append(text, digits[word/(85*85*85*85)], digits[word/(85*85*85)%85], digits[word/(85*85)%85], digits[word/85%85], digits[word%85])
	}
	l.used = 0
	_, err := l.out.Write(append(text, '\n'))
	return err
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
