package sandbox

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	// MaxOutput is the most of a command's output that one result holds. It
	// leaves room for hints and a status in a tool's result.
	MaxOutput = headSize + tailSize + 2000
	// The tail is the larger part: that is where a build says what went wrong.
	headSize, tailSize = 8_000, 16_000
	// A longer output is also saved, up to maxSpill bytes, in one of the newest maxSpills files.
	maxSpill, maxSpills = 8 << 20, 16
)

// A capture keeps a bounded view of a command's output. Text is made plain
// first and masked second, so that no control byte can disguise a secret, and
// it is cut last, so that no cut can leave half of one.
type capture struct {
	spills *spills

	mu    sync.Mutex
	plain plainer
	mask  *secret.Stream
	watch *watch
	// These describe the output since the last take.
	head, tail []byte
	size, kept int64 // as written, and as plain text
	spill      *os.File
	spilled    int
}

func newCapture(masker *secret.Masker, spills *spills) *capture {
	return &capture{spills: spills, mask: masker.Stream()}
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += int64(len(data))
	c.keep(c.mask.Write(c.plain.write(data)))
	return len(data), nil
}

// finish ends the output. What is held back of one that was cut off may be
// the start of a secret, and is dropped.
func (c *capture) finish(complete bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if complete {
		c.keep(c.mask.Write(c.plain.flush()) + c.mask.Flush())
	}
}

func (c *capture) keep(text string) {
	const whole = headSize + tailSize
	if c.watch != nil {
		c.watch.write(text)
	}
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
		text = fmt.Sprintf("%s\n[… the middle is cut: the output has %d bytes%s …]\n%s",
			strings.ToValidUTF8(head, ""), c.size, c.closeSpill(), strings.ToValidUTF8(tail, ""))
	}
	if c.plain.binary {
		text += fmt.Sprintf("\n[the output has %d bytes and is not all text: control bytes were dropped; see them with od or xxd]\n", c.size)
	}
	c.head = nil
	c.tail = nil
	c.size = 0
	c.kept = 0
	c.spill = nil
	c.spilled = 0
	c.plain.binary = false
	return text, cut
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
