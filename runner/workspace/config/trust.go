package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
)

const maxRunnableBytes = 16 << 20

// Trust is what a project asks for that runs code or loosens policy.
type Trust struct {
	// Trusted says that all of it applies. Otherwise none of it does.
	Trusted bool `json:"trusted"`
	// Changed says that the user trusted other content at this path.
	Changed bool    `json:"changed"`
	Items   []Value `json:"items"`
	// Files are those that [Options.Runnable] named, relative to the workspace.
	Files []string `json:"files"`

	hash string
}

// Needed reports whether the project asks for anything that needs trust.
func (t Trust) Needed() bool { return len(t.Items)+len(t.Files) > 0 }

// decideTrust hashes meanings, not text, so that a new comment or deny rule
// does not ask again.
func (l *Loaded) decideTrust(asked []setting, project fs.FS) error {
	t := &l.Trust
	t.Trusted = l.options.TrustProject
	var content []byte
	var names []string
	all := withDeclared(Settings{}, l.options.Declared)
	for _, s := range asked {
		s.store(&all)
		if s.class() == needsTrust {
			names = append(names, s.String())
		}
		if s.class() == needsTrust || s.class() == partly {
			t.Items = append(t.Items, s.shown())
			content = fmt.Appendf(content, "%s = %s\n", s, tomldoc.Format(plain(s.value)))
		}
	}
	if l.options.Runnable != nil {
		t.Files = slices.Compact(slices.Sorted(slices.Values(l.options.Runnable(all, project))))
	}
	for _, name := range t.Files {
		text, err := readFile(project, name, maxRunnableBytes)
		if err != nil {
			return unreadable(name, err)
		}
		content = fmt.Appendf(content, "file %q %x\n", name, sha256.Sum256(text))
	}
	if !t.Needed() {
		return nil
	}
	sum := sha256.Sum256(content)
	t.hash = hex.EncodeToString(sum[:])
	if t.Trusted {
		return nil
	}
	recorded, err := trustStore(l.options.Env).read()
	if t.Trusted = recorded[l.options.project()] == t.hash; t.Trusted || err != nil || len(names)+len(t.Files) == 0 {
		return err
	}
	state := "is not trusted"
	if t.Changed = recorded[l.options.project()] != ""; t.Changed {
		state = "has changed since it was trusted"
	}
	slices.Sort(names)
	l.Warnings = append(l.Warnings, Warning{
		Code:   "untrusted",
		Text:   fmt.Sprintf("the project %s, so these do not apply: %s", state, strings.Join(append(slices.Compact(names), t.Files...), ", ")),
		Remedy: "review them with blitz trust" + l.options.Spelling.IfOffered(", or pass ", "trust-project"),
	})
	return nil
}

// RecordTrust trusts the content that this load saw, at this path, from the
// next load on.
func (l *Loaded) RecordTrust() error {
	return trustStore(l.options.Env).change(func(hashes map[string]string) { hashes[l.options.project()] = l.Trust.hash })
}

// RevokeTrust forgets the decision for a workspace, and reports whether there
// was one. It reads none of the project's files, which may be broken or gone.
func RevokeTrust(options Options) (revoked bool, err error) {
	err = trustStore(options.Env).change(func(hashes map[string]string) {
		_, revoked = hashes[options.project()]
		delete(hashes, options.project())
	})
	return revoked, err
}
