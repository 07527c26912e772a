package gitguard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// removedMark starts the comment that holds a credential's place.
const removedMark = "\t# Blitz keeps a credential from commands here: "

// editLock ends the name of the file that [alone] locks.
const editLock = ".edit"

// cleaned returns the line without its credential, if it has one.
func (l line) cleaned(number int) string {
	lower := strings.ToLower(l.text)
	name := l.key[strings.LastIndexByte(l.key, '.')+1:]
	if name == "extraheader" || strings.HasSuffix(name, "token") || name == "password" || name == "smtppass" ||
		!l.inert && (strings.Contains(lower, "authorization:") || strings.Contains(lower, "password=")) {
		return fmt.Sprintf("%s%d\n", removedMark, number)
	}
	start, address, _ := strings.Cut(l.text, "://")
	authority, _, _ := strings.Cut(address, "/")
	// A token may stand in the place of the user's name.
	if at := strings.LastIndexByte(authority, '@'); at >= 0 && (strings.Contains(authority[:at], ":") || at >= 20) {
		return start + "://" + address[at+1:]
	}
	return l.text
}

func clean(text string) (cleaned string, changed bool) {
	lines := parse(text)
	for i, l := range lines {
		lines[i].text = l.cleaned(i)
		changed = changed || lines[i].text != l.text
	}
	return join(lines), changed
}

// restore puts the credentials of the original into a file that was cleaned
// and may have changed since. Each returns only to the section that it came from.
func restore(original, current string) string {
	if cleaned, _ := clean(original); cleaned == current {
		return original
	}
	lines := parse(current)
	for i, old := range parse(original) {
		cleaned := old.cleaned(i)
		header := strings.TrimSpace(line{text: old.header, inert: true}.cleaned(0))
		if at := slices.IndexFunc(lines, func(l line) bool { return l.text == cleaned && l.header == header }); at >= 0 {
			lines[at].text = old.text
		}
	}
	return join(lines)
}

func userFiles(environ env.List) []string {
	if file := environ.Get("GIT_CONFIG_GLOBAL"); file != "" {
		return []string{file}
	}
	home := cmp.Or(environ.Home(), "/")
	return []string{
		filepath.Join(cmp.Or(environ.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"),
		filepath.Join(home, ".gitconfig"),
	}
}

// UserConfig returns those files of the user's own configuration that hold a
// credential or are blocked, and a text to use in place of them all.
func (g *Guard) UserConfig() (files []string, text string) {
	for _, file := range userFiles(g.config.Env) {
		file = pathpolicy.Resolve(file)
		cleaned, changed := clean(readText(file))
		if changed || g.hidden(file) {
			files = append(files, file)
		}
		if changed || !g.hidden(file) {
			text += cleaned + "\n"
		}
	}
	// That check keeps another user's hooks from running unconfined, and commands are confined.
	return files, text + "[safe]\n\tdirectory = *\n"
}

// configFiles lists the repositories' configuration files and all that are included.
func (g *Guard) configFiles() []string {
	files := slices.Clone(g.configs)
	for path, file := range g.read().files {
		if file.kind == configFile && file.mode.IsRegular() && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}

// Cleaned returns, by its path, the text without credentials of each
// configuration file that has any.
func (g *Guard) Cleaned() map[string]string {
	texts := map[string]string{}
	for _, path := range g.configFiles() {
		if cleaned, changed := clean(readText(path)); changed {
			texts[path] = cleaned
		}
	}
	return texts
}

// RemoveCredentials takes credentials out of the files themselves, for a
// sandbox that cannot show commands a copy. The originals wait in the state
// folder for the last guard to close, which after a crash is a later run's.
func (g *Guard) RemoveCredentials() error {
	for _, path := range g.configFiles() {
		original := g.original(path)
		_, changed := clean(readText(path))
		// Whoever has cleaned the file made the lock first, and that stays.
		if _, err := os.Lstat(original + editLock); !changed && err != nil {
			continue
		}
		if err := alone(original, func() error { return g.remove(path, original) }); err != nil {
			return fmt.Errorf("commands are refused: %s holds a credential that cannot be kept from them (%w). "+
				"Remove it; with actions/checkout, set persist-credentials: false", path, err)
		}
	}
	return nil
}

func (g *Guard) original(path string) string {
	key := sha256.Sum256([]byte(path))
	return filepath.Join(g.config.State, "git-credentials", fmt.Sprintf("%x", key[:8]))
}

// alone keeps other runs from taking a file's credentials out, or putting them back, meanwhile.
func alone(original string, edit func() error) error {
	return plainfile.WithLock(context.Background(), original+editLock, edit)
}

func (g *Guard) remove(path, original string) error {
	if g.held[path] != nil {
		return nil
	}
	lock := flock.New(original + ".lock")
	if err := lock.RLock(); err != nil {
		return err
	}
	g.held[path] = lock
	text := readText(path)
	if _, changed := clean(text); !changed {
		return nil
	}
	if strings.Contains(text, removedMark) {
		text = restore(readText(original), text)
	}
	cleaned, _ := clean(text)
	if err := os.WriteFile(original, []byte(text), 0o600); err != nil {
		return err
	}
	return g.rewrite(path, cleaned)
}

func (g *Guard) rewrite(path, text string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if root, _ := g.disk.find(path); root == nil {
		return os.WriteFile(path, []byte(text), info.Mode())
	}
	// A new file, since a command may have given the old one a second name.
	return g.disk.replace(path, &file{mode: info.Mode().Perm(), text: text})
}

func (g *Guard) restoreCredentials() (reports []string) {
	for path, lock := range g.held {
		original := g.original(path)
		if err := alone(original, func() error { return g.putBack(path, original, lock) }); err != nil {
			_ = lock.Unlock()
			reports = append(reports, fmt.Sprintf("the credentials of %s could not be put back (%v); they are in %s", path, err, original))
		}
	}
	clear(g.held)
	return reports
}

// putBack does nothing while another guard shares the lock.
func (g *Guard) putBack(path, original string, lock *flock.Flock) error {
	_ = lock.Unlock()
	if last, _ := lock.TryLock(); !last {
		return nil
	}
	defer func() { _ = lock.Unlock() }()
	if text, current := readText(original), readText(path); text != "" && current != "" {
		if err := g.rewrite(path, restore(text, current)); err != nil {
			return err
		}
	}
	_ = os.Remove(original)
	return nil
}
