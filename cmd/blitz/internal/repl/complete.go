package repl

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// complete finishes the /command, the @path or the folder of /cd before the cursor, or offers those that fit.
func (r *repl) complete() {
	before := r.input.Before()
	word := before[strings.LastIndexAny(before, " \t\n")+1:]
	sigil := 1 // The length of the @ or the slash, which the list leaves out.
	choice := func(text, note string) item {
		return item{strings.TrimSpace(text[sigil:]), note, func() { r.input.Replace(utf8.RuneCountInString(word), text) }}
	}
	p := &picker{title: "Complete:"}
	switch dir, moving := strings.CutPrefix(before, "/cd "); {
	case moving:
		word = dir
		sigil = 0
		for _, name := range paths(r.status.Cwd, dir) {
			if strings.HasSuffix(name, "/") {
				p.items = append(p.items, choice(name, ""))
			}
		}
	case strings.HasPrefix(word, "@"):
		for _, name := range paths(r.status.Cwd, word[1:]) {
			p.items = append(p.items, choice("@"+name, ""))
		}
	case strings.HasPrefix(word, "/") && word == before:
		for _, c := range r.commands {
			if strings.HasPrefix(c.Name, word[1:]) {
				p.items = append(p.items, choice("/"+c.Name+" ", c.Help))
			}
		}
	}
	switch len(p.items) {
	case 0:
	case 1:
		p.items[0].choose()
	default:
		p.filter = word[sigil:]
		r.overlay = p
	}
}

// paths returns those that start with prefix: a folder's with a slash after it,
// and a file's with a space. Hidden ones need their dot.
func paths(workspace, prefix string) (found []string) {
	dir, start := path.Split(prefix)
	folder := dir
	if !filepath.IsAbs(dir) {
		folder = filepath.Join(workspace, dir)
	}
	entries, _ := os.ReadDir(folder) // What cannot be listed has no completions.
	for _, entry := range entries {
		name := entry.Name()
		end := " "
		if entry.IsDir() {
			end = "/"
		}
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) && (name[0] != '.' || start != "") {
			found = append(found, dir+name+end)
		}
	}
	return found
}
