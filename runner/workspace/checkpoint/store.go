// Package checkpoint records a workspace's files, so that a turn's changes can
// be listed, shown, written as a patch and undone.
//
// A checkpoint holds the exact bytes and the mode of every file and link that
// is neither ignored by git nor blocked. It is named by a hash, readable only by
// its owner, and never changes, so many runs can share a store. Nothing in the
// user's repository is written. In a large repository, files that git already
// holds are referred to rather than copied; both sides of a change are copied
// when the turn ends, so they outlive a rebase or "git gc". Without git, or
// outside a repository, everything is copied.
package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const (
	defaultMaxBytes = 2 << 30
	defaultMaxAge   = 30 * 24 * time.Hour
	maxFileSize     = 64 << 20
	maxEntries      = 1_000_000
)

var (
	// ErrExpired says that a checkpoint, or a file's content in it, is gone.
	ErrExpired = errors.New("the checkpoint has expired")
	// ErrTooLarge says that the workspace is past the limit of a checkpoint.
	ErrTooLarge = errors.New("the workspace has over 1,000,000 files and folders; list the generated ones in .gitignore, or work in a subfolder")
)

// An ID names a checkpoint, in this process and in later ones.
type ID string

// Config describes a workspace and where its checkpoints go.
type Config struct {
	// Roots are the workspace and then any added folders, with links resolved.
	Roots []string
	// Home is BLITZ_HOME. The store is its "checkpoints" folder.
	Home string
	// Env is where git and the user's ignore file are looked for.
	Env env.List
	// Blocked, which may be nil, names the paths that are never read or written.
	Blocked func(abs string) (pattern string, ok bool)
	// MaxBytes and MaxAge bound the whole store; zero means 2 GiB and 30 days.
	// One checkpoint copies at most a quarter of MaxBytes.
	MaxBytes int64
	MaxAge   time.Duration
}

// A Store takes and reads one workspace's checkpoints. It is safe for concurrent use.
//
// Its files have names relative to the workspace, with slashes; those in an
// added folder outside it start with "../".
type Store struct {
	config    Config
	workspace string
	dir       string

	mu sync.Mutex
	// recent spares a turn from decoding the checkpoints that it just took.
	recent [4]*snapshot
	// compared spares a patch, which is written after each turn, from decoding
	// those of all earlier turns.
	compared map[Span][]change
	// included are the names given to Include, which stay covered when ignored.
	included map[string]bool
	// touched says, for the checkpoints that the running turn has marked as used,
	// which existed then. held are those that its spans need, and no pruning removes.
	touched, held map[ID]bool
	// watcher may be nil. watched is the latest checkpoint, if all that it covers is watched.
	watcher *watcher
	watched ID
}

// Open does no I/O.
func Open(config Config) *Store {
	config.MaxBytes = cmp.Or(config.MaxBytes, defaultMaxBytes)
	config.MaxAge = cmp.Or(config.MaxAge, defaultMaxAge)
	// In an added folder above the workspace, each folder on the way down is a
	// root too, so that its files get their shortest names.
	config.Roots = slices.Clone(config.Roots)
	for dir := filepath.Dir(config.Roots[0]); dir != filepath.Dir(dir) && rootOf(config.Roots, dir) != ""; dir = filepath.Dir(dir) {
		config.Roots = append(config.Roots, dir)
	}
	return &Store{
		config: config, workspace: config.Roots[0], dir: filepath.Join(config.Home, "checkpoints"),
		compared: map[Span][]change{}, included: map[string]bool{}, touched: map[ID]bool{}, held: map[ID]bool{},
	}
}

func (s *Store) blocked(abs string) bool {
	if pathpolicy.Within(s.dir, abs) {
		return true
	} else if s.config.Blocked == nil {
		return false
	}
	_, blocked := s.config.Blocked(abs)
	return blocked
}

func (s *Store) nameOf(abs string) string {
	rel, err := filepath.Rel(s.workspace, abs)
	if err != nil { // another volume
		rel = abs
	}
	return filepath.ToSlash(rel)
}

// prefixOf is what the names of a folder's entries start with.
func (s *Store) prefixOf(dir string) string {
	if dir == s.workspace {
		return ""
	}
	return s.nameOf(dir) + "/"
}

func (s *Store) pathOf(name string) string { return pathpolicy.Absolute(s.workspace, name) }

// rootOf returns the innermost of the roots that holds a path, or "".
func rootOf(roots []string, abs string) (innermost string) {
	for _, root := range roots {
		if len(root) > len(innermost) && pathpolicy.Within(root, abs) {
			innermost = root
		}
	}
	return innermost
}

// workspaceFile is a file of the store that belongs to this workspace.
func (s *Store) workspaceFile(kind string) string {
	return filepath.Join(s.dir, string(hashName([]byte(s.workspace)))+"."+kind)
}

const idLength = 24

func hashName(data []byte) ID {
	sum := sha256.Sum256(data)
	return ID(hex.EncodeToString(sum[:idLength/2]))
}

func (id ID) valid() bool {
	return len(id) == idLength && strings.Trim(string(id), "0123456789abcdef") == ""
}
