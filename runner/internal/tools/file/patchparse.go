package file

import (
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// The markers of a patch.
const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	addVerb    = "*** Add File:"
	deleteVerb = "*** Delete File:"
	updateVerb = "*** Update File:"
	moveMarker = "*** Move to:"
	endOfFile  = "*** End of File"
)

// A section is what a patch does to one file.
type section struct {
	verb, path string
	content    string // of an added file
	moveTo     string
	hunks      []hunk
}

// A hunk is one change with its context.
type hunk struct {
	// anchors are lines to pass, in order, before looking for the hunk.
	anchors []string
	// before and after are its lines in the old and the new file.
	before, after []string
	atEnd         bool
}

func (h hunk) empty() bool { return len(h.before)+len(h.after) == 0 }

// parsePatch reads the format that OpenAI's models are trained on. What stands
// before and after the patch, such as a fence or a here-document, is ignored.
func parsePatch(input string) ([]section, error) {
	lines := splitLines(plainEndings(strings.TrimPrefix(input, bom)))
	begin := -1
	end := -1
	for i, line := range lines {
		if line = strings.TrimSpace(line); line == beginPatch && begin < 0 {
			begin = i
		} else if line == endPatch && begin >= 0 {
			end = i
		}
	}
	if begin < 0 {
		return nil, fmt.Errorf("the patch must start with the line %q", beginPatch)
	}
	if end < 0 {
		return nil, fmt.Errorf("the patch must end with the line %q; it may have been cut short", endPatch)
	}
	p := patchParser{lines: lines[:end], at: begin + 1}
	var sections []section
	for ; p.at < end; p.at++ {
		// Several patches in a row are one.
		if line := strings.TrimSpace(p.lines[p.at]); line == "" || line == beginPatch || line == endPatch {
			continue
		}
		s, err := p.section()
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch, %q: %w", p.at+1, prose.Clip(p.lines[p.at], 80), err)
		}
		sections = append(sections, s)
	}
	if sections == nil {
		return nil, errors.New("the patch names no file")
	}
	return sections, nil
}

// A patchParser stands on the last line that it has read.
type patchParser struct {
	lines []string
	at    int
}

func (p *patchParser) section() (s section, err error) {
	for _, verb := range []string{addVerb, deleteVerb, updateVerb} {
		if path, ok := strings.CutPrefix(p.lines[p.at], verb); ok {
			s.verb = verb
			s.path = strings.TrimSpace(path)
		}
	}
	switch {
	case s.path == "":
		err = fmt.Errorf("expected %q, %q or %q and a path", addVerb, updateVerb, deleteVerb)
	case s.verb == addVerb:
		s.content, err = p.content()
	case s.verb == updateVerb:
		err = p.update(&s)
	}
	return s, err
}

// next reads a line of the current section. Blank lines at its end only set
// it apart from the next.
func (p *patchParser) next() (line string, blanks int, ok bool) {
	i := p.at + 1
	for i < len(p.lines) && p.lines[i] == "" {
		i++
	}
	if i == len(p.lines) {
		return "", 0, false
	}
	line = p.lines[i]
	if strings.HasPrefix(line, "*** ") && !strings.HasPrefix(line, moveMarker) && !strings.HasPrefix(line, endOfFile) {
		return "", 0, false
	}
	blanks = i - p.at - 1
	p.at = i
	return line, blanks, true
}

func (p *patchParser) content() (string, error) {
	var content strings.Builder
	for line, blanks, ok := p.next(); ok; line, blanks, ok = p.next() {
		if strings.HasPrefix(line, endOfFile) {
			break
		}
		if line[0] != '+' {
			return "", errors.New("each line of an added file starts with +")
		}
		content.WriteString(strings.Repeat("\n", blanks) + line[1:] + "\n")
	}
	return content.String(), nil
}

func (p *patchParser) update(s *section) error {
	var h hunk
	flush := func() {
		if !h.empty() {
			s.hunks = append(s.hunks, h)
			h = hunk{}
		}
	}
	for line, blanks, ok := p.next(); ok; line, blanks, ok = p.next() {
		switch {
		case strings.HasPrefix(line, moveMarker):
			if s.moveTo = strings.TrimSpace(line[len(moveMarker):]); s.moveTo == "" {
				return errors.New("the new path is missing")
			}
		case strings.HasPrefix(line, endOfFile):
			h.atEnd = !h.empty()
			flush()
		case strings.HasPrefix(line, "@@"):
			flush()
			if anchor := anchorOf(line); anchor != "" {
				h.anchors = append(h.anchors, anchor)
			}
		case strings.ContainsRune(" -+", rune(line[0])):
			// Inside a hunk, an empty line is context that lost its space.
			if !h.empty() {
				h.before = append(h.before, make([]string, blanks)...)
				h.after = append(h.after, make([]string, blanks)...)
			}
			if line[0] != '+' {
				h.before = append(h.before, line[1:])
			}
			if line[0] != '-' {
				h.after = append(h.after, line[1:])
			}
		case !strings.HasPrefix(line, `\ No newline`):
			return errors.New("each line of a hunk starts with a space, - or +")
		}
	}
	flush()
	if s.hunks == nil && s.moveTo == "" {
		return errors.New("the update has no changes")
	}
	return nil
}

// anchorOf drops the line numbers of a unified diff's header, which models
// write at times and seldom get right.
func anchorOf(header string) string {
	anchor := header[len("@@"):]
	if numbers, rest, ok := strings.Cut(anchor, "@@"); ok && strings.Trim(numbers, " -+,0123456789") == "" {
		anchor = rest
	}
	return strings.TrimSpace(anchor)
}
