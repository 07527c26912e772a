// Package markdown loads the files that people write by hand to extend Blitz:
// Markdown with frontmatter, and the YAML of workflows.
//
// A [Collection] holds the files of one [Kind] from an ordered list of sources,
// and reads again only those whose size or time has changed. Nothing is read
// through a link that leaves its source or reaches a blocked path, and nothing
// past [MaxBytes]. Each error names its file and, where there is one, its line.
package markdown

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 256 << 10

// An Origin says whose files a source holds.
type Origin string

// The origins, in the order in which a session lists them.
const (
	Bundled Origin = "bundled"
	Plugin  Origin = "plugin"
	User    Origin = "user"
	Project Origin = "project"
)

// Beats reports whether a file of this origin wins a name from one of the other.
func (o Origin) Beats(other Origin) bool {
	order := []Origin{Bundled, Plugin, User, Project}
	return slices.Index(order, o) > slices.Index(order, other)
}

// A Source is a tree of files. In a list of sources, the later wins a name.
type Source struct {
	Origin Origin
	// Name is a plugin's name.
	Name string
	FS   fs.FS
	// Claude says that all of its files were written for Claude Code.
	Claude bool
	// Dir is the folder on disk that FS stands for, if any.
	Dir string
	// Workspace is the workspace's path in a project's FS, if that starts above
	// it, at the root of the repository.
	Workspace string
	// Trusted lets every file run code and loosen policy. TrustedFiles lets only
	// those that it names, by [Source.Label].
	Trusted      bool
	TrustedFiles []string
	// Blocked, if set, closes an absolute path.
	Blocked func(abs string) bool
	// Folders, if not nil, are the only [Kind.Folder]s that are read.
	Folders []string
	// Rewrite, if set, changes the text of each file of a [Collection].
	Rewrite func(name, text string) (string, error)
	// Prepare, if set, makes ready what a command or a skill refers to, before its
	// text goes to the agent.
	Prepare func(text string) error
}

// Levels lists the folders from the top of the source down to the workspace.
func (s *Source) Levels() []string {
	levels := []string{"."}
	for dir := path.Clean(s.Workspace); dir != "."; dir = path.Dir(dir) {
		levels = slices.Insert(levels, 1, dir)
	}
	return levels
}

// Abs is where a path of the source lies on disk.
func (s *Source) Abs(name string) string { return filepath.Join(s.Dir, filepath.FromSlash(name)) }

// Label names a path for people: a project's from the workspace, others in full.
func (s *Source) Label(name string) string {
	switch {
	case s.Origin == Project:
		rel, _ := filepath.Rel(path.Clean(s.Workspace), name) // Both are relative.
		return filepath.ToSlash(rel)
	case s.Dir == "":
		return string(s.Origin) + ":" + name
	}
	return s.Abs(name)
}

func (s *Source) qualify(name string) string {
	if s.Origin == Plugin {
		return s.Name + ":" + name
	}
	return name
}

// Trusts reports whether the user has vouched for a path.
func (s *Source) Trusts(name string) bool {
	return s.Trusted || slices.Contains(s.TrustedFiles, s.Label(name))
}

// IsFolder reports whether a path leads to a folder.
func (s *Source) IsFolder(name string) bool {
	at, err := s.find(name)
	return err == nil && at.mode.IsDir()
}

func (s *Source) wrap(name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &Error{File: s.Label(name), Err: err}
}

// A spot is a path with its links resolved.
type spot struct {
	fs fs.FS
	// dir is the folder on disk that fs stands for.
	dir, path string
	mode      fs.FileMode
	info      fs.FileInfo
}

var (
	errLeaves  = errors.New("it leads out of its repository or folder, so it is not read; copy the file in")
	errBlocked = errors.New("it is a blocked path, or a link to one, so it is not read")
)

func (s *Source) find(name string) (spot, error) {
	// Most paths that are asked for are not there, which one call can tell.
	if _, onDisk := s.FS.(disk); onDisk && strings.Contains(name, "/") {
		if _, err := fs.Lstat(s.FS, name); errors.Is(err, fs.ErrNotExist) {
			return spot{}, err
		}
	}
	return s.follow(spot{fs: s.FS, dir: s.Dir, path: ".", mode: fs.ModeDir}, name)
}

// follow resolves a path from a folder.
func (s *Source) follow(at spot, name string) (spot, error) {
	const maxLinks = 16
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at.path, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return at, errLeaves
		}
		if !at.mode.IsDir() {
			return at, fs.ErrNotExist
		}
		info, err := fs.Lstat(at.fs, next)
		if err != nil {
			return at, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at.path = next
			at.mode = info.Mode()
			at.info = info
			continue
		}
		links++
		if links > maxLinks {
			return at, errors.New("its links go round in a circle")
		}
		var target string
		if at, target, err = s.readLink(at, next); err != nil {
			return at, err
		}
		rest = append(strings.Split(filepath.ToSlash(target), "/"), rest...)
	}
	return at, nil
}

// readLink returns a link's target, and the folder that it starts from.
func (s *Source) readLink(at spot, link string) (spot, string, error) {
	if s.Origin == User && at.dir != "" {
		// People keep their own files in a repository of dotfiles, and link to them.
		target, err := filepath.EvalSymlinks(filepath.Join(at.dir, link))
		dir := filepath.Dir(target)
		return spot{fs: Disk(dir), dir: dir, path: ".", mode: fs.ModeDir}, filepath.Base(target), err
	}
	target, err := fs.ReadLink(at.fs, link)
	if err != nil || !filepath.IsAbs(target) {
		return at, target, err
	}
	if target, err = filepath.Rel(at.dir, target); err != nil {
		return at, "", errLeaves
	}
	at.path = "."
	return at, target, nil
}

func (s *Source) blocks(at spot) bool {
	return s.Blocked != nil && s.Blocked(filepath.Join(at.dir, filepath.FromSlash(at.path))) || slices.Contains(strings.Split(at.path, "/"), ".git")
}

func (s *Source) bytes(at spot, limit int64) ([]byte, error) {
	if s.blocks(at) {
		return nil, errBlocked
	}
	if !at.mode.IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := at.fs.Open(at.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() > limit:
		return nil, fmt.Errorf("it is larger than %d KiB; shorten or split it", limit>>10)
	case os.SameFile(info, info) && !os.SameFile(info, at.info):
		// A command that is still running could have put a link in its place.
		return nil, errors.New("it was replaced while it was being read")
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func (s *Source) read(at spot) (string, error) {
	data, err := s.bytes(at, MaxBytes)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), err
}
