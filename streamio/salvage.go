package streamio

import (
	"strings"

	"github.com/goccy/go-json"
)

// A salvager finds the type and the id of a line that cannot be decoded, whose
// sender may be waiting for a result. It reads in pieces and keeps next to nothing,
// since the line may be too long to hold.
type salvager struct {
	kind, id string

	depth           int
	quoted, escaped bool
	// member is the start of the outermost object's present member, such as `"id": "7"`.
	member []byte
}

// maxMember is the size of the longest member that is looked at.
const maxMember = 1100

func (s *salvager) read(piece []byte) {
	for _, b := range piece {
		switch {
		case b == 0: // UTF-16 has one beside each of these characters.
			continue
		case s.escaped:
			s.escaped = false
		case s.quoted:
			s.escaped = b == '\\'
			s.quoted = b != '"'
		case b == '"':
			s.quoted = true
		case b == '{' || b == '[':
			s.depth++
			s.member = s.member[:0]
			continue
		case b == ',' || b == '}' || b == ']':
			s.endMember()
			if b != ',' {
				s.depth--
			}
			continue
		}
		if s.depth == 1 && len(s.member) < maxMember {
			s.member = append(s.member, b)
		}
	}
}

func (s *salvager) endMember() {
	key, written, _ := strings.Cut(string(s.member), ":")
	s.member = s.member[:0]
	written = strings.TrimSpace(written)
	var value string
	var number json.Number
	if json.Unmarshal([]byte(written), &value) != nil && json.Unmarshal([]byte(written), &number) == nil {
		value = number.String()
	}
	switch key = strings.ToLower(strings.TrimSpace(key)); {
	case key == `"type"` && s.kind == "":
		s.kind = value
	case key == `"id"` && s.id == "":
		s.id = value
	}
}

// mark says of the line's error whether that was a prompt, and which.
func (s *salvager) mark(bad *LineError) *LineError {
	s.endMember()
	if strings.EqualFold(s.kind, "user") {
		bad.Prompt = true
		bad.ID = s.id
	}
	return bad
}

func salvage(bad *LineError, line []byte) *LineError {
	var s salvager
	s.read(line)
	return s.mark(bad)
}

// ifNamed is for what may be no line at all, such as a file sent by mistake. Only an id shows that someone waits.
func (e *LineError) ifNamed() *LineError {
	e.Prompt = e.ID != ""
	return e
}
