package main

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

// packed returns a release of stand-in programs that print their version.
func packed(t *testing.T, version string) (dist string) {
	t.Helper()
	build, dist := t.TempDir(), t.TempDir()
	program := &fstest.MapFile{Data: []byte("#!/bin/sh\necho " + version + "\n")}
	must(t, os.CopyFS(build, fstest.MapFS{
		"linux/amd64/blitz": program, "linux/arm64/blitz": program,
		"darwin/amd64/blitz": program, "darwin/arm64/blitz": program,
		"windows/amd64/blitz.exe": program, "README.md": {Data: []byte("Read me.")},
	}))
	must(t, pack(version, build, dist, []string{filepath.Join(build, "README.md")}))
	return dist
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func TestChecksumsListEveryArchiveAndRepeat(t *testing.T) {
	dist := packed(t, "1.2.3")
	want := ""
	for _, platform := range []string{"darwin_amd64.tar.gz", "darwin_arm64.tar.gz", "linux_amd64.tar.gz", "linux_arm64.tar.gz", "windows_amd64.zip"} {
		name := "blitz_1.2.3_" + platform
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dist, name))), name)
	}
	for _, dir := range []string{dist, packed(t, "1.2.3")} {
		if got := read(t, dir, "checksums.txt"); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
}

func TestWindowsGetsACopyInPlaceOfTheLink(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(packed(t, "1.2.3"), "blitz_1.2.3_windows_amd64.zip"))
	must(t, err)
	defer archive.Close()
	for _, name := range []string{"blitz.exe", "blitz-claude.exe"} {
		if content, err := fs.ReadFile(archive, name); string(content) != "#!/bin/sh\necho 1.2.3\n" {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}
