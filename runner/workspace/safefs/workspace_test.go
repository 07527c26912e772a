//go:build unix

package safefs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// open makes base/work, with a blocked folder inside it and another beside it.
func open(t *testing.T) (w *FS, base string) {
	base, _ = filepath.EvalSymlinks(t.TempDir())
	for dir, content := range map[string]string{"work/sub": "open", "work/closed": "canary", "outside": "canary"} {
		os.MkdirAll(filepath.Join(base, dir), 0o755)
		os.WriteFile(filepath.Join(base, dir, "f"), []byte(content), 0o644)
	}
	w, err := Open(Config{Dir: base + "/work", ReadOnly: []string{base + "/later"}, Blocked: func(abs string) (string, bool) {
		return "closed", strings.Contains(abs, "/work/closed")
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w, base
}

func resolve(t *testing.T, w *FS, name string, access Access) Path {
	t.Helper()
	p, err := w.Resolve(name, access)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func content(p Path) (string, error) {
	f, _, err := p.Open()
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	return string(data), err
}

func TestNamesResolveAsTheSystemWould(t *testing.T) {
	w, base := open(t)
	os.Mkdir(base+"/work/sub/deep", 0o755)
	os.Symlink("sub/deep", base+"/work/short")
	os.Symlink(base+"/work/sub/new/g", base+"/work/dangling")
	os.Symlink("loop", base+"/work/loop")
	for name, want := range map[string]string{
		"": ".", "sub/": "sub", "./sub//f": "sub/f", "short/../f": "sub/f", "../work/sub/f": "sub/f", "dangling": "sub/new/g", "no/such/../file": "no/file",
	} {
		if p := resolve(t, w, name, Read); p.Name != want || p.Abs != filepath.Join(base, "work", want) {
			t.Errorf("%q: got %+v, want %s", name, p, want)
		}
	}
	for _, name := range []string{"loop", "/", "..", "../work2", "no/../closed/f", "no/../../outside/f", "sub/f/g", "a\x00", "~/a"} {
		if p, err := w.Resolve(name, Read); err == nil {
			t.Errorf("%q: got %+v", name, p)
		}
	}
}

func TestLinkSwappedInLaterIsNotFollowed(t *testing.T) {
	for _, c := range []struct{ link, target string }{{"sub", "closed"}, {"sub", "../outside"}, {"sub/f", "../closed/f"}, {"sub/f", "../../outside/f"}} {
		w, base := open(t)
		p := resolve(t, w, "sub/f", Write)
		os.RemoveAll(base + "/work/" + c.link)
		os.Symlink(c.target, base+"/work/"+c.link)
		if got, err := content(p); !errors.Is(err, errSwapped) {
			t.Errorf("%v: read %q, error %v", c, got, err)
		}
		if err := Apply(Change{Path: p, Data: []byte("new")}); !errors.Is(err, errSwapped) {
			t.Errorf("%v: wrote, error %v", c, err)
		}
	}
}

func TestReadOnlyRootMayAppearLater(t *testing.T) {
	w, base := open(t)
	p := resolve(t, w, base+"/later/f", Read)
	os.Symlink("outside", base+"/later")
	if got, err := content(p); err == nil {
		t.Errorf("read %q through a link", got)
	}
	os.Remove(base + "/later")
	os.Rename(base+"/work/sub", base+"/later")
	if got, err := content(p); got != "open" {
		t.Errorf("read %q, error %v", got, err)
	}
	if _, err := w.Resolve(p.Abs, Write); err == nil {
		t.Error("it can be written")
	}
}

func TestReaderNeverSeesHalfAWrite(t *testing.T) {
	w, _ := open(t)
	p := resolve(t, w, "sub/f", Write)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := range 30 {
			if err := Apply(Change{Path: p, Data: []byte(strings.Repeat("ab"[i%2:][:1], 1<<16))}); err != nil {
				t.Error(err)
			}
		}
	})
	for range 500 {
		if got, err := os.ReadFile(p.Abs); string(got) != "open" && (len(got) != 1<<16 || got[0] != got[len(got)-1]) {
			t.Fatalf("read %d bytes, error %v", len(got), err)
		}
	}
}

func TestFailureOfTheLastChangeTakesBackTheOthers(t *testing.T) {
	w, base := open(t)
	os.WriteFile(base+"/work/gone", []byte("kept"), 0o644)
	err := Apply(
		Change{Path: resolve(t, w, "sub/f", Write), Data: []byte("new")},
		Change{Path: resolve(t, w, "gone", Remove), Remove: true},
		Change{Path: resolve(t, w, "made", Write)},
		Change{Path: resolve(t, w, "a/b/c", Write)},
		// This one stages well, and fails only after the others are in place.
		Change{Path: resolve(t, w, "gone", Remove), Remove: true},
	)
	var left []string
	fs.WalkDir(os.DirFS(base+"/work"), ".", func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(base + "/work/" + path)
		left = append(left, path+"="+string(data))
		return nil
	})
	if got := strings.Join(left, " "); err == nil || got != ".= closed= closed/f=canary gone=kept sub= sub/f=open" {
		t.Errorf("left %s, error %v", got, err)
	}
}
