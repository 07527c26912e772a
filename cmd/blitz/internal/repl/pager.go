package repl

import (
	"fmt"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
)

// A pager shows lines a screenful at a time.
type pager struct {
	lines []string
	done  func()

	// rows are the lines, wrapped at width.
	rows             []string
	width, top, page int
}

func (p *pager) press(key terminal.Key) func() {
	switch key.Name + key.Text {
	case "down", "enter", "j":
		p.top++
	case "up", "k":
		p.top--
	case " ", "pagedown", "f":
		p.top += p.page
	case "pageup", "b":
		p.top -= p.page
	case "home", "g":
		p.top = 0
	case "end", "G":
		p.top = len(p.rows)
	case "q", "esc", "ctrl+c":
		return p.done
	}
	return nil
}

func (p *pager) view(t theme, width, height int) ([]string, int) {
	if width != p.width {
		p.rows = nil
		p.width = width
		for _, line := range p.lines {
			p.rows = append(p.rows, terminal.Wrap(line, width, 1)...)
		}
	}
	p.page = min(height-3, len(p.rows))
	p.top = min(max(p.top, 0), len(p.rows)-p.page)
	head := fmt.Sprintf("Rows %d to %d of %d · Space, b and arrows move · q closes", p.top+1, p.top+p.page, len(p.rows))
	return append([]string{t.dim(head)}, p.rows[p.top:p.top+p.page]...), 0
}
