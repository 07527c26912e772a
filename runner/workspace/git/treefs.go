package git

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// TreeFS shows a commit's files. It lists them once, and then starts a git for
// each file that is opened, so it works until ctx ends or g is closed. Links are
// followed inside the tree; submodules are left out. The remote may be nil: it
// serves the contents that a partial clone lacks.
func (g *Git) TreeFS(ctx context.Context, commit string, remote *Remote) (fs.FS, error) {
	lines, err := g.List(ctx, Command{Args: []string{"ls-tree", "-r", "-t", "-z", "--end-of-options", commit}, Remote: remote})
	if err != nil {
		return nil, err
	}
	tree := &treeFS{nodes: map[string]*node{".": {name: ".", mode: fs.ModeDir | 0o755}}}
	tree.blob = func(id string) ([]byte, error) {
		return g.Run(ctx, Command{Args: []string{"cat-file", "blob", id}, Remote: remote})
	}
	modes := map[string]fs.FileMode{"040000": fs.ModeDir | 0o755, "100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777}
	for _, line := range lines {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		if mode, parent := modes[fields[0]], tree.nodes[path.Dir(name)]; mode != 0 && parent != nil && fs.ValidPath(name) {
			tree.nodes[name] = &node{tree: tree, name: path.Base(name), mode: mode, id: fields[2]}
			parent.children = append(parent.children, tree.nodes[name])
		}
	}
	return tree, nil
}

type treeFS struct {
	nodes map[string]*node
	blob  func(id string) ([]byte, error)
}

func (t *treeFS) Open(name string) (fs.File, error) {
	found, err := t.follow(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return found.open(path.Base(name))
}

// Lstat and ReadLink let a caller see where a link leads. Lstat starts no git.
func (t *treeFS) Lstat(name string) (fs.FileInfo, error) {
	found, err := t.entry(name)
	if err != nil {
		return nil, err
	}
	return lazyInfo{&treeFile{name: found.name, mode: found.mode}, found}, nil
}

// lazyInfo fetches a file only if its size is asked for.
type lazyInfo struct {
	fs.FileInfo
	node *node
}

func (i lazyInfo) Size() int64 {
	if info, err := i.node.Info(); err == nil {
		return info.Size()
	}
	return 0
}

func (t *treeFS) ReadLink(name string) (string, error) {
	found, err := t.entry(name)
	if err == nil && found.mode&fs.ModeSymlink == 0 {
		err = &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	if err != nil {
		return "", err
	}
	target, err := t.blob(found.id)
	return string(target), err
}

// entry follows the links in all of a path but its last name.
func (t *treeFS) entry(name string) (*node, error) {
	if found := t.nodes[name]; found != nil {
		return found, nil
	}
	if parent, err := t.follow(path.Dir(name)); err == nil && fs.ValidPath(name) {
		if i := slices.IndexFunc(parent.children, func(child fs.DirEntry) bool { return child.Name() == path.Base(name) }); i >= 0 {
			return parent.children[i].(*node), nil
		}
	}
	return nil, &fs.PathError{Op: "lstat", Path: name, Err: fs.ErrNotExist}
}

func (t *treeFS) follow(name string) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	const maxLinks = 40
	at := "."
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		found := t.nodes[next]
		if found == nil || links > maxLinks {
			return nil, fs.ErrNotExist
		}
		rest = rest[1:]
		if found.mode&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := t.blob(found.id)
		if err != nil {
			return nil, err
		}
		if path.IsAbs(string(target)) {
			return nil, fs.ErrNotExist
		}
		links++
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return t.nodes[at], nil
}

// A node is an entry of the tree, and its fs.DirEntry.
type node struct {
	tree     *treeFS
	name, id string
	mode     fs.FileMode
	children []fs.DirEntry
}

func (n *node) Name() string               { return n.name }
func (n *node) IsDir() bool                { return n.mode.IsDir() }
func (n *node) Type() fs.FileMode          { return n.mode.Type() }
func (n *node) Info() (fs.FileInfo, error) { return n.open(n.name) }

func (n *node) open(name string) (*treeFile, error) {
	var data []byte
	if !n.IsDir() {
		var err error
		if data, err = n.tree.blob(n.id); err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
	return &treeFile{Reader: bytes.NewReader(data), name: name, mode: n.mode, unread: slices.Clone(n.children)}, nil
}

// A treeFile is an open file or folder, and its own fs.FileInfo.
type treeFile struct {
	*bytes.Reader
	name   string
	mode   fs.FileMode
	unread []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *treeFile) Close() error               { return nil }
func (f *treeFile) Name() string               { return f.name }
func (f *treeFile) Mode() fs.FileMode          { return f.mode }
func (f *treeFile) IsDir() bool                { return f.mode.IsDir() }
func (f *treeFile) ModTime() time.Time         { return time.Time{} }
func (f *treeFile) Sys() any                   { return nil }

func (f *treeFile) ReadDir(limit int) ([]fs.DirEntry, error) {
	if limit > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if limit <= 0 || limit > len(f.unread) {
		limit = len(f.unread)
	}
	entries := f.unread[:limit:limit]
	f.unread = f.unread[limit:]
	return entries, nil
}
