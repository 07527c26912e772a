package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// The bounds on what a failed edit quotes from the file.
const (
	maxCandidates     = 5
	maxCandidateLines = 20
	maxCandidateLine  = 280
)

// ambiguous shows the places, by their offsets, that a text of some lines matches.
func ambiguous(what, remedy, view string, offsets []int, lines int) error {
	places := spelling.Count(len(offsets), "place")
	if len(offsets) > maxCandidates {
		places = fmt.Sprintf("more than %d places", maxCandidates)
		offsets = offsets[:maxCandidates]
	}
	doc := newDocument(view)
	var quotes []string
	for _, offset := range offsets {
		line := strings.Count(view[:offset], "\n")
		quotes = append(quotes, doc.quote(line-1, line+lines+1))
	}
	return fmt.Errorf("%s matches %s; %s:\n%s", what, places, remedy, strings.Join(slices.Compact(quotes), "--\n"))
}

func (d *document) misindented(what string, from, to int) error {
	return fmt.Errorf("%s matches only if indentation is ignored, and its lines are nested differently from the file's; copy them as they are:\n%s", what, d.quote(from, to))
}

// missing shows the places that are most like the lines that were not found.
func (d *document) missing(what string, want []string) error {
	var quotes []string
	for _, line := range d.nearest(want) {
		// In a long passage, the part that differs is the part to see.
		from := line
		for i := 0; i < len(want) && len(want) > maxCandidateLines && from < len(d.lines) && sameWords(want[i], d.lines[from]); i++ {
			from++
		}
		quotes = append(quotes, d.quote(max(line, from-3)-1, line+len(want)+1))
	}
	if hint := d.lookAlikeHint(want); hint != "" {
		return fmt.Errorf("%s was not found. %s\n%s", what, hint, strings.Join(quotes, "--\n"))
	}
	if quotes == nil {
		return fmt.Errorf("%s was not found, nor anything like it; read the file again", what)
	}
	return fmt.Errorf("%s was not found; the nearest text is:\n%s", what, strings.Join(quotes, "--\n"))
}

func sameWords(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

// nearest lets each line of the file vote, by its likeness to one of the first
// wanted lines, for the place where want would then begin.
func (d *document) nearest(want []string) []int {
	votes := make([]float64, len(d.lines)+1)
	// The budget keeps a failed edit of a huge file quick.
	budget := 64 << 20
	for i, line := range want[:min(len(want), maxCandidateLines)] {
		if line = strings.TrimSpace(line); line == "" || budget < 0 {
			continue
		}
		budget -= len(d.view)
		var pairs [1 << 16]bool
		for j := 1; j < len(line); j++ {
			pairs[int(line[j-1])<<8|int(line[j])] = true
		}
		for at, have := range d.lines {
			have = strings.TrimSpace(have)
			shared := 0
			for j := 1; j < len(have); j++ {
				if pairs[int(have[j-1])<<8|int(have[j])] {
					shared++
				}
			}
			likeness := float64(shared) / float64(max(len(have), len(line)))
			if have == line {
				likeness = 1.2 // in a log or a table, many other lines have the same pairs
			}
			if likeness > 0.4 {
				votes[max(at-i, 0)] += likeness * likeness * float64(min(len(line), 40))
			}
		}
	}
	var places []int
	for best := slices.Max(votes); len(places) < 3; {
		top := slices.Max(votes)
		if top == 0 || top < 0.8*best {
			break
		}
		at := slices.Index(votes, top)
		places = append(places, at)
		votes[at] = 0
	}
	return places
}

// quote numbers lines as read_file does.
func (d *document) quote(from, to int) string {
	var out strings.Builder
	from = max(from, 0)
	for i := from; i < min(to, from+maxCandidateLines, len(d.lines)); i++ {
		// A line is whole or absent, since a cut could leave half of a secret.
		line := d.lines[i]
		if len(line) > maxCandidateLine {
			line = fmt.Sprintf("[a line of %d bytes]", len(line))
		}
		fmt.Fprintf(&out, "%d\t%s\n", i+1, line)
	}
	return out.String()
}
