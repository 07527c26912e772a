package repl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/editor"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// A paste with more lines or bytes than this shows as a label.
const shownPasteLines, shownPasteBytes = 10, 2000

// An action is something of the REPL's own that a key can do.
type action struct {
	name, keys, help string
	do               func(*repl)
}

func actions() []action {
	return []action{
		{"submit", "enter", "Send the line. During a turn, steer it.", (*repl).submit},
		{"newline", "ctrl+j alt+enter shift+enter", `Start another line; so does \ before Enter.`, func(r *repl) { r.input.Replace(0, "\n") }},
		{"escape", "esc", "Interrupt the turn. Twice: rewind.", (*repl).escape},
		{"cancel", "ctrl+c", "Clear the line, or interrupt. Twice: leave.", (*repl).cancelKey},
		{"exit", "ctrl+d", "On an empty line, leave.", (*repl).exitKey},
		{"complete", "tab", "Complete a /command or an @path.", (*repl).complete},
		{"cycle-mode", "shift+tab", "Go to the next permission mode.", (*repl).cycleMode},
		{"search-history", "ctrl+r", "Search earlier prompts.", (*repl).searchHistory},
		{"open-editor", "ctrl+g", "Write the prompt in $VISUAL or $EDITOR.", (*repl).openEditor},
		{"clear-screen", "ctrl+l", "Clear the screen.", func(r *repl) { r.term.Clear() }},
		{"suspend", "ctrl+z", "Return to the shell, until fg.", func(r *repl) { r.report(r.term.Suspend()) }},
	}
}

// A KeyBinding is one of the user's own. Source says where it was written.
type KeyBinding struct{ Key, Target, Source string }

// bindKeys maps each key to an action, an editing command or a /command.
func bindKeys(own []KeyBinding) (map[string]string, error) {
	keys := editor.Keys()
	for _, a := range actions() {
		for key := range strings.FieldsSeq(a.keys) {
			keys[key] = a.name
		}
	}
	names := append(slices.Compact(slices.Sorted(maps.Values(keys))), "none")
	bound := map[string]string{}
	for _, binding := range own {
		key := strings.NewReplacer(" ", "", "ctrl-", "ctrl+", "alt-", "alt+", "shift-", "shift+").Replace(strings.ToLower(binding.Key))
		target := strings.TrimSpace(binding.Target)
		if !strings.HasPrefix(target, "/") {
			target = strings.ReplaceAll(strings.ToLower(target), "_", "-")
		}
		var fault string
		switch {
		case slices.Contains(names, key) && terminal.IsKey(target):
			fault = fmt.Sprintf("the key comes first: write %q = %q", target, key)
		case !terminal.IsKey(key):
			fault = fmt.Sprintf("%q is not a key that can be bound; write it like ctrl+o, alt+m, shift+tab or f2", binding.Key)
		case bound[key] != "":
			fault = fmt.Sprintf("%s is also bound at %s; keep one", key, bound[key])
		case !strings.HasPrefix(target, "/") && !slices.Contains(names, target):
			fault = fmt.Sprintf("%q is neither a /command nor one of %s", binding.Target, strings.Join(names, ", "))
		}
		if fault != "" {
			return nil, streamio.Fail(streamio.UsageError, "%s: %s", binding.Source, fault)
		}
		keys[key] = target
		bound[key] = binding.Source
	}
	if !slices.Contains(slices.Collect(maps.Values(keys)), "submit") {
		return nil, streamio.Fail(streamio.UsageError, `%s: no key is left to send a line; add one such as "alt+enter" = "submit"`, bound["enter"])
	}
	return keys, nil
}

