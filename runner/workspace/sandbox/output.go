package sandbox

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/clean"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	// MaxOutput is the most of a command's output that one result holds. It
	// leaves room for hints and a status in a tool's result.
	MaxOutput = headSize + tailSize + liftedSize + 1000
	// The tail is the larger part: that is where a build says what went wrong.
	headSize, tailSize = 8_000, 16_000
	// liftedSize bounds the failure lines that are shown of the middle.
	liftedSize = 3_000
	// A longer output is also saved, up to maxSpill bytes, in one of the newest maxSpills files.
	maxSpill, maxSpills = 8 << 20, 16
)

// A capture keeps a bounded view of a command's output. Text is made plain
// first and masked second, so that no control byte can disguise a secret. Repeats
// are counted and it is cut last, so that no cut can leave half of one.
type capture struct {
	spills *spills

	mu    sync.Mutex
	plain clean.Plain
	mask  *secret.Stream
	// repeats is nil for output that is data, and watch but for a background command.
	repeats *clean.Repeats
	watch   *watch
	// These describe the output since the last take.
	head, tail []byte
	size, kept int64 // as written, and as plain text
	spill      *os.File
	spilled    int
}

// A use is what a command's output is for.
type use int

const (
	forReading use = iota
	forWatching
	forData
)

func newCapture(masker *secret.Masker, spills *spills, purpose use) *capture {
	c := &capture{spills: spills, mask: masker.Stream()}
	if purpose != forData {
		c.plain.Redraw = true
		c.repeats = &clean.Repeats{}
	}
	if purpose == forWatching {
		c.watch = &watch{mask: masker.Stream()}
	}
	return c
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += int64(len(data))
	if c.watch != nil {
		c.watch.take(data)
	}
	c.add(c.mask.Write(c.plain.Write(data)))
	return len(data), nil
}

// finish ends the output. What is held back of one that was cut off may be
// the start of a secret, and is dropped.
func (c *capture) finish(complete bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if complete {
		c.add(c.mask.Write(c.plain.Flush()) + c.mask.Flush())
	}
}

func (c *capture) add(masked string) {
	if c.repeats != nil {
		masked = c.repeats.Write(masked)
	}
	c.keep(masked)
}

func (c *capture) keep(text string) {
	const whole = headSize + tailSize
	if c.kept <= whole && c.kept+int64(len(text)) > whole {
		c.spill = c.spills.create()
		c.save(string(c.head) + string(c.tail))
	}
	c.save(text)
	c.kept += int64(len(text))
	room := min(headSize-len(c.head), len(text))
	c.head = append(c.head, text[:room]...)
	c.tail = append(c.tail, text[room:]...)
	if len(c.tail) > 4*tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailSize:]...)
	}
}

func (c *capture) save(text string) {
	if c.spill == nil || c.spilled == maxSpill {
		return
	}
	n, _ := c.spill.WriteString(text[:min(len(text), maxSpill-c.spilled)]) // a full disk shortens the copy
	c.spilled += n
}

// take returns the output since the last take.
func (c *capture) take() (text string, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(c.mask.Write(c.plain.Release()))
	if c.repeats != nil {
		c.keep(c.repeats.Flush())
	}
	text = string(c.head) + string(c.tail)
	if cut = c.kept > headSize+tailSize; cut {
		head := string(c.head)
		tail := string(c.tail[len(c.tail)-tailSize:])
		// Whole lines read better, unless they are long.
		if end := strings.LastIndexByte(head, '\n'); end > headSize-500 {
			head = head[:end]
		}
		if start := strings.IndexByte(tail, '\n'); start < 500 {
			tail = tail[start+1:]
		}
		failures := c.failures(len(head), c.kept-int64(len(tail)))
		text = fmt.Sprintf("%s\n[… the middle is cut: the output has %d bytes%s …]\n%s%s",
			strings.ToValidUTF8(head, ""), c.size, c.closeSpill(), failures, strings.ToValidUTF8(tail, ""))
	}
	binary, redrawn := c.plain.Losses()
	if redrawn && !binary {
		text = strings.TrimSuffix(text, "\n") + "\n[text that was drawn over is left out; cat -v shows it]\n"
	}
	if binary {
		text += fmt.Sprintf("\n[the output has %d bytes and is not all text: control bytes were dropped; see them with od or xxd]\n", c.size)
	}
	c.head = nil
	c.tail = nil
	c.size = 0
	c.kept = 0
	c.spill = nil
	c.spilled = 0
	return text, cut
}

// failures returns the lines that report a failure in a part of the saved copy.
func (c *capture) failures(from int, to int64) string {
	if c.spill == nil {
		return ""
	}
	saved := make([]byte, min(to, int64(c.spilled)))
	size, _ := c.spill.ReadAt(saved, 0) // A command may have shortened the file.
	lines, more := clean.Failures(string(saved[:size]), from, size, liftedSize)
	if lines == "" {
		return ""
	}
	// Commands can write to the copy, so it is not known to be plain.
	lines = "[its lines that report a failure:]\n" + clean.Text(lines)
	if more > 0 {
		return lines + fmt.Sprintf("[… and %d more; the output's end follows …]\n", more)
	}
	return lines + "[… the output's end follows …]\n"
}

func (c *capture) closeSpill() (where string) {
	if c.spill == nil {
		return ""
	}
	_ = c.spill.Close()
	if int64(c.spilled) < c.kept {
		return fmt.Sprintf("; the first %d are in %s", c.spilled, c.spill.Name())
	}
	return "; all are in " + c.spill.Name()
}

// spills are the saved copies of long outputs.
type spills struct {
	dir   string
	mu    sync.Mutex
	names []string
}

// create returns nil if no file can be made.
func (s *spills) create() *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = os.MkdirAll(s.dir, 0o700)
	file, err := os.CreateTemp(s.dir, "output-*.txt")
	if err != nil {
		return nil
	}
	if s.names = append(s.names, file.Name()); len(s.names) > maxSpills {
		_ = os.Remove(s.names[0])
		s.names = s.names[1:]
	}
	return file
}
