package review

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// A Position is where a finding lies in a diff.
type Position struct {
	File
	// First and Last are the same for one line. A range lies within one hunk.
	First, Last Line
	// Whole says that the position covers all of the finding's lines.
	Whole bool
	// around is the text of the last line and its neighbours.
	around string
}

// Locate finds a finding's last line in the diff, or returns nil.
func (d Diff) Locate(f Finding) *Position {
	for _, file := range d {
		if f.Line > 0 && (file.Path == f.Path || f.Removed && file.OldPath == f.Path) {
			if p := file.locate(f); p != nil {
				return p
			}
		}
	}
	return nil
}

func (f File) locate(finding Finding) (p *Position) {
	var previous string
	var first *Line
	for opensHunk, line := range f.lines() {
		if p != nil {
			if !opensHunk {
				p.around += "\n" + line.Text
			}
			break
		}
		if opensHunk {
			previous = ""
			first = nil
		}
		number := line.New
		if finding.Removed {
			number = line.Old
		}
		if number == finding.StartLine && number != 0 {
			first = new(line)
		}
		if number == finding.Line {
			p = &Position{File: f, First: line, Last: line, Whole: finding.StartLine == 0 || first != nil, around: previous + "\n" + line.Text}
			if first != nil {
				p.First = *first
			}
		}
		previous = line.Text
	}
	return p
}

// Fingerprint names a finding in a way that outlasts rewording and moved lines:
// by the code that it is at or, if that is nil, by its title.
func (f Finding) Fingerprint(at *Position) string {
	subject := strings.ToLower(f.Title)
	if at != nil {
		subject = at.around
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(f.Path+"\x00"+prose.OneLine(subject))))
}

// Gap places a finding about removed lines in the file as it is after the change,
// for a format that knows no other: on the line before the gap, or else the first.
func (d Diff) Gap(f Finding) (path string, line int) {
	for _, file := range d {
		if file.Path != f.Path && file.OldPath != f.Path {
			continue
		}
		line = 1
		for _, l := range file.lines() {
			line = max(line, l.New)
			if l.Old == f.Line {
				return file.Path, line
			}
		}
		return file.Path, 1
	}
	return f.Path, 1
}