func (r *repl) press(keys []terminal.Key) {
	for _, key := range keys {
		if r.leaving {
			return
		}
		r.hint = ""
		target := r.keys[key.Name]
		own := slices.IndexFunc(actions(), func(a action) bool { return a.name == target })
		switch {
		case r.overlay != nil:
			r.pressOverlay(key)
			target = ""
		case key.Pasted:
			r.paste(key.Text)
		case key.Name == "":
			r.input.Type(key.Text)
		case own >= 0:
			actions()[own].do(r)
		case strings.HasPrefix(target, "/"):
			r.enter(target)
		case target != "" && target != "none":
			r.input.Do(target)
		case r.Vi && len(key.Name) == len("alt+x") && strings.HasPrefix(key.Name, "alt+"):
			// Esc and a command, typed quickly, are the same bytes.
			r.input.Escape()
			r.input.Type(key.Name[len("alt+"):])
		}
		// Only a key that has announced what a second one does counts as the first.
		r.lastKey = ""
		if r.hint != "" {
			r.lastKey = target
		}
	}
}

func (r *repl) pressOverlay(key terminal.Key) {
	switch {
	case key.Name == "ctrl+j":
		r.skipRequest()
	case r.keys[key.Name] == "exit": // A request is then left for later.
		r.leaving = true
	default:
		if then := r.overlay.press(key); then != nil {
			r.overlay = nil
			then()
		}
	}
}

func (r *repl) paste(text string) {
	if lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1; lines > shownPasteLines || len(text) > shownPasteBytes {
		label := fmt.Sprintf("[paste %d: %d lines, %d bytes]", len(r.pastes)+1, lines, len(text))
		r.pastes[label] = text
		text = label
	}
	r.input.Replace(0, text)
}

// expand puts long pastes in the place of their labels.
func (r *repl) expand(text string) string {
	var pairs []string
	for label, pasted := range r.pastes {
		pairs = append(pairs, label, pasted)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (r *repl) submit() {
	if strings.HasSuffix(r.input.Before(), `\`) {
		r.input.Replace(1, "\n")
		return
	}
	typed := strings.TrimSpace(r.input.Text())
	if typed != "" {
		r.echo(typed)
		typed = r.expand(typed)
		r.report(r.history.Add(r.Mask(typed)))
		defer r.enter(typed)
	}
	r.input.Set("")
}

// echo leaves what was entered in the scrollback.
func (r *repl) echo(text string) {
	width, _ := r.term.Size()
	mark := r.promptMark()
	for line := range strings.SplitSeq(textout.Inert(text), "\n") {
		r.term.Print(terminal.Wrap(mark+r.theme.strong(line), width, 2)...)
		mark = "  "
	}
}

func (r *repl) escape() {
	empty := r.input.Text() == ""
	switch {
	case r.Vi && !empty && (!r.input.Commanding() || !r.busy()):
		r.input.Escape()
	case r.busy():
		r.session.Send(&streamio.Interrupt{})
	case empty && r.lastKey == "escape":
		r.pickRewind()
	case empty:
		r.hint = "Esc again to rewind"
	}
}

func (r *repl) cancelKey() {
	switch {
	case r.input.Text() != "":
		r.input.Set("")
	case r.lastKey == "cancel":
		r.leaving = true
	default:
		r.hint = "Ctrl+C again to leave"
		if r.busy() {
			r.session.Send(&streamio.Interrupt{})
		}
	}
}

func (r *repl) exitKey() {
	if r.leaving = r.input.Text() == ""; !r.leaving {
		r.input.Do("delete-char")
	}
}

// cycleMode reaches sandboxed or bypass only if the REPL was started in it.
func (r *repl) cycleMode() {
	modes := []string{"default", "accept-edits", "plan"}
	if r.firstMode == "sandboxed" || r.firstMode == "bypass" {
		modes = append(modes, r.firstMode)
	}
	r.status.Mode = modes[(slices.Index(modes, r.status.Mode)+1)%len(modes)]
	r.call("mode", r.status.Mode, func(result *streamio.CommandResult) {
		if result.IsError {
			r.showCommand(result)
		}
	})
	r.refresh()
}

func (r *repl) searchHistory() {
	p := &picker{title: "Earlier prompts:", filter: r.input.Text()}
	seen := map[string]bool{}
	for _, prompt := range slices.Backward(r.history.Prompts) {
		if !seen[prompt] {
			seen[prompt] = true
			p.items = append(p.items, item{label: prompt, choose: func() { r.input.Set(prompt) }})
		}
	}
	r.overlay = p
}
