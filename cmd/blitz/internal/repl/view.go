package repl

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// The most rows that each live part takes.
const shownCalls, shownTasks, shownCommands = 4, 6, 5

// draw shows, from the top: the unfinished line of the answer, the running calls,
// the tasks and the spinner; and then the overlay, or the prompt and the status.
func (r *repl) draw() {
	width, height := r.term.Size()
	var rows []string
	if r.overlay != nil {
		if p, ok := r.overlay.(*picker); ok && p.request == "" {
			rows = r.progress(width)
		}
		shown, column := r.overlay.view(r.theme, width, height)
		if p, ok := r.overlay.(*picker); ok && p.request != "" && len(r.requests) > 1 {
			shown = append(shown, r.theme.dim(fmt.Sprintf("%d more waiting · Ctrl+J shows the next", len(r.requests)-1)))
		}
		r.term.Draw(append(rows, shown...), len(rows), column)
		return
	}
	rows = r.progress(width)
	input, row, column := r.inputRows(width)
	r.term.Draw(slices.Concat(rows, input, r.footer(width)), len(rows)+row, column)
}

func (r *repl) progress(width int) (rows []string) {
	if !r.busy() {
		return nil
	}
	t := &r.turn
	// Of an endless line only the end can be seen, so only that is laid out.
	if tail := t.streamed[max(t.printed, len(t.streamed)-8<<10):]; len(tail) > 0 {
		markdown := t.markdown
		rows = markdown.render(string(tail), r.theme, width)
	}
	for _, call := range t.calls[:min(len(t.calls), shownCalls)] {
		rows = append(rows, r.theme.dim("… "+from(call)+textout.DescribeCall(call)))
	}
	// A long list shows from just before the first task that is not done.
	first := slices.IndexFunc(t.tasks, func(task streamio.Task) bool { return task.Status != "done" })
	first = max(min(first-1, len(t.tasks)-shownTasks), 0)
	for _, task := range t.tasks[first:min(first+shownTasks, len(t.tasks))] {
		if task.Status == "in_progress" {
			rows = append(rows, r.theme.accent(textout.DescribeTask(task)))
		} else {
			rows = append(rows, r.theme.dim(textout.DescribeTask(task)))
		}
	}
	elapsed := max(time.Since(t.started), 0)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	about := textout.Elapsed(elapsed)
	if t.costUSD > 0 {
		about += " · " + textout.Cost(&t.costUSD)
	}
	about = r.theme.dim(about + " · Esc interrupts · type to steer")
	if len(r.requests) > 0 {
		about = r.theme.warn("A request waits: send or clear your line to see it")
	}
	return append(rows, r.theme.accent(string(spinner[int(elapsed/frame)%len(spinner)]))+" "+about)
}

func (r *repl) promptMark() string {
	switch mode := textout.Line(r.status.Mode); mode {
	case "", "default":
		return r.theme.accent("> ")
	case "bypass":
		if r.theme.plain {
			return "bypass > "
		}
		return textout.Red.Paint("bypass > ")
	default:
		return r.theme.warn(mode + " > ")
	}
}

// inputRows lays out the prompt and what has been typed, and finds the cursor.
func (r *repl) inputRows(width int) (rows []string, row, column int) {
	const hang = "  "
	line := r.promptMark()
	used := terminal.Width(line)
	cursor := len([]rune(r.input.Before()))
	from, to := r.input.Selection()
	text := append([]rune(r.input.Text()), '\n')
	for i, character := range text {
		cell := textout.Inert(string(character))
		cells := terminal.Width(cell)
		// A word goes to the next row whole, if it fits there.
		needs := cells
		if i > 0 && text[i-1] == ' ' {
			if word := terminal.Width(string(text[i : i+slices.IndexFunc(text[i:], unicode.IsSpace)])); word <= width-len(hang) {
				needs = max(word, cells)
			}
		}
		if used+needs > width {
			rows = append(rows, line)
			line = hang
			used = len(hang)
		}
		if i == cursor {
			row = len(rows)
			column = used
		}
		if character == '\n' {
			rows = append(rows, line)
			line = hang
			used = len(hang)
			continue
		}
		if from <= i && i < to {
			cell = r.theme.selected(cell)
		}
		line += cell
		used += cells
	}
	return rows, row, column
}

// footer is the commands that start with what was typed, or else the status line.
func (r *repl) footer(width int) (rows []string) {
	if text := r.input.Text(); strings.HasPrefix(text, "/") && r.hint == "" {
		name, _, hasArgs := strings.Cut(text[1:], " ")
		for _, c := range r.commands {
			if len(rows) < shownCommands && strings.HasPrefix(c.Name, name) && (!hasArgs || c.Name == name) {
				usage := "/" + c.Name
				if hasArgs {
					usage += " " + c.Usage
				}
				rows = append(rows, r.theme.dim("  "+pad(textout.Line(usage)+"  ", 14)+textout.Line(c.Help)))
			}
		}
	}
	switch {
	case len(rows) > 0:
		return rows
	case r.hint != "":
		return []string{r.theme.warn(r.hint)}
	}
	line := r.statusLine
	if line == "" {
		line = r.theme.dim(r.describeStatus(width))
	}
	if r.input.Commanding() {
		line = r.theme.strong("NORMAL ") + line
	}
	return []string{line}
}

func (r *repl) describeStatus(width int) string {
	s := r.status
	if s.Model == "" {
		return "starting"
	}
	var rest string
	if s.Context.Window > 0 {
		rest += fmt.Sprintf(" · context %d%%", 100*s.Context.Total/s.Context.Window)
	}
	if s.Turns > 0 {
		rest += " · " + textout.Cost(s.CostUSD)
	} else {
		rest += " · /help"
	}
	return terminal.Clip(textout.Line(s.Model), max(width-terminal.Width(rest), 8)) + rest
}
