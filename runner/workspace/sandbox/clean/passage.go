package clean

import "strings"

// A passage follows the lines that mean something only together: those of a diff's
// hunk, and those of a private key.
type passage struct{ inHunk, inKey bool }

// holds takes each line in turn, and reports whether it is part of one.
func (p *passage) holds(line string) bool {
	switch {
	case strings.HasPrefix(line, "@@"):
		p.inHunk = true
	case p.inHunk && line != "" && strings.IndexByte("+- \\\n", line[0]) < 0:
		p.inHunk = false
	}
	if strings.Contains(line, "PRIVATE KEY") {
		p.inKey = strings.Contains(line, "BEGIN ") && !strings.Contains(line, "END ")
	}
	return p.inHunk || p.inKey
}
