package secret

import "strings"

const (
	armour = "-----"
	// maxKeyGap is the most text between two lines of a key: a line number, a path, or PEM's own headers.
	maxKeyGap = 300
	// shortestKeyLine is the length from which base64 is taken for a whole line of a key.
	shortestKeyLine = 40
)

// privateKeys finds the base64 of PEM, OpenSSH and PGP private keys. Each line is
// a find of its own, so that line numbers, a diff's signs and JSON's escapes stay.
// One of the two armour lines is enough, since a page or a hunk may lack the other.
// Middle lines with neither look like any base64, and are not found.
func privateKeys(text string) (found []Found) {
	for from := 0; ; {
		at := strings.Index(text[from:], "PRIVATE KEY")
		if at < 0 {
			return found
		}
		at += from
		start := max(from, at-32)
		label := text[start:at]
		if strings.Contains(label, armour+"BEGIN ") {
			lines, end := keyLinesAfter(text, at)
			found = append(found, lines...)
			at = end
		} else if end := strings.Index(label, armour+"END "); end >= 0 {
			found = append(found, keyLinesBefore(text, from, start+end)...)
		}
		from = min(at+1, len(text))
	}
}

// keyLinesAfter reads from a key's first line to its last, or as far as it goes.
func keyLinesAfter(text string, at int) (lines []Found, end int) {
	end = at
	for at < len(text) && at-end <= maxKeyGap {
		if strings.HasPrefix(text[at:], armour+"END ") {
			return appendShortLine(lines, text, at), at
		}
		if strings.HasPrefix(text[at:], armour+"BEGIN ") {
			break
		}
		start, stop := base64At(text, at)
		if isKeyLine(text[start:stop]) {
			lines = append(lines, keyLine(text, start, stop))
			end = stop
		}
		at = max(stop, at+1)
	}
	return lines, end
}

// keyLinesBefore returns the lines that lead up to a key's last one.
func keyLinesBefore(text string, from, end int) (lines []Found) {
	last := from
	for at := from; at < end; {
		if at-last > maxKeyGap || strings.HasPrefix(text[at:], armour) {
			lines = nil
		}
		start, stop := base64At(text[:end], at)
		if isKeyLine(text[start:stop]) {
			lines = append(lines, keyLine(text, start, stop))
			last = stop
		}
		at = max(stop, at+1)
	}
	return appendShortLine(lines, text, end)
}

// base64At returns the base64 at a place, which may be none. It passes over an escape such as \n.
func base64At(text string, at int) (start, end int) {
	if at > 0 && text[at-1] == '\\' && (text[at] == 'n' || text[at] == 'r') {
		at++
	}
	length, _ := Span(text[at:], "+/=", len(text))
	return at, at + length
}

func isKeyLine(text string) bool {
	return len(text) >= shortestKeyLine && classChanges(text)*8 >= len(text)
}

func keyLine(text string, start, end int) Found {
	// Keys are wrapped at an even width, so an odd line starts with a diff's sign.
	if text[start] == '+' && (end-start)%2 == 1 {
		start++
	}
	return Found{Kind: "private key", Start: start, End: end}
}

// appendShortLine adds the remainder that stands between the whole lines and the armour at end.
func appendShortLine(lines []Found, text string, end int) []Found {
	if len(lines) == 0 {
		return nil
	}
	var short Found
	breaks := 0
	for at := lines[len(lines)-1].End; at < end && breaks < 2; {
		if text[at] == '\n' || strings.HasPrefix(text[at:], `\n`) {
			breaks++
		}
		start, stop := base64At(text[:end], at)
		if breaks == 1 && stop-start >= 4 {
			short = keyLine(text, start, stop)
		}
		at = max(stop, at+1)
	}
	if breaks < 2 || short.Kind == "" {
		return lines
	}
	return append(lines, short)
}
