package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

// plainRune returns the ASCII that models write for a typographic space, quote or dash.
func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.Is(unicode.Zs, r):
		return ' '
	case strings.ContainsRune("‘’‚‛ʼ′", r):
		return '\''
	case strings.ContainsRune("“”„‟″", r):
		return '"'
	case strings.ContainsRune("‐‑‒–—―−", r):
		return '-'
	}
	return r
}

// skeleton is the same for texts that look alike. Beyond [plainRune], it drops
// invisible characters and parts letters from their accents.
func skeleton(text string) string {
	return norm.NFD.String(strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return plainRune(r)
	}, text))
}

// respell rewrites an edit with the file's own characters, if old differs from one
// place only by look-alikes, in the text that the edit keeps at its start and end.
// Among the text that it changes, which of the two was meant would be a guess.
func respell(view, old, replacement string) (newOld, newReplacement string, ok bool) {
	plainView := strings.Map(plainRune, view)
	plainOld := strings.Map(plainRune, old)
	at := strings.Index(plainView, plainOld)
	if at < 0 || at != strings.LastIndex(plainView, plainOld) {
		return "", "", false
	}
	before := []rune(old)
	after := []rune(replacement)
	skipped := utf8.RuneCountInString(plainView[:at])
	actual := []rune(view)[skipped : skipped+len(before)]

	shorter := min(len(before), len(after))
	head := 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	tail := 0
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	end := len(before) - tail
	if slices.Equal(actual, before) || !slices.Equal(actual[head:end], before[head:end]) {
		return "", "", false
	}
	return string(actual), string(slices.Concat(actual[:head], after[head:len(after)-tail], actual[end:])), true
}

// lookAlikeHint names the characters that keep the first missing line from being
// found. It is empty if they are not the cause.
func (d *document) lookAlikeHint(want []string) string {
	want = want[:min(len(want), 10*maxCandidateLines)]
	i := slices.IndexFunc(want, func(line string) bool { return !strings.Contains(d.view, strings.TrimSpace(line)) })
	if i < 0 {
		return ""
	}
	view := skeleton(d.view)
	at := strings.Index(view, skeleton(strings.TrimSpace(want[i])))
	line := strings.Count(view[:max(at, 0)], "\n")
	if at < 0 || line >= len(d.lines) {
		return ""
	}
	return fmt.Sprintf("Line %d differs only in characters that look alike: it has %s, and you wrote %s. Copy the file's, or quote around them.",
		line+1, lookAlikesOnlyIn(d.lines[line], want[i]), lookAlikesOnlyIn(want[i], d.lines[line]))
}

func lookAlikesOnlyIn(text, other string) string {
	var names []string
	for _, r := range text {
		if skeleton(string(r)) == string(r) && !unicode.IsMark(r) {
			continue
		}
		name := fmt.Sprintf("%U", r)
		if len(names) < maxCandidates && !slices.Contains(names, name) && strings.Count(text, string(r)) > strings.Count(other, string(r)) {
			names = append(names, name)
		}
	}
	if names == nil {
		return "the plain ones"
	}
	return strings.Join(names, " ")
}

// resolveExisting resolves the name of something that must exist. If it does not,
// the one path that looks the same stands in, and is what the rules judge.
func (o Options) resolveExisting(name string, access safefs.Access) (safefs.Path, error) {
	p, err := o.Workspace.Resolve(name, access)
	if err != nil {
		return p, err
	}
	if twin, ok := o.twin(p, access); ok {
		return twin, nil
	}
	return p, nil
}

// twin finds the one path that looks like p, if p is missing.
func (o Options) twin(p safefs.Path, access safefs.Access) (twin safefs.Path, ok bool) {
	if _, err := p.Stat(); !errors.Is(err, fs.ErrNotExist) {
		return twin, false
	}
	dir, err := o.resolveExisting(filepath.Dir(p.Abs), safefs.Read)
	if err != nil {
		return twin, false
	}
	folder, err := dir.OpenFolder()
	if err != nil {
		return twin, false
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".") // An unreadable folder has no twin to offer.
	want := skeleton(filepath.Base(p.Abs))
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return skeleton(e.Name()) != want })
	if len(entries) != 1 {
		return twin, false
	}
	twin, err = o.Workspace.Resolve(filepath.Join(dir.Abs, entries[0].Name()), access)
	return twin, err == nil && !o.hidden(twin.Abs)
}
