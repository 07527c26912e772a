package secret

import (
	"slices"
	"strings"
)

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
// For middle lines with neither, see [looseKeyLines].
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

// looseKeyLines finds base64 that is wrapped as a key is, at PEM's 64 columns or OpenSSH's 70, with
// no armour line to say what it is. That is good enough to hide a line, but not to refuse a change.
func looseKeyLines(text string) (found []Found) {
	const pemWidth, sshWidth = 64, 70
	for at := 0; at+pemWidth <= len(text); {
		// As in appendInLongWords, most bytes are skipped unread.
		gap := at + pemWidth - 1
		for gap >= at && isBase64(text[gap]) {
			gap--
		}
		if gap >= at {
			at = gap + 1
			continue
		}
		start, end := base64At(text, at)
		at = end + 1
		if !isKeyLine(text[start:end]) {
			continue
		}
		line := keyLine(text, start, end)
		width := line.End - line.Start
		if (width == pemWidth || width == sshWidth) && looksLikeBase64(text[line.Start:line.End]) && standsAlone(text[:start], text[end:]) {
			found = append(found, line)
		}
	}
	return found
}

func isBase64(c byte) bool { return IsAlnum(c) || c == '+' || c == '/' || c == '=' }

// looksLikeBase64 is false of a hash in hex, and of a name. Two in five of base64's
// characters are small letters, and over two in three of a name's.
func looksLikeBase64(text string) bool {
	counts := countClasses(text)
	hasBothCases := counts[capital]*6 >= len(text) && counts[small]*6 >= len(text)
	isWords := counts[small]*3 > len(text)*2
	return hasBothCases && !isWords && !strings.Contains(strings.TrimRight(text, "="), "=")
}

// standsAlone reports whether a value, between two texts, is all of a line or of a string.
func standsAlone(before, after string) bool {
	if strings.HasSuffix(before, "sha384-") {
		return false // A lock file's hash has that width too.
	}
	after = strings.TrimLeft(after, " ")
	return after == "" || strings.IndexByte("\r\n\\\"'`", after[0]) >= 0
}

// withoutPublicLines drops the finds that an armour line shows to be a certificate's, or the like.
func withoutPublicLines(found []Found, text string) []Found {
	var public []Found
	previous := 0
	for at := 0; len(found) > 0; {
		next := strings.Index(text[at:], armour)
		if next < 0 {
			break
		}
		at += next + len(armour)
		label, _, _ := strings.Cut(text[at:min(at+48, len(text))], armour)
		begins := strings.HasPrefix(label, "BEGIN ")
		if !begins && !strings.HasPrefix(label, "END ") {
			continue
		}
		if !strings.Contains(label, "PRIVATE KEY") {
			public = append(public, armouredLines(text, previous, at, begins)...)
		}
		previous = at
	}
	public = merge(public)
	return slices.DeleteFunc(found, func(line Found) bool {
		_, isPublic := slices.BinarySearchFunc(public, line.End, func(other Found, end int) int { return other.End - end })
		return isPublic
	})
}

// armouredLines returns the lines that follow a first armour line, or lead up to a last one.
// at is the place of its label, and previous that of the one before.
func armouredLines(text string, previous, at int, begins bool) []Found {
	if begins {
		lines, _ := keyLinesAfter(text, at)
		return lines
	}
	return keyLinesBefore(text, previous, at-len(armour))
}
