package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxAnswerBytes = 8 << 20
	// maxCandidates bounds the values tried in fences, and again in prose.
	maxCandidates = 256
	// maxUnclosed bounds the stray brackets of one stretch of prose, since each
	// costs a pass over the rest of it.
	maxUnclosed = 32
)

// Find returns, as compact JSON, the value in an answer that meets the schema.
// That is the whole answer if it is JSON; otherwise the last valid value in a
// code fence or, failing that, in the prose. A part of a larger value is never
// taken for the answer. The error is fit to send back to the model.
func (s *Schema) Find(answer string) (json.RawMessage, error) {
	if len(answer) > maxAnswerBytes {
		return nil, fmt.Errorf("the answer is longer than %d MiB", maxAnswerBytes>>20)
	}
	defer s.effort.begin(len(answer))()
	problem := errors.New("the answer holds no JSON value")
	longest := 0
	for _, candidate := range candidates(strings.TrimSpace(strings.TrimPrefix(answer, "\ufeff"))) {
		// The "[ ]" of a checklist must not stand in for a list that was wrong.
		if longest > 0 && emptiness(candidate) > 0 {
			continue
		}
		value, err := decode([]byte(candidate))
		if err != nil {
			err = fmt.Errorf("the answer's value cannot be read: %w", err)
		} else if err = s.validate(value); err != nil {
			err = fmt.Errorf("the answer's JSON does not meet the schema:\n%w", err)
		} else {
			return compact([]byte(candidate)), nil
		}
		if len(candidate) > longest {
			problem = err
			longest = len(candidate)
		}
	}
	return nil, problem
}

// candidates returns what may be the answer's value, the likeliest first.
func candidates(answer string) []string {
	if json.Valid([]byte(answer)) {
		return []string{answer}
	}
	var fenced, loose []string
	for _, part := range splitFences(answer) {
		text := strings.TrimSpace(part.text)
		switch {
		case !part.fenced:
			loose = append(loose, bracketed(text)...)
		case json.Valid([]byte(text)):
			fenced = append(fenced, text)
		case part.language == "" || strings.HasPrefix(part.language, "json"):
			fenced = append(fenced, bracketed(text)...)
		}
	}
	// A string, a number or a boolean can be told from prose only on a line of its own.
	if last := strings.Trim(answer[strings.LastIndexByte(answer, '\n')+1:], "`* \t"); json.Valid([]byte(last)) && !strings.ContainsAny(last[:1], "{[") {
		loose = append(loose, last)
	}
	slices.Reverse(fenced)
	slices.Reverse(loose)
	loose = loose[:min(len(loose), maxCandidates)]
	slices.SortStableFunc(loose, func(a, b string) int { return emptiness(a) - emptiness(b) })
	return append(fenced[:min(len(fenced), maxCandidates)], loose...)
}

func emptiness(candidate string) int {
	if strings.Trim(candidate, "[]{} ") == "" {
		return 1
	}
	return 0
}

type part struct {
	text, language string
	fenced         bool
}

// splitFences cuts Markdown at its fence lines, which valid JSON never holds.
func splitFences(answer string) []part {
	var parts []part
	var current part
	start := 0
	offset := 0
	for line := range strings.Lines(answer) {
		trimmed := strings.TrimSpace(line)
		language := strings.TrimSpace(strings.TrimLeft(trimmed, "`~"))
		if (strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~")) && !strings.ContainsAny(language, "`{[") {
			current.text = answer[start:offset]
			parts = append(parts, current)
			current = part{language: strings.ToLower(language), fenced: !current.fenced}
			start = offset + len(line)
		}
		offset += len(line)
	}
	current.text = answer[start:]
	return append(parts, current)
}

// bracketed returns the outermost bracketed spans of a text that start as JSON does.
func bracketed(text string) []string {
	var spans []string
	for i, unclosed := 0, 0; i < len(text) && unclosed < maxUnclosed; i++ {
		if text[i] != '{' && text[i] != '[' {
			continue
		}
		length := spanLength(text[i:])
		likeJSON := startsAsJSON(text[i:])
		switch {
		case length > 0:
			// "items[0]" and "[]string" are code, and "[1](url)" is a link.
			end := i + length
			isCode := i > 0 && isWordByte(text[i-1]) && !strings.HasSuffix(text[:i], "json") ||
				end < len(text) && (isWordByte(text[end]) || text[end] == '(')
			if likeJSON && (!isCode || strings.Contains(text[i:end], `":`)) {
				spans = append(spans, text[i:end])
			}
			i = end - 1
		case likeJSON && strings.ContainsAny(firstAfter(text[i:]), `"{[`):
			// A value that was cut short: all that follows is part of it.
			return append(spans, text[i:])
		default:
			unclosed++
		}
	}
	return spans
}

// firstAfter returns the first byte after an opening bracket and its spaces.
func firstAfter(text string) string {
	rest := strings.TrimLeft(text[1:], " \t\r\n")
	return rest[:min(len(rest), 1)]
}

func startsAsJSON(text string) bool {
	if text[0] == '{' {
		return strings.ContainsAny(firstAfter(text), `"}`)
	}
	return strings.ContainsAny(firstAfter(text), `"{[]-0123456789tfn`)
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// spanLength returns the length up to the bracket that closes the one that text
// starts with, or 0.
func spanLength(text string) int {
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
