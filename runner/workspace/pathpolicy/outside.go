package pathpolicy

import (
	"os"
	"path/filepath"
	"slices"
)

// Outside lists the blocked files and folders that exist outside the roots,
// resolved and sorted. None of them holds another, a root or an exposed path,
// so each can be hidden whole. Files that are blocked by name are looked for
// in the home folder and in the folders above each root.
func (p *Policy) Outside() []string {
	t := p.tables()
	var found []string
	for _, name := range p.outsideCandidates() {
		found = p.appendClosed(found, name)
	}
	if t.keys != "" {
		found = p.appendClosed(found, t.keys)
	}
	slices.Sort(found)
	found = slices.Compact(found)
	return slices.DeleteFunc(slices.Clone(found), func(name string) bool {
		return slices.ContainsFunc(found, func(dir string) bool { return dir != name && Within(dir, name) })
	})
}

// Stores lists the blocked places in the home folder that can be closed whole,
// whether or not they exist yet.
func (p *Policy) Stores() (names []string) {
	zones := p.tables().zones
	home := Resolve(p.config.Home)
	for _, pattern := range zones[len(zones)-1].blocked {
		if p.config.Home == "" || pattern.isName || pattern.glob != "" || !Within(home, pattern.dir) {
			continue
		}
		holdsRoot := slices.ContainsFunc(p.config.Roots, func(root string) bool { return Within(pattern.dir, root) })
		if _, blocked := p.Blocked(pattern.dir); blocked && !holdsRoot {
			names = append(names, pattern.dir)
		}
	}
	return names
}

func (p *Policy) outsideCandidates() []string {
	var names, dirs []string
	zones := p.tables().zones
	for _, pattern := range zones[len(zones)-1].blocked {
		if !pattern.isName && (pattern.glob == "" || !p.inRoots(pattern.dir)) {
			names = append(names, pattern.existing()...)
		}
	}
	if home := p.config.Home; home != "" {
		dirs = append(dirs, home)
		for _, name := range mixedFiles() {
			names = append(names, filepath.Join(home, name))
		}
	}
	for _, root := range p.config.Roots {
		for dir := root; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, name := range children(dir) {
			if _, blocked := p.Blocked(name); blocked {
				names = append(names, name)
			}
		}
	}
	return names
}

// appendClosed adds a path if it is blocked. In place of a folder that leads
// to something open, it adds the entries beside the way there.
func (p *Policy) appendClosed(found []string, name string) []string {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil || p.inRoots(resolved) {
		return found
	}
	t := p.tables()
	leadsOn := slices.ContainsFunc(p.config.Roots, func(root string) bool { return Within(resolved, root) }) ||
		slices.ContainsFunc(t.exposed, func(e Pattern) bool { return Within(resolved, e.dir) })
	if !leadsOn || p.Sealed(resolved) {
		if _, blocked := p.Blocked(name); blocked {
			found = append(found, resolved)
		}
		return found
	}
	for _, child := range children(resolved) {
		if !Within(Resolve(child), resolved) { // a link that leads back up would never end
			found = p.appendClosed(found, child)
		}
	}
	return found
}

func (p *Policy) inRoots(abs string) bool {
	return slices.ContainsFunc(p.config.Roots, func(root string) bool { return Within(root, abs) })
}

func children(dir string) []string {
	entries, _ := os.ReadDir(dir) // what cannot be listed here cannot be listed by a command
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = filepath.Join(dir, entry.Name())
	}
	return names
}
