package review

import (
	"iter"
	"strconv"
	"strings"
)

// A Diff is a change, file by file.
type Diff []File

// A File is one file of a diff. The paths differ only after a rename or a copy.
type File struct {
	Path, OldPath string
	// Patch is the file's part of the diff, with its header.
	Patch string
}

// AsStaged returns the file with a line in its header that tells the agent so.
func (f File) AsStaged() File {
	first, rest, _ := strings.Cut(f.Patch, "\n")
	f.Patch = first + "\nas it is staged for the next commit; the file in the work tree differs\n" + rest
	return f
}

// ParseDiff splits what git diff prints, with its default a/ and b/ prefixes.
func ParseDiff(text string) Diff {
	const start = "diff --git "
	var diff Diff
	for strings.HasPrefix(text, start) {
		end := strings.Index(text, "\n"+start) + 1
		if end == 0 {
			end = len(text)
		}
		file := File{Patch: text[:end]}
		header, _, _ := strings.Cut(file.Patch, "\n@@ ")
		for line := range strings.SplitSeq(header, "\n") {
			if names, ok := strings.CutPrefix(line, start); ok {
				// Unless a rename follows, both names are the same: the first is half of the line.
				file.Path = strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
				file.OldPath = file.Path
			} else if words := strings.SplitN(line, " ", 3); len(words) == 3 && (words[0] == "rename" || words[0] == "copy") {
				if words[1] == "from" {
					file.OldPath = unquote(words[2])
				} else {
					file.Path = unquote(words[2])
				}
			}
		}
		diff = append(diff, file)
		text = text[end:]
	}
	return diff
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// A Line is a line of a diff. Old is 0 if it was added, and New is 0 if it was removed.
type Line struct {
	Old, New int
	Text     string
}

// lines yields the lines of the file's hunks, and whether each is the first of one.
func (f File) lines() iter.Seq2[bool, Line] {
	return func(yield func(bool, Line) bool) {
		var before, after int
		var inHunk, opens bool
		for text := range strings.Lines(f.Patch) {
			if strings.HasPrefix(text, "@@ -") {
				oldRange, newRange, _ := strings.Cut(text[4:], " +")
				before = leadingNumber(oldRange)
				after = leadingNumber(newRange)
				inHunk = true
				opens = true
				continue
			}
			if !inHunk || text[0] == '\\' {
				continue
			}
			line := Line{Text: strings.TrimSuffix(text[1:], "\n")}
			if text[0] != '+' {
				line.Old = before
				before++
			}
			if text[0] != '-' {
				line.New = after
				after++
			}
			if !yield(opens, line) {
				return
			}
			opens = false
		}
	}
}

func leadingNumber(s string) int {
	n, _ := strconv.Atoi(s[:len(s)-len(strings.TrimLeft(s, "0123456789"))])
	return n
}

// writeNumbered writes the file's patch with line numbers, which models miscount
// without. It stops once out holds more than limit bytes.
func (f File) writeNumbered(out *strings.Builder, limit int) {
	header, _, _ := strings.Cut(f.Patch, "\n@@ ")
	for line := range strings.SplitSeq(strings.TrimSuffix(header, "\n"), "\n") {
		if kind, _, _ := strings.Cut(line, " "); kind != "index" && kind != "---" && kind != "+++" {
			out.WriteString(line + "\n")
		}
	}
	for opensHunk, line := range f.lines() {
		if out.Len() > limit {
			return
		}
		if opensHunk {
			out.WriteString("@@\n")
		}
		number := line.New
		sign := " "
		if line.Old == 0 {
			sign = "+"
		} else if line.New == 0 {
			number = line.Old
			sign = "-"
		}
		out.WriteString(sign + strconv.Itoa(number) + " " + line.Text + "\n")
	}
}
