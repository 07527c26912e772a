package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/blitz-runner/blitz/runner/internal/pdf"
	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const (
	// maxReadLine keeps one minified line from crowding out the others.
	maxReadLine = 2000
	// maxCounted is the largest file that is read to its end only to count its lines.
	maxCounted = 256 << 20
	// readBuffer is larger than any line that is shown.
	readBuffer = 32 << 10
)

type readArgs struct {
	Path  string `json:"path"`
	Start whole  `json:"start_line"`
	End   whole  `json:"end_line"`
}

// whole is a JSON Schema integer, which may be written 10.0.
type whole float64

func (w whole) int() int { return int(max(-1<<30, min(w, 1<<31-1))) }

func (o Options) readFile() tool.Tool {
	kinds := "a text file or an image"
	if o.PDFs {
		kinds = "a text file, image or PDF"
	}
	return tool.New("read_file",
		"Read "+kinds+". Line numbers and their tabs are not in the file.",
		`{"type":"object","properties":{"path":{"type":"string"},"start_line":{"type":"integer"},"end_line":{"type":"integer"}},"required":["path"]}`,
		func(a readArgs) (*tool.Action, error) {
			start := max(a.Start.int(), 1)
			end := a.End.int()
			if a.Start < 0 || end > 0 && end < start {
				return nil, fmt.Errorf("lines %d to %d are no range; lines count from 1, and end_line is not before start_line", a.Start.int(), end)
			}
			p, err := o.resolveExisting(a.Path, safefs.Read)
			if err != nil {
				return nil, err
			}
			return reading(p, p.Name, func(ctx context.Context) (tool.Result, error) { return o.read(ctx, p, start, end) }), nil
		})
}

func (o Options) read(ctx context.Context, p safefs.Path, start, end int) (tool.Result, error) {
	f, info, err := p.Open()
	if errors.Is(err, safefs.ErrFolder) {
		return tool.Result{}, fmt.Errorf("%w; use list_files", err)
	} else if err != nil {
		return tool.Result{}, err
	}
	defer f.Close()
	digest := digestOpen(f, info)
	result, err := o.show(ctx, p, f, info, start, end)
	if err == nil {
		o.saw(p, digest)
	}
	return result, err
}

func (o Options) show(ctx context.Context, p safefs.Path, f *os.File, info fs.FileInfo, start, end int) (tool.Result, error) {
	if isNotebook(p.Name) {
		if result, shown, err := o.readNotebook(ctx, p, start, end); shown {
			return result, err
		}
	}
	// A declared encoding may cover every file, so pictures and PDFs are known by their own bytes.
	signature := make([]byte, 512)
	n, _ := f.ReadAt(signature, 0) // Reading on reports any error.
	if pdf.Is(signature[:n]) {
		return o.readPDF(p.Name, f)
	}
	if imageType(signature[:n]) != "" {
		image, err := ReadImage(f)
		if err != nil {
			return tool.Result{}, fmt.Errorf("%s: %w", p.Name, err)
		}
		return tool.Result{Output: fmt.Sprintf("[%s: %s, %d bytes]", p.Name, image.MediaType, len(image.Data)), Images: []model.Image{image}}, nil
	}
	r := bufio.NewReaderSize(charsetOf(p).Decode(f), readBuffer)
	if head, _ := r.Peek(readBuffer); search.IsBinary(head) {
		return tool.Result{}, fmt.Errorf("%s is a binary file of %d bytes; inspect it with a command", p.Name, info.Size())
	}
	lines := lineReader{ctx: ctx, r: r, mask: o.Mask}
	text, err := lines.page(start, end, info.Size() <= maxCounted)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", p.Name, err)
	}
	return tool.Result{Output: text}, nil
}

// A lineReader goes through a file of any size with one buffer.
type lineReader struct {
	ctx  context.Context
	r    *bufio.Reader
	mask func(string) string
	// passed counts the lines behind it.
	passed int
}

// page shows lines start to end, or to the file's end if end is not positive.
func (l *lineReader) page(start, end int, countAll bool) (string, error) {
	if err := l.skipTo(start - 1); err != nil {
		return "", err
	}
	limit := maxReadLine
	rest := "read this line alone for more"
	if start == end {
		limit = maxBody - 200
		rest = "use grep or a command for the rest"
	}
	var out []byte
	for end <= 0 || l.passed < end {
		line, size, err := l.next(limit)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		row := strconv.Itoa(l.passed) + "\t" + line
		if size > 0 {
			row += fmt.Sprintf("… [cut: the line has %d bytes; %s]", size, rest)
		}
		if len(out)+len(row) < maxBody {
			out = append(append(out, row...), '\n')
			continue
		}
		next := l.passed
		total := ""
		if countAll {
			if err := l.skipTo(1<<31 - 1); err != nil {
				return "", err
			}
			total = fmt.Sprintf(" of %d", l.passed)
		}
		return fmt.Sprintf("%s[Lines %d to %d%s. Continue with start_line=%d.]", out, start, next-1, total, next), nil
	}
	switch {
	case l.passed == 0:
		return "[The file is empty.]", nil
	case len(out) == 0:
		return "", fmt.Errorf("start_line %d is past the end: the file has %s", start, spelling.Count(l.passed, "line"))
	}
	return string(out), nil
}

// skipTo passes lines until n are behind it or the file ends.
func (l *lineReader) skipTo(n int) error {
	for midLine := false; l.passed < n; {
		chunk, err := l.r.Peek(readBuffer)
		if err != nil && !errors.Is(err, io.EOF) || l.ctx.Err() != nil {
			return errors.Join(l.ctx.Err(), err)
		}
		if len(chunk) == 0 {
			if midLine {
				l.passed++
			}
			break
		}
		lines := bytes.Count(chunk, []byte{'\n'})
		used := len(chunk)
		if l.passed+lines >= n {
			lines = n - l.passed
			used = 0
			for range lines {
				used += bytes.IndexByte(chunk[used:], '\n') + 1
			}
		}
		l.passed += lines
		midLine = chunk[used-1] != '\n'
		_, _ = l.r.Discard(used)
	}
	return nil
}

// next returns at most limit bytes of the next line, and its size if that cut it.
func (l *lineReader) next(limit int) (line string, size int, err error) {
	piece, err := l.r.ReadSlice('\n')
	if len(piece) == 0 {
		return "", 0, err
	}
	l.passed++
	line = validUTF8(string(trimEnding(piece)))
	for errors.Is(err, bufio.ErrBufferFull) {
		if err := l.ctx.Err(); err != nil {
			return "", 0, err
		}
		size += len(piece)
		piece, err = l.r.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if len(line) <= limit {
		return line, 0, err
	}
	return prose.Clip(l.mask(line), limit), size + len(trimEnding(piece)), err
}

func trimEnding(line []byte) []byte {
	if text, ok := bytes.CutSuffix(line, []byte{'\n'}); ok {
		return bytes.TrimSuffix(text, []byte{'\r'})
	}
	return line
}
