package gitguard

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A journal holds what a guard knows, for the watchdog that judges in its place after a
// kill. Its first byte says whether commands have processes. Records follow, and the last
// whole one counts. The file has no name, so nothing is left of it.
type journal struct {
	file    *os.File
	encoder *gob.Encoder
	// accepted and outside tell whether the last record is still true.
	accepted snapshot
	outside  int
}

type record struct {
	Config                       Config
	Host                         int
	Tops, GitDirs, Configs, Code []string
	// Indexes are stamps as text.
	Indexes           map[string]string
	Repositories      []recordedRepository
	Accepted, Earlier []recordedFile
}

type recordedRepository struct {
	Repo    *git.Repo
	Common  string
	Outside []string
}

type recordedFile struct {
	Path, Text string
	Kind       kind
	Mode       fs.FileMode
	// Unread is a stamp as text, or empty.
	Unread string
}

func newJournal(dir string) (*journal, error) {
	file, err := os.CreateTemp(dir, "journal-")
	if err != nil {
		return nil, err
	}
	_, err = file.Write([]byte{0})
	if err = errors.Join(err, os.Remove(file.Name())); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &journal{file: file, encoder: gob.NewEncoder(file)}, nil
}

// update brings the journal up to the guard's state.
func (j *journal) update(g *Guard) error {
	if g.quiet {
		_, err := j.file.WriteAt([]byte{0}, 0)
		return err
	}
	outside := 0
	for _, r := range g.repositories {
		outside += len(r.outside)
	}
	if j.accepted == nil || outside != j.outside || !maps.Equal(j.accepted, g.accepted) {
		if err := j.encoder.Encode(g.record()); err != nil {
			return err
		}
		j.accepted = maps.Clone(g.accepted)
		j.outside = outside
	}
	_, err := j.file.WriteAt([]byte{1}, 0)
	return err
}

func (g *Guard) record() record {
	saved := record{Config: g.config, Host: g.host, Tops: g.tops, GitDirs: g.gitDirs, Configs: g.configs, Code: g.code, Indexes: map[string]string{}}
	for tree, index := range g.indexes {
		saved.Indexes[tree] = fmt.Sprint(index)
	}
	for _, r := range g.repositories {
		saved.Repositories = append(saved.Repositories, recordedRepository{Repo: r.repo, Common: r.common, Outside: r.outside})
	}
	for path, f := range g.accepted {
		saved.Accepted = append(saved.Accepted, recordFile(path, f))
	}
	for v := range g.earlier {
		saved.Earlier = append(saved.Earlier, recordFile(v.path, v.file))
	}
	return saved
}

func recordFile(path string, f file) recordedFile {
	saved := recordedFile{Path: path, Text: f.text, Kind: f.kind, Mode: f.mode}
	if !f.isRead() {
		saved.Unread = fmt.Sprint(f.unread)
	}
	return saved
}

func (saved recordedFile) file() file {
	f := file{kind: saved.Kind, mode: saved.Mode, text: saved.Text}
	if saved.Unread != "" {
		f.unread = stampOf(saved.Path)
		if fmt.Sprint(f.unread) != saved.Unread {
			f.unread = stamp{size: -1} // No file has this one.
		}
	}
	return f
}

// readJournal returns the last record, or nil if no command had a process.
func readJournal(file *os.File) (last *record) {
	var busy [1]byte
	if _, err := file.ReadAt(busy[:], 0); err != nil || busy[0] == 0 {
		return nil
	}
	decoder := gob.NewDecoder(io.NewSectionReader(file, 1, math.MaxInt64-1))
	for {
		next := new(record)
		if decoder.Decode(next) != nil {
			return last
		}
		last = next
	}
}

// guard watches what the recorded one did. It must not find that out anew, from settings
// that a command may have written.
func (saved *record) guard() *Guard {
	config := saved.Config
	config.Temp = "" // No command is left to use the hooks that are kept there.
	g := newGuard(config)
	g.watched = watched{tops: saved.Tops, gitDirs: saved.GitDirs, configs: saved.Configs, code: saved.Code, indexes: map[string]stamp{}}
	for tree, index := range saved.Indexes {
		if now := stampIndex(tree); fmt.Sprint(now) == index {
			g.indexes[tree] = now
		}
	}
	for _, r := range saved.Repositories {
		restored := &repository{repo: r.Repo, tree: r.Repo.WorkTree, common: r.Common, environ: config.Env, outside: r.Outside}
		g.repositories = append(g.repositories, restored)
	}
	g.accepted = snapshot{}
	for _, f := range saved.Accepted {
		g.accepted[f.Path] = f.file()
	}
	for _, f := range saved.Earlier {
		g.earlier[version{f.Path, f.file()}] = true
	}
	g.latest = g.read()
	return g
}
