// Package pathpolicy says which paths are blocked and which are protected.
//
// A blocked path holds secrets: no tool or command may read or write it. A
// protected path decides what runs or what is allowed: it may be read, but a
// change to it needs someone's approval.
//
// Paths given to a [Policy] are clean and absolute, with their links resolved.
// A Policy's patterns never change, and it is safe for concurrent use.
package pathpolicy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Config describes a session's folders and the user's additions to the defaults.
type Config struct {
	Home, BlitzHome string
	// Roots are the workspace and then any further writable folders, with
	// their links resolved.
	Roots []string
	// Blocked are patterns, relative to each root.
	Blocked []string
	// Exposed are paths or globs, relative to the workspace, that are not blocked.
	Exposed []string
	// Sealed are those of Blocked that nothing exposes.
	Sealed []string
	// Policies are an organisation's files, by absolute paths. They are sealed, and read-only
	// even where git tracks them.
	Policies []string
	// Protected are files or folders, relative to the workspace.
	Protected []string
	// Fixtures may be nil.
	Fixtures Fixtures
}

// Fixtures are the repository's own files. In the roots they are not blocked for
// their names, though [Config.Blocked] still covers them.
type Fixtures interface {
	Has(abs string) bool
	WillWrite(abs string)
}

// A Policy answers for one session.
type Policy struct {
	config Config
	// The tables follow links, so they are made on first use, not at start-up.
	tables func() *tables
}

type tables struct {
	// zones are the roots, innermost first, and last the rest of the machine.
	zones     []zone
	exposed   []Pattern
	sealed    []Pattern
	protected []Pattern
	// keys is the user's settings file, which nothing exposes.
	keys string
}

// A zone is a folder with the blocked patterns that can apply inside it.
type zone struct {
	dir     string
	blocked []Pattern
}

// New checks the patterns. It reads no file.
func New(config Config) (*Policy, error) {
	if len(config.Roots) == 0 {
		return nil, errors.New("a path policy needs a workspace")
	}
	for _, text := range slices.Concat(config.Blocked, config.Exposed) {
		if err := CheckPattern(text); err != nil {
			return nil, err
		}
		if text[0] == '~' && config.Home == "" {
			return nil, fmt.Errorf("%q needs a home folder: set HOME, or write the whole path", text)
		}
	}
	p := &Policy{config: config}
	p.tables = sync.OnceValue(p.makeTables)
	return p, nil
}

func (p *Policy) makeTables() *tables {
	t := &tables{}
	c := p.config
	links := resolver{}
	var blocked []Pattern
	for _, text := range credentialStores() {
		if c.Home != "" || text[0] != '~' {
			blocked = links.add(blocked, Compile(text, c.Home, ""))
		}
	}
	if c.BlitzHome != "" {
		blocked = links.add(blocked, Pattern{text: "BLITZ_HOME", dir: normal(p.abs(c.BlitzHome))})
		t.keys = normal(Resolve(filepath.Join(p.abs(c.BlitzHome), ".env.toml")))
		t.protected = links.add(t.protected, Pattern{dir: normal(p.abs(c.BlitzHome))})
	}
	blocked = append(blocked, linkedEnvFiles(c.Roots[0])...)
	for _, text := range c.Blocked {
		for _, root := range c.Roots {
			blocked = links.add(blocked, Compile(text, c.Home, root))
		}
	}
	for _, text := range c.Sealed {
		for _, root := range c.Roots {
			t.sealed = links.add(t.sealed, Compile(text, c.Home, root))
		}
	}
	for _, name := range c.Policies {
		t.sealed = links.add(t.sealed, Pattern{text: "the policy itself", dir: normal(name)})
	}
	blocked = append(blocked, t.sealed...)
	for _, text := range c.Exposed {
		if Compile(text, c.Home, "").isName {
			text = "./" + text
		}
		exposed := Compile(text, c.Home, c.Roots[0])
		// A link in a checkout must not carry the exception to a secret elsewhere.
		if resolved := exposed.Resolved(); !p.inRoots(exposed.dir) || p.inRoots(resolved.dir) {
			t.exposed = append(t.exposed, resolved)
		}
		t.exposed = append(t.exposed, exposed)
	}
	for _, name := range p.ProtectedPaths() {
		t.protected = links.add(t.protected, Pattern{dir: normal(name)})
	}
	// Each of these may be a link to a file that is otherwise ordinary.
	for _, name := range []string{".blitz/settings.toml", ".blitz/settings.local.toml", ".claude/settings.json", ".claude/settings.local.json"} {
		t.protected = links.add(t.protected, Pattern{dir: normal(p.abs(name))})
	}
	for _, root := range c.Roots {
		t.zones = append(t.zones, rootZone(normal(root), blocked))
	}
	slices.SortFunc(t.zones, func(a, b zone) int { return len(b.dir) - len(a.dir) })
	t.zones = append(t.zones, zone{blocked: blocked})
	return t
}

