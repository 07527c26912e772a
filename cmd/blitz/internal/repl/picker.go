package repl

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

// An overlay takes the place of the prompt until it is done.
type overlay interface {
	// press returns what to do once the overlay has closed, or nil to stay.
	press(terminal.Key) (then func())
	// view returns its rows, and the column of the cursor in the first.
	view(t theme, width, height int) (rows []string, column int)
}

// shownItems is the most rows that a picker's list takes.
const shownItems = 8

// A picker is a list to choose from, which typing filters.
type picker struct {
	title string
	items []item
	// typed, if set, makes one more choice of what was typed.
	typed func(text string) item
	// chooseMarked, if set, lets Tab mark several items.
	chooseMarked func(labels ...string)
	cancel       func()
	// request is the id of the one that the picker answers, if any.
	request string
	// ready is when Enter starts to work with no other key before it.
	ready time.Time

	filter string
	at     int
	marked []string
}

type item struct {
	label, note string
	choose      func()
}

// matches puts the items that start with the filter first. What was typed comes
// before those that only hold it, so a few words are never taken for a yes.
func (p *picker) matches() (found []item) {
	filter := strings.ToLower(strings.TrimSpace(p.filter))
	var holding []item
	for _, item := range p.items {
		if label := strings.ToLower(item.label); strings.HasPrefix(label, filter) {
			found = append(found, item)
		} else if strings.Contains(label, filter) || p.typed == nil && strings.Contains(strings.ToLower(item.note), filter) {
			holding = append(holding, item)
		}
	}
	if p.typed == nil || filter == "" {
		return append(found, holding...)
	}
	if p.request == "" {
		return append(append(found, holding...), p.typed(strings.TrimSpace(p.filter)))
	}
	return append(append(found, p.typed(strings.TrimSpace(p.filter))), holding...)
}

func (p *picker) press(key terminal.Key) func() {
	if key.Name == "enter" && time.Now().Before(p.ready) {
		return nil
	}
	p.ready = time.Time{}
	found := p.matches()
	count := max(len(found), 1)
	switch key.Name {
	case "":
		p.filter += key.Text
		p.at = 0
	case "backspace":
		filter := []rune(p.filter)
		p.filter = string(filter[:max(len(filter)-1, 0)])
		p.at = 0
	case "ctrl+u", "ctrl+w":
		p.filter = ""
		p.at = 0
	case "up", "ctrl+p", "shift+tab":
		p.at = (p.at + count - 1) % count
	case "tab", "down", "ctrl+n", "ctrl+r":
		if key.Name == "tab" && p.chooseMarked != nil && len(found) > 0 {
			p.mark(found[p.at].label)
		}
		p.at = (p.at + 1) % count
	case "esc", "ctrl+c":
		if p.cancel == nil {
			return func() {}
		}
		return p.cancel
	case "enter":
		if len(p.marked) > 0 {
			return func() { p.chooseMarked(p.marked...) }
		}
		if len(found) > 0 {
			return found[p.at].choose
		}
	}
	return nil
}

func (p *picker) mark(label string) {
	if i := slices.Index(p.marked, label); i >= 0 {
		p.marked = slices.Delete(p.marked, i, i+1)
	} else if slices.ContainsFunc(p.items, func(i item) bool { return i.label == label }) {
		p.marked = append(p.marked, label)
	}
}

func (p *picker) view(t theme, width, height int) (rows []string, column int) {
	// Of a long filter the end shows, where the typing is.
	title := terminal.Clip(p.title, width/2) + " "
	typed := []rune(oneLine(p.filter))
	typed = typed[max(len(typed)-width, 0):]
	for terminal.Width(title+string(typed)) > width {
		typed = typed[1:]
	}
	rows = []string{t.strong(title) + string(typed)}
	column = terminal.Width(title + string(typed))

	found := p.matches()
	most := min(shownItems, height-4)
	first := min(max(p.at-most/2, 0), max(len(found)-most, 0))
	shown := found[first:min(first+most, len(found))]
	labels := 0
	for _, item := range shown {
		if item.note != "" {
			labels = min(max(labels, terminal.Width(textout.Line(item.label))), width*2/3)
		}
	}
	for i, item := range shown {
		label := textout.Line(item.label)
		if item.note != "" {
			label = pad(terminal.Clip(label, labels), labels+2)
		}
		if p.chooseMarked != nil {
			label = map[bool]string{false: "[ ] ", true: "[x] "}[slices.Contains(p.marked, item.label)] + label
		}
		if first+i == p.at && !time.Now().Before(p.ready) {
			label = t.accent("❯ " + label)
		} else {
			label = "  " + label
		}
		rows = append(rows, label+t.dim(textout.Line(item.note)))
	}
	return append(rows, t.dim(p.help(len(found), len(shown)))), column
}

func (p *picker) help(found, shown int) string {
	help := "Enter chooses · Esc cancels"
	if p.request != "" {
		help = "Enter answers · Esc interrupts"
	}
	switch {
	case p.chooseMarked != nil:
		return "Tab marks · " + help
	case found == 0 && p.typed == nil:
		return "Nothing matches · Esc cancels"
	case found > shown:
		return fmt.Sprintf("%d of %d · type to filter · %s", p.at+1, found, help)
	}
	return help
}

func oneLine(text string) string { return strings.ReplaceAll(textout.Inert(text), "\n", "⏎") }

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-terminal.Width(text), 0))
}
