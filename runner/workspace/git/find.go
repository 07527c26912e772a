package git

import (
	"encoding/hex"
	"errors"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// ErrNoRepository says that a folder is in no git work tree.
var ErrNoRepository = errors.New("not in a git repository")

// Repo says where a repository's parts are. Its paths are absolute.
type Repo struct {
	WorkTree string
	// GitDir holds this work tree's HEAD and index. CommonDir holds the objects,
	// refs and configuration; the two differ in a linked worktree.
	GitDir, CommonDir string
	// Branch is empty when HEAD is detached, and Head before the first commit.
	// Both are empty when the refs are in a reftable: use [Git.Resolve] there.
	Branch, Head string
}

// Find locates the repository that holds dir, an absolute path. It reads a few
// small files and starts no process. Its only error is [ErrNoRepository].
func Find(dir string) (*Repo, error) {
	for dir = filepath.Clean(dir); ; dir = filepath.Dir(dir) {
		if repo := rootedAt(dir); repo != nil {
			return repo, nil
		}
		if dir == filepath.Dir(dir) {
			return nil, ErrNoRepository
		}
	}
}

func rootedAt(dir string) *Repo {
	repo := &Repo{WorkTree: dir, GitDir: filepath.Join(dir, ".git")}
	if target, ok := strings.CutPrefix(readLine(repo.GitDir), "gitdir: "); ok {
		repo.GitDir = pathpolicy.Absolute(dir, target)
	}
	head := readLine(filepath.Join(repo.GitDir, "HEAD"))
	ref, symbolic := strings.CutPrefix(head, "ref: ")
	if !symbolic && !isObjectID(head) {
		return nil
	}
	repo.CommonDir = pathpolicy.Absolute(repo.GitDir, readLine(filepath.Join(repo.GitDir, "commondir")))
	switch {
	case !symbolic:
		repo.Head = head
	case ref != "refs/heads/.invalid" && filepath.IsLocal(ref):
		repo.Branch, repo.Head = strings.TrimPrefix(ref, "refs/heads/"), repo.readRef(ref)
	}
	return repo
}

func (r *Repo) readRef(ref string) string {
	id := readLine(filepath.Join(r.CommonDir, ref))
	if id == "" {
		packed := string(readRegular(filepath.Join(r.CommonDir, "packed-refs")))
		if before, _, ok := strings.Cut(packed, " "+ref+"\n"); ok {
			id = before[strings.LastIndexByte(before, '\n')+1:]
		}
	}
	if !isObjectID(id) {
		return ""
	}
	return id
}

func isObjectID(s string) bool {
	_, err := hex.DecodeString(s)
	return err == nil && (len(s) == 40 || len(s) == 64)
}

// readRegular returns nil for anything but a readable file.
func readRegular(path string) []byte {
	data, _ := plainfile.Read(path, plainfile.AnySize)
	return data
}

func readLine(path string) string {
	line, _ := plainfile.Read(path, 64<<10) // It holds a path or a name.
	return strings.TrimRight(string(line), "\r\n")
}
