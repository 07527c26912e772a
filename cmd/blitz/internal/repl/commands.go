package repl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// A command is a /name: the session's, one of its prompt commands, or the REPL's own.
type command struct {
	Name  string `json:"name"`
	Usage string `json:"usage"`
	Help  string `json:"help"`
	Light bool   `json:"light"`

	isPrompt bool
	own      func(r *repl, args string)
}

func ownCommands() []command {
	return []command{
		{Name: "resume", Usage: "[ID|NAME]", Help: "Go on with another session.", own: (*repl).resume},
		{Name: "clear", Help: "Start a new session.", own: func(r *repl, _ string) { r.switchTo("") }},
		{Name: "copy", Usage: "[N]", Help: "Copy the last answer, or the Nth from last.", own: (*repl).copyAnswer},
		{Name: "theme", Usage: "[THEME]", Help: "Change the colours.", own: (*repl).setTheme},
		{Name: "keys", Help: "List the keys.", own: (*repl).listKeys},
		{Name: "exit", Help: "Leave.", own: func(r *repl, _ string) { r.leaving = true }},
	}
}

// learnCommands takes the data of help, in which prompt commands start with a slash.
func (r *repl) learnCommands(data []byte) {
	var listed []command
	r.report(json.Unmarshal(data, &listed))
	r.commands = ownCommands()
	for _, c := range listed {
		c.Name, c.isPrompt = strings.CutPrefix(c.Name, "/")
		if _, taken := r.findCommand(c.Name); !taken {
			r.commands = append(r.commands, c)
		}
	}
	slices.SortFunc(r.commands, func(a, b command) int { return strings.Compare(a.Name, b.Name) })
}

func (r *repl) findCommand(name string) (command, bool) {
	i := slices.IndexFunc(r.commands, func(c command) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return command{}, false
	}
	return r.commands[i], true
}

// enter acts on a line: a prompt, or a /name with its arguments.
func (r *repl) enter(line string) {
	if r.commands == nil {
		r.early = append(r.early, line)
		return
	}
	word := line[:strings.IndexFunc(line+" ", unicode.IsSpace)]
	name, slashed := strings.CutPrefix(strings.ToLower(word), "/")
	args := strings.TrimSpace(line[len(word):])
	if name == "quit" {
		name = "exit"
	}
	slashed = slashed || name == "exit" && args == "" // No model need be paid to read it.
	c, known := r.findCommand(name)
	picker := map[string]func(){"rewind": r.pickRewind, "model": r.pickModel, "agent": r.pickAgent, "diff": r.pickDiff, "help": r.listCommands}[name]
	if slashed && known && c.own == nil && !c.Light && r.turn.running {
		r.say(r.theme.dim, "", "It runs after this turn.")
	}
	switch {
	case !slashed || !known && strings.ContainsAny(name, "/."): // A path starts many a prompt.
		r.prompt(line, true)
	case c.isPrompt:
		r.prompt(line, false)
	case c.own != nil:
		c.own(r, args)
	case picker != nil && args == "":
		picker()
	case name == "cd" || name == "trust": // Someone is there to answer.
		r.run(name, args+" --ask")
	default:
		r.run(name, args)
	}
}

// run runs one of the session's commands, and shows its result.
func (r *repl) run(name, args string) {
	r.await(r.call(name, args, func(result *streamio.CommandResult) {
		if name == "status" && r.Attached {
			result.Text += "\nClient     attached to a background run"
		}
		r.showCommand(result)
		r.refresh()
		var rewound struct {
			Prompt string `json:"prompt"`
		}
		if name == "rewind" && json.Unmarshal(result.Data, &rewound) == nil && r.input.Text() == "" {
			r.paste(rewound.Prompt)
		}
	}))
}

func (r *repl) listCommands() {
	for _, c := range r.commands {
		r.say(plain, pad("/"+oneLine(c.Name)+" ", 17), c.Help)
	}
	r.term.Print("")
}

func (r *repl) listKeys(string) {
	help := map[string]string{}
	for _, a := range actions() {
		help[a.name] = a.help
	}
	var lines [][2]string
	for key, target := range r.keys {
		if help[target] != "" || strings.HasPrefix(target, "/") {
			lines = append(lines, [2]string{key, cmp.Or(help[target], target)})
		}
	}
	slices.SortFunc(lines, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	for _, line := range lines {
		r.say(plain, pad(line[0]+" ", 14), line[1])
	}
	r.term.Print("")
}

func (r *repl) copyAnswer(args string) {
	n, err := strconv.Atoi(cmp.Or(args, "1"))
	if err != nil || n < 1 || n > len(r.answers) {
		r.report(fmt.Errorf("there is no such answer; this run has had %d", len(r.answers)))
		return
	}
	r.say(r.theme.dim, "", r.copyText(r.answers[len(r.answers)-n]))
}
