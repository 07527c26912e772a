package gitguard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// maxInMemory is the size up to which a backup reads a file. It holds a larger one
// open, which keeps the content of a deleted file and costs no copy.
const maxInMemory = 64 << 10

// A backup can rebuild a .git folder that a command has deleted. A nil one does nothing.
type backup struct {
	disk disk
	dir  string
	// objects is held open, so that no new folder can get its identity.
	objects  *os.File
	identity stamp
	// files are by their names in dir. Folders have entries too.
	files map[string]*savedFile
}

type savedFile struct {
	stamp stamp
	mode  fs.FileMode
	text  string
	open  *os.File
}

// update takes in what is new.
func (b *backup) update() {
	if b == nil {
		return
	}
	outer, name := b.disk.find(b.dir)
	root, err := outer.OpenRoot(name)
	if err != nil {
		return
	}
	defer root.Close()
	objects, err := root.OpenFile("objects", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	files := map[string]*savedFile{}
	b.save(root, "", files)
	if files["HEAD"] == nil {
		_ = objects.Close()
		return // It is being deleted.
	}
	for name, old := range b.files {
		if files[name] == nil && isObject(name) {
			files[name] = old
		} else if files[name] != old && old.open != nil {
			_ = old.open.Close()
		}
	}
	_ = b.objects.Close()
	b.objects = objects
	b.identity = stampOf(filepath.Join(b.dir, "objects")).identity()
	b.files = files
}

// isObject reports whether a name is that of a loose object or a pack, which never change.
func isObject(name string) bool {
	dir := filepath.Dir(name)
	isPack := filepath.Base(filepath.Dir(dir)) == "objects" && strings.HasPrefix(filepath.Base(name), "pack-")
	return isPack || isLooseFolder(dir)
}

// isLooseFolder is false of a branch's folder that merely has such a name, whose files change.
func isLooseFolder(name string) bool {
	return filepath.Base(filepath.Dir(name)) == "objects" && len(filepath.Base(name)) == 2 && !strings.Contains(name, "refs/")
}

// isLeftOut names what git can do without, and the stores of large files, which could use up the open files.
func isLeftOut(name string) bool {
	base := filepath.Base(name)
	isStore := (base == "lfs" || base == "annex") && !strings.Contains(name, "refs/")
	return isStore || strings.HasSuffix(base, ".lock") || strings.HasSuffix(base, ".sample") || strings.Count(name, "/") > maxNesting
}

func (b *backup) save(root *os.Root, dir string, files map[string]*savedFile) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	var loose []string
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		old := b.files[name]
		switch {
		case old != nil && isObject(name):
			files[name] = old
		case isLeftOut(name):
		case entry.IsDir() && isLooseFolder(name):
			loose = append(loose, entry.Name())
		case entry.IsDir():
			if inner, err := root.OpenRoot(entry.Name()); err == nil {
				files[name] = &savedFile{mode: fs.ModeDir}
				b.save(inner, name, files)
				_ = inner.Close()
			}
		case entry.Type().IsRegular():
			var now stamp
			if !isObject(name) {
				now = stampOf(filepath.Join(b.dir, name))
			}
			if old != nil && old.stamp == now {
				files[name] = old
			} else if saved := saveFile(root, entry.Name(), now); saved != nil {
				files[name] = saved
			}
		}
	}
	b.saveLoose(root, dir, loose, files)
}

// saveLoose reads folders of loose objects side by side: a repository that is never
// packed has tens of thousands, and the first command waits for them.
func (b *backup) saveLoose(root *os.Root, dir string, folders []string, files map[string]*savedFile) {
	found := make([]map[string]*savedFile, len(folders))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, folder := range folders {
		group.Go(func() error {
			found[i] = b.readLoose(root, folder, filepath.Join(dir, folder))
			return nil
		})
	}
	_ = group.Wait()
	for _, some := range found {
		maps.Copy(files, some)
	}
}

func (b *backup) readLoose(root *os.Root, folder, dir string) map[string]*savedFile {
	inner, err := root.OpenRoot(folder)
	if err != nil {
		return nil
	}
	defer inner.Close()
	list, err := inner.Open(".")
	if err != nil {
		return nil
	}
	defer list.Close()
	names, _ := list.Readdirnames(-1) // Listing with types would stat each one.
	files := make(map[string]*savedFile, len(names)+1)
	files[dir] = &savedFile{mode: fs.ModeDir}
	for _, base := range names {
		name := dir + string(filepath.Separator) + base
		if old := b.files[name]; old != nil {
			files[name] = old
		} else if saved := saveFile(inner, base, stamp{}); saved != nil {
			files[name] = saved
		}
	}
	return files
}

func saveFile(root *os.Root, name string, now stamp) *savedFile {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > maxInMemory {
		return &savedFile{stamp: now, mode: info.Mode(), open: f}
	}
	defer f.Close()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text := make([]byte, info.Size())
	if _, err := io.ReadFull(f, text); err != nil {
		return nil
	}
	return &savedFile{stamp: now, mode: info.Mode(), text: string(text)}
}

// repair puts back what is missing of a folder that is no longer the repository, and says so.
func (b *backup) repair() (report string) {
	if b == nil || b.files == nil {
		return ""
	}
	now := stampOf(filepath.Join(b.dir, "objects"))
	isSame := now.device == b.identity.device && now.inode == b.identity.inode
	has := func(name string) bool { return b.files[name] == nil || stampOf(filepath.Join(b.dir, name)) != stamp{} }
	if isSame && has("HEAD") && has("refs") && has("objects/pack") {
		return ""
	}
	root, dir := b.disk.find(b.dir)
	if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
		_ = root.Remove(dir) // It only points elsewhere.
	} else if err == nil {
		b.disk.unlock(b.dir, info)
	}
	report = fmt.Sprintf("a command deleted the history in %s, and it was put back as it was before that command", b.dir)
	var err error
	if !isSame && b.disk.exists(filepath.Join(b.dir, "HEAD")) {
		aside := "replaced-" + rand.Text()[:8]
		err = root.Mkdir(filepath.Join(dir, aside), 0o755)
		for _, name := range b.disk.list(b.dir) {
			if name != aside {
				err = errors.Join(err, root.Rename(filepath.Join(dir, name), filepath.Join(dir, aside, name)))
			}
		}
		report += "; the repository that took its place is kept in " + filepath.Join(b.dir, aside)
	}
	for name, saved := range b.files {
		if failed := saved.restore(root, filepath.Join(dir, name)); err == nil {
			err = failed
		}
	}
	if err != nil {
		return fmt.Sprintf("a command deleted the history in %s, and not all of it could be put back: %v", b.dir, err)
	}
	b.update()
	return report
}

// restore leaves a file that exists.
func (s *savedFile) restore(root *os.Root, name string) error {
	if s.mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var content io.Reader = strings.NewReader(s.text)
	if s.open != nil {
		content = io.NewSectionReader(s.open, 0, math.MaxInt64)
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(s.mode.Perm()), f.Close())
}

func (b *backup) close() {
	if b == nil {
		return
	}
	_ = b.objects.Close()
	for _, saved := range b.files {
		if saved.open != nil {
			_ = saved.open.Close()
		}
	}
}
