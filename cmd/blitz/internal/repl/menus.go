package repl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

// offer opens a picker, or says that it would be empty. A request that is being
// asked comes back after it.
func (r *repl) offer(p *picker, empty string) {
	if len(p.items) == 0 && p.typed == nil {
		r.say(r.theme.dim, "", empty)
		return
	}
	r.overlay = p
}

// pastPrompt is an entry of the data of rewind.
type pastPrompt struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
}

// recap reminds the user of what a resumed session was about.
func (r *repl) recap() {
	const most = 3
	if r.Attached {
		return
	}
	fetch(r, "rewind", func(prompts []pastPrompt, _ string) {
		r.say(r.theme.dim, "", "Resumed. The latest prompts:")
		for _, prompt := range prompts[max(len(prompts)-most, 0):] {
			r.say(r.theme.dim, fmt.Sprintf("%3d. ", prompt.Number), prompt.Title)
		}
		r.term.Print("")
	})
}

func (r *repl) pickRewind() {
	fetch(r, "rewind", func(prompts []pastPrompt, _ string) {
		p := &picker{title: "Go back to before:"}
		for _, prompt := range slices.Backward(prompts) {
			p.items = append(p.items, item{label: fmt.Sprintf("%d. %s", prompt.Number, prompt.Title), choose: func() { r.pickWayBack(prompt) }})
		}
		r.offer(p, "There is no prompt to go back to.")
	})
}

func (r *repl) pickWayBack(prompt pastPrompt) {
	p := &picker{title: "Take back:", cancel: r.pickRewind}
	for _, way := range [][2]string{
		{"both", "the conversation and the files"}, {"conversation", "and keep the files"}, {"code", "and keep the conversation"},
		{"summarize-from", "summarise it and all after it"}, {"summarize-up-to", "summarise all before it"},
	} {
		p.items = append(p.items, item{way[0], way[1], func() { r.run("rewind", fmt.Sprint(prompt.Number, " ", way[0])) }})
	}
	r.overlay = p
}

func (r *repl) resume(id string) {
	if id != "" {
		r.switchTo(id)
		return
	}
	type session struct {
		ID      string    `json:"id"`
		Name    string    `json:"name"`
		Title   string    `json:"title"`
		Updated time.Time `json:"updated"`
	}
	fetch(r, "sessions", func(sessions []session, _ string) {
		p := &picker{title: "Resume:"}
		for _, s := range sessions {
			if s.ID != r.status.SessionID {
				note := s.Updated.Local().Format("Jan 2 15:04")
				if s.Name != "" { // Typing finds it by its first prompt too.
					note += "  " + s.Title
				}
				p.items = append(p.items, item{cmp.Or(s.Name, s.Title), note, func() { r.switchTo(s.ID) }})
			}
		}
		r.offer(p, "This workspace has no other session.")
	})
}

func (r *repl) pickModel() {
	type model struct {
		Name  string `json:"name"`
		Price string `json:"price"`
	}
	fetch(r, "models", func(models []model, _ string) {
		choice := func(name, note string) item { return item{name, note, func() { r.run("model", name) }} }
		p := &picker{title: "Model:", typed: func(name string) item { return choice(name, "") }}
		for i, m := range models {
			p.items = append(p.items, choice(m.Name, m.Price))
			if m.Name == r.status.Model {
				p.at = i
			}
		}
		r.overlay = p
	})
}

func (r *repl) pickAgent() {
	type agents struct {
		Agent  string `json:"agent"`
		Agents []struct {
			Name        string `json:"name"`
			Description string `json:"description"`
		} `json:"agents"`
	}
	fetch(r, "agent", func(data agents, _ string) {
		p := &picker{title: "Agent:"}
		for i, a := range data.Agents {
			p.items = append(p.items, item{a.Name, a.Description, func() { r.run("agent", a.Name) }})
			if a.Name == data.Agent {
				p.at = i
			}
		}
		r.overlay = p
	})
}

// pickDiff lists the changed files, and pages the one that is chosen.
func (r *repl) pickDiff() {
	fetch(r, "diff", func(data struct{ Files []string }, diff string) {
		p := &picker{title: "Changed files:"}
		page := func(name, diff string) item {
			counts := fmt.Sprintf("+%d -%d", strings.Count(diff, "\n+")-strings.Count(diff, "\n+++ "), strings.Count(diff, "\n-")-strings.Count(diff, "\n--- "))
			return item{name, counts, func() {
				r.overlay = &pager{lines: r.theme.diff(diff), done: func() { r.overlay = p }}
			}}
		}
		if len(data.Files) > 1 {
			p.items = append(p.items, page("All files", diff))
		}
		for _, part := range strings.Split("\n"+diff, "\ndiff --git ")[1:] {
			header, _, _ := strings.Cut(part, "\n")
			name := strings.Trim(strings.TrimSpace(header[len(header)/2:]), `"`)
			p.items = append(p.items, page(strings.TrimPrefix(name, "b/"), "diff --git "+part))
		}
		r.offer(p, textout.Line(diff))
	})
}

func (r *repl) setTheme(name string) {
	if name == "" {
		p := &picker{title: "Theme:"}
		for _, name := range themeNames() {
			p.items = append(p.items, item{label: name, choose: func() { r.setTheme(name) }})
		}
		r.overlay = p
		return
	}
	chosen, err := findTheme(strings.ToLower(name), r.Env)
	r.report(err)
	if err == nil {
		r.theme = chosen
		r.say(r.theme.dim, "", "To keep it: /config ui.theme="+name+" --save")
	}
}
