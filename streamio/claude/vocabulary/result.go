package vocabulary

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

// An Outcome is a call that has succeeded, under Claude Code's names.
type Outcome struct {
	Tool   string
	Input  Arguments
	Output string
	// Diff is what a file tool changed, if that is known.
	Diff string
}

type object = map[string]any

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Structured returns the outcome as Claude Code gives it to hooks and clients.
// Fields that Blitz has no value for are left out.
func (o Outcome) Structured() any {
	path := o.Input.Text("file_path")
	blocks := []textBlock{{"text", o.Output}}
	switch o.Tool {
	case "Bash": // The two streams are read as one.
		return object{"stdout": o.Output, "stderr": "", "interrupted": false}
	case "Read":
		return object{"type": "text", "file": readLines(path, o.Output)}
	case "Write":
		kind := "update"
		if strings.HasPrefix(o.Output, "Created ") {
			kind = "create"
		}
		return object{"type": kind, "filePath": path, "content": o.Input.Text("content"), "structuredPatch": Hunks(o.Diff), "originalFile": nil, "success": true}
	case "Edit":
		return object{
			"filePath": path, "oldString": o.Input.Text("old_string"), "newString": o.Input.Text("new_string"), "replaceAll": valueOf[bool](o.Input, "replace_all"),
			"structuredPatch": Hunks(o.Diff), "originalFile": nil, "userModified": false, "success": true,
		}
	case "Glob":
		names := listedFiles(o.Output)
		return object{"filenames": names, "numFiles": len(names), "truncated": strings.Contains(o.Output, "\n[Only ")}
	case "Grep":
		return object{"mode": "content", "content": o.Output, "numLines": strings.Count(o.Output, "\n") + 1, "filenames": []string{}, "numFiles": 0}
	case "TodoWrite":
		return object{"newTodos": o.Input["todos"]}
	case "WebFetch":
		return object{"url": o.Input.Text("url"), "result": o.Output, "bytes": len(o.Output)}
	case "Task":
		return object{"prompt": o.Input.Text("prompt"), "content": blocks}
	}
	if strings.HasPrefix(o.Tool, "mcp__") {
		return blocks
	}
	return object{"content": o.Output, "success": true}
}

// OutputOf is the reverse of [Outcome.Structured]: the text that a model gets for
// a tool's result. What has no known form is given as its JSON.
func OutputOf(tool string, structured []byte) string {
	var text string
	if json.Unmarshal(structured, &text) == nil {
		return text
	}
	var blocks []textBlock
	if json.Unmarshal(structured, &blocks) == nil && len(blocks) > 0 && blocks[0].Type == "text" {
		var texts []string
		for _, block := range blocks {
			texts = append(texts, block.Text)
		}
		return strings.Join(texts, "\n")
	}
	fields := Parse(structured)
	switch {
	case tool == "Bash" && fields["stdout"] != nil:
		return strings.TrimSpace(fields.Text("stdout") + "\n" + fields.Text("stderr"))
	case tool == "Read" && fields["file"] != nil:
		return valueOf[fileLines](fields, "file").numbered()
	case tool == "Glob" && fields["filenames"] != nil:
		return strings.Join(valueOf[[]string](fields, "filenames"), "\n")
	case tool == "WebFetch" && fields["result"] != nil:
		return fields.Text("result")
	case tool != "Write" && fields["content"] != nil:
		return OutputOf("", fields["content"])
	}
	return string(structured)
}

type fileLines struct {
	Path    string `json:"filePath"`
	Content string `json:"content"`
	Start   int    `json:"startLine"`
	Count   int    `json:"numLines"`
}

// readLines takes the numbers off what read_file has shown, and leaves out its remarks.
func readLines(path, output string) fileLines {
	read := fileLines{Path: path}
	var content strings.Builder
	for line := range strings.Lines(output) {
		digits, text, _ := strings.Cut(line, "\t")
		if number, err := strconv.Atoi(digits); err == nil {
			read.Start = cmp.Or(read.Start, number)
			read.Count++
			content.WriteString(text)
		}
	}
	read.Content = content.String()
	if read.Count == 0 { // It is a picture or a notebook, or a hook has replaced it.
		read.Content = output
	}
	return read
}

func (f fileLines) numbered() string {
	var text strings.Builder
	number := max(f.Start, 1)
	for line := range strings.Lines(f.Content) {
		fmt.Fprintf(&text, "%d\t%s", number, line)
		number++
	}
	return text.String()
}

func listedFiles(output string) []string {
	names := []string{}
	for line := range strings.SplitSeq(output, "\n") {
		isRemark := strings.HasPrefix(line, "No files match") || strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]")
		if line != "" && !isRemark {
			names = append(names, line)
		}
	}
	return names
}

// A Hunk is one stretch of a diff. Each line starts with a space, a plus or a minus.
type Hunk struct {
	OldStart int      `json:"oldStart"`
	OldLines int      `json:"oldLines"`
	NewStart int      `json:"newStart"`
	NewLines int      `json:"newLines"`
	Lines    []string `json:"lines"`
}

// Hunks reads a unified diff, of any number of files.
func Hunks(diff string) []Hunk {
	hunks := []Hunk{}
	// The hunk's header says how many lines of each side are still to come.
	var oldLeft, newLeft int
	for line := range strings.SplitSeq(diff, "\n") {
		if oldLeft <= 0 && newLeft <= 0 {
			if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "@@" {
				var h Hunk
				h.OldStart, h.OldLines = lineRange(fields[1])
				h.NewStart, h.NewLines = lineRange(fields[2])
				hunks = append(hunks, h)
				oldLeft = h.OldLines
				newLeft = h.NewLines
			}
			continue
		}
		if strings.HasPrefix(line, `\`) { // No newline at end of file.
			continue
		}
		if !strings.HasPrefix(line, "+") {
			oldLeft--
		}
		if !strings.HasPrefix(line, "-") {
			newLeft--
		}
		last := &hunks[len(hunks)-1]
		last.Lines = append(last.Lines, line)
	}
	return hunks
}

// lineRange reads "-3,2", or "+3" for one line.
func lineRange(text string) (start, count int) {
	first, size, _ := strings.Cut(text[1:], ",")
	start, _ = strconv.Atoi(first)
	count, _ = strconv.Atoi(cmp.Or(size, "1"))
	return start, count
}
