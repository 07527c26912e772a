package plugin

import (
	"archive/zip"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// The most that a plugin may hold, once unpacked.
const (
	MaxFiles = 10_000
	MaxBytes = 128 << 20
)

var errTooLarge = fmt.Errorf("it holds more than %d files or %d MiB, which is the most that a plugin may", MaxFiles, MaxBytes>>20)

// A listing is the files of a folder or an archive, checked before any is read.
type listing struct {
	files []listedFile
	size  int64
	// links holds the target of each link that is yet to be followed, by its path.
	links map[string]string
}

type listedFile struct {
	name string
	info fs.FileInfo
	open func() (io.ReadCloser, error)
}

// isLitter reports whether a path is left by a tool, and is no part of a plugin.
func isLitter(name string) bool {
	return strings.Contains("/"+name+"/", "/node_modules/.bin/") || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.EqualFold(part, ".git") || part == ".DS_Store" || part == "__MACOSX" || part == "__pycache__"
	})
}

func (l *listing) add(name string, info fs.FileInfo, open func() (io.ReadCloser, error)) error {
	switch {
	case !fs.ValidPath(name) || !filepath.IsLocal(name):
		return fmt.Errorf("the path %.200q leads out of the plugin's folder", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the path %.200q has a control character", name)
	case info.IsDir() || isLitter(name):
		return nil
	case info.Mode()&fs.ModeSymlink != 0:
		return l.addLink(name, open)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%.200s is not a plain file; remove it", name)
	case len(l.files) == MaxFiles || info.Size() < 0 || info.Size() > MaxBytes-l.size:
		return errTooLarge
	}
	l.files, l.size = append(l.files, listedFile{name, info, open}), l.size+info.Size()
	return nil
}

func listFolder(dir string) (*listing, error) {
	l := &listing{}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isLitter(name):
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return l.add(name, info, func() (io.ReadCloser, error) {
			// A link's content is its target, as in an archive.
			if info.Mode()&fs.ModeSymlink != 0 {
				target, err := fs.ReadLink(folder, name)
				return io.NopCloser(strings.NewReader(target)), err
			}
			return folder.Open(name)
		})
	})
	if err != nil {
		return nil, err
	}
	return l, l.followLinks()
}

// listArchive can trust the sizes: reading a file past its own is an error.
func listArchive(archive *zip.Reader) (*listing, error) {
	l := &listing{}
	for _, file := range archive.File {
		// Some tools on Windows write backslashes.
		name, isFolder := strings.CutSuffix(strings.ReplaceAll(file.Name, `\`, "/"), "/")
		if isFolder {
			file.Name = name + "/"
		}
		if err := l.add(strings.TrimPrefix(name, "./"), file.FileInfo(), file.Open); err != nil {
			return nil, err
		}
	}
	return l, l.followLinks()
}

func (l *listing) copyTo(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, file := range l.files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := file.copyTo(filepath.Join(dir, file.name)); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("it holds %.200s twice", file.name)
		} else if err != nil {
			return fmt.Errorf("%.200s: %w", file.name, err)
		}
	}
	return nil
}

func (f listedFile) copyTo(target string) error {
	source, err := f.open()
	if err != nil {
		return err
	}
	defer source.Close()
	// One byte more reaches the end, where an archive checks its size and sum.
	content := bufio.NewReader(io.LimitReader(source, f.info.Size()+1))
	mode := fs.FileMode(0o600)
	// An archive from Windows has no modes.
	if start, err := content.Peek(2); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if string(start) == "#!" || f.info.Mode()&0o100 != 0 {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = content.WriteTo(file)
	return errors.Join(err, file.Close())
}

const hashPrefix = "sha256:"

// hashFolder is the SHA-256 of what sha256sum prints for the files, sorted by
// path. It is the same for a folder, its archive and its commit.
func hashFolder(dir string) (string, error) {
	l, err := listFolder(dir)
	if err != nil {
		return "", err
	}
	slices.SortFunc(l.files, func(a, b listedFile) int { return strings.Compare(a.name, b.name) })
	all := sha256.New()
	one := sha256.New()
	buffer := make([]byte, 64<<10)
	for _, file := range l.files {
		content, err := file.open()
		if err != nil {
			return "", err
		}
		one.Reset()
		_, err = io.CopyBuffer(one, io.LimitReader(content, MaxBytes), buffer)
		if err := errors.Join(err, content.Close()); err != nil {
			return "", err
		}
		fmt.Fprintf(all, "%x  %s\n", one.Sum(nil), file.name)
	}
	return fmt.Sprintf("%s%x", hashPrefix, all.Sum(nil)), nil
}

// ParseHash reads a hash as people paste it.
func ParseHash(text string) (string, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), hashPrefix)
	if len(digits) != 2*sha256.Size || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", fmt.Errorf("the hash %.80q is not sha256: and 64 hex digits; `blitz plugin show SOURCE` prints a plugin's", text)
	}
	return hashPrefix + digits, nil
}
