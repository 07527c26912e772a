package ignore

import "strings"

// A rule is one line of an ignore file. Git's patterns differ from other
// globs: they work on bytes, and have named classes and no braces.
type rule struct {
	// name is the pattern for a name at any depth; if it is empty, parts
	// match the whole path, name by name.
	name  string
	parts []string
	// prefix and suffix are literal text at the ends of every match, which rules
	// out most paths at once.
	prefix, suffix   string
	negated, dirOnly bool
}

func parseRule(line string) (r rule, ok bool) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	text := strings.TrimRight(line, " ")
	if escapes := len(text) - len(strings.TrimRight(text, `\`)); escapes%2 == 1 && text != line {
		text += " "
	}
	text, r.negated = strings.CutPrefix(text, "!")
	text, r.dirOnly = strings.CutSuffix(text, "/")
	r.suffix = text[strings.LastIndexAny(text, `*?]\/`)+1:]
	start := strings.TrimPrefix(text, "/")
	r.prefix = start[:strings.IndexAny(start+"/", `*?[\/`)]
	if !strings.Contains(text, "/") {
		r.name = text
		return r, text != ""
	}
	r.parts = splitParts(strings.TrimPrefix(text, "/"))
	for i, part := range r.parts {
		if len(part) > 1 && strings.Trim(part, "*") == "" {
			r.parts[i] = "**"
		}
	}
	// At the end, ** is all that lies inside, but not the folder itself.
	if r.parts[len(r.parts)-1] == "**" {
		r.parts = append(r.parts, "*")
	}
	return r, true
}

// FileMatcher reads a pattern of .gitattributes, which has the same syntax. The
// function takes a file's path from that file's folder, with slashes.
func FileMatcher(pattern string) func(path string) bool {
	r, ok := parseRule(pattern)
	return func(path string) bool {
		return ok && !r.negated && !r.dirOnly && r.matches(path, path[strings.LastIndexByte(path, '/')+1:])
	}
}

// splitParts cuts a pattern at its slashes, but not inside a class such as [^/].
func splitParts(pattern string) (parts []string) {
	for rest := pattern; rest != ""; {
		c, after, _ := literalByte(rest)
		if rest[0] == '[' {
			after, _ = matchClass(after, 0)
		} else if c == '/' {
			parts = append(parts, pattern[:len(pattern)-len(rest)])
			pattern = after
		}
		rest = after
	}
	return append(parts, pattern)
}

func (r *rule) matches(path, name string) bool {
	if !strings.HasSuffix(name, r.suffix) {
		return false
	}
	if r.name != "" {
		return strings.HasPrefix(name, r.prefix) && matchName(r.name, name)
	}
	return strings.HasPrefix(path, r.prefix) && matchPath(r.parts, path)
}

// matchPath and matchName only ever go back to the latest wildcard, so no
// pattern takes exponential time.
func matchPath(parts []string, path string) bool {
	var retryParts []string
	var retryPath string
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case len(parts) > 0 && parts[0] == "**":
			parts = parts[1:]
			retryParts = parts
			retryPath = path
		case len(parts) > 0 && matchName(parts[0], name):
			parts = parts[1:]
			path = rest
		case retryPath == "":
			return false
		default:
			_, retryPath, _ = strings.Cut(retryPath, "/")
			parts = retryParts
			path = retryPath
		}
	}
	return len(parts) == 0
}

func matchName(pattern, name string) bool {
	var retryPattern, retryName string
	for name != "" {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			retryPattern = pattern
			retryName = name
		} else if rest, ok := matchByte(pattern, name[0]); ok {
			pattern = rest
			name = name[1:]
		} else if retryName != "" {
			retryName = retryName[1:]
			pattern = retryPattern
			name = retryName
		} else {
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}

func matchByte(pattern string, c byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], c)
	}
	want, rest, ok := literalByte(pattern)
	return rest, ok && want == c
}

func literalByte(pattern string) (c byte, rest string, ok bool) {
	if pattern = strings.TrimPrefix(pattern, `\`); pattern == "" {
		return 0, "", false
	}
	return pattern[0], pattern[1:], true
}

// matchClass starts after the opening bracket. A class that is never closed matches nothing.
func matchClass(pattern string, c byte) (rest string, ok bool) {
	negated := strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "^")
	if negated {
		pattern = pattern[1:]
	}
	found := false
	for first := true; first || !strings.HasPrefix(pattern, "]"); first = false {
		if class, after, ok := cutNamedClass(pattern); ok {
			ranges := namedClass(class)
			if ranges == "" {
				return "", false
			}
			for ; ranges != ""; ranges = ranges[2:] {
				found = found || ranges[0] <= c && c <= ranges[1]
			}
			pattern = after
			continue
		}
		var low byte
		if low, pattern, ok = literalByte(pattern); !ok {
			return "", false
		}
		high := low
		if len(pattern) > 1 && pattern[0] == '-' && pattern[1] != ']' {
			high, pattern, _ = literalByte(pattern[1:])
		}
		found = found || c == low || low <= c && c <= high
	}
	return pattern[1:], found != negated
}

func cutNamedClass(pattern string) (class, rest string, ok bool) {
	if pattern, ok = strings.CutPrefix(pattern, "[:"); !ok {
		return "", "", false
	}
	class, rest, closed := strings.Cut(pattern, "]")
	class, ok = strings.CutSuffix(class, ":")
	return class, rest, ok && closed
}

// namedClass returns a POSIX class as pairs of first and last byte.
func namedClass(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
		"punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}
