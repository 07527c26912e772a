package eval

import (
	"io/fs"
	"strings"
)

// A project has a past commit's instructions, since today's may tell of the fix,
// and today's settings and guardrails, since a restriction holds for old code too.
type project struct{ past, present fs.FS }

func (p project) holderOf(name string) fs.FS {
	for _, prefix := range []string{".blitz/settings.", ".claude/settings.", ".blitz/guardrails", ".agents/guardrails"} {
		if strings.HasPrefix(name, prefix) {
			return p.present
		}
	}
	return p.past
}

func (p project) Open(name string) (fs.File, error)      { return p.holderOf(name).Open(name) }
func (p project) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(p.holderOf(name), name) }
func (p project) ReadLink(name string) (string, error)   { return fs.ReadLink(p.holderOf(name), name) }