// rootZone keeps the patterns that can match in a root. One that covers a
// folder above it is left out: the user chose to work there.
func rootZone(root string, blocked []Pattern) zone {
	z := zone{dir: root}
	for _, pattern := range blocked {
		var applies bool
		switch {
		case pattern.isName:
			applies = pattern.dir == root
		case Within(root, pattern.dir):
			applies = true
		default:
			applies = Within(pattern.dir, root) && !pattern.Match(filepath.Dir(root))
		}
		if applies {
			z.blocked = append(z.blocked, pattern)
		}
	}
	return z
}

func (p *Policy) abs(name string) string { return Absolute(p.config.Roots[0], name) }

func (t *tables) zoneOf(abs string) (z *zone, rel string) {
	last := len(t.zones) - 1
	for i := range t.zones[:last] {
		if rel, inside := below(t.zones[i].dir, abs); inside {
			return &t.zones[i], rel
		}
	}
	return &t.zones[last], abs
}

// Blocked reports whether a path is closed, and by which pattern. A folder
// that holds an exposed path is itself open, so that a walk can reach that
// path; the rest of what it holds stays closed.
func (p *Policy) Blocked(abs string) (pattern string, ok bool) {
	t := p.tables()
	spelt := abs
	abs = normal(abs)
	if abs == t.keys {
		return "BLITZ_HOME", true
	}
	if pattern = t.sealedBy(abs); pattern != "" {
		return pattern, true
	}
	pattern = t.closedBy(abs)
	if pattern == "" {
		pattern = secretFile(abs)
		if pattern == "" || p.isFixture(spelt) {
			return "", false
		}
	}
	for _, exposed := range t.exposed {
		if exposed.match(abs) || Within(abs, exposed.dir) {
			return "", false
		}
	}
	return pattern, true
}

// IsUserSettings reports whether a path is the user's settings file, which holds
// their keys and stays blocked whatever is exposed.
func (p *Policy) IsUserSettings(abs string) bool { return normal(abs) == p.tables().keys }

// Sealed reports whether an organisation's policy blocks a path, which no option then opens.
func (p *Policy) Sealed(abs string) bool { return p.tables().sealedBy(normal(abs)) != "" }

// Policies returns [Config.Policies], with their links resolved.
func (p *Policy) Policies() (paths []string) {
	for _, name := range p.config.Policies {
		paths = append(paths, Resolve(name))
	}
	return paths
}

// sealedBy knows no zones, so a root inside a sealed folder is no way into it.
func (t *tables) sealedBy(abs string) string {
	for i := range t.sealed {
		if Within(t.sealed[i].dir, abs) && t.sealed[i].match(abs) {
			return t.sealed[i].text
		}
	}
	return ""
}

func (t *tables) closedBy(abs string) string {
	z, _ := t.zoneOf(abs)
	for i := range z.blocked {
		if z.blocked[i].match(abs) {
			return z.blocked[i].text
		}
	}
	return ""
}

func (p *Policy) isFixture(abs string) bool {
	return p.config.Fixtures != nil && p.inRoots(abs) && p.config.Fixtures.Has(abs)
}

// WillWrite says that a file tool is about to write these files, so that no
// fixture among them becomes blocked for what the agent itself puts in it.
func (p *Policy) WillWrite(paths []string) {
	if p.config.Fixtures == nil {
		return
	}
	for _, abs := range paths {
		p.config.Fixtures.WillWrite(abs)
	}
}

// Protected reports whether a change to the path could run code outside the
// sandbox or alter a later session's policy.
func (p *Policy) Protected(abs string) bool {
	t := p.tables()
	abs = normal(abs)
	z, rel := t.zoneOf(abs)
	for name := range strings.SplitSeq(rel, "/") {
		if name == ".git" || slices.Contains(policyNames(), name) {
			return true
		}
	}
	return slices.ContainsFunc(t.protected, func(pattern Pattern) bool {
		holdsRoot := z.dir != "" && z.dir != pattern.dir && pattern.match(z.dir)
		return !holdsRoot && pattern.match(abs)
	})
}

// policyNames are protected at any depth, since a later run may start there.
func policyNames() []string {
	return []string{".blitz", ".agents", ".claude", ".mcp.json", ".husky", ".githooks", ".gitconfig"}
}

// ProtectedPaths lists the protected files and folders at the top of each root
// and those of [Config.Protected], whether or not they exist. Of a .git folder
// it names only the hooks and the configuration, since git must write the rest.
func (p *Policy) ProtectedPaths() []string {
	var paths []string
	for _, root := range p.config.Roots {
		for _, name := range append(policyNames(), ".git/hooks", ".git/config", ".git/config.worktree") {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	for _, name := range p.config.Protected {
		paths = append(paths, p.abs(name))
	}
	// Elsewhere a change is an administrator's, and must not be taken back.
	for _, name := range p.config.Policies {
		if entry := filepath.Join(Resolve(filepath.Dir(name)), filepath.Base(name)); p.inRoots(entry) {
			paths = append(paths, entry)
		}
	}
	return paths
}
