// Command release packs built binaries into a release's archives.
//
//	release VERSION URL BUILD-DIR OUT-DIR [FILE…]
//
// Each BUILD-DIR/OS/ARCH/blitz becomes blitz_VERSION_OS_ARCH.tar.gz, or .zip
// for Windows, with the link blitz-claude and the files beside it. The archives
// are listed in checksums.txt, and in a Homebrew formula that looks for them in
// the folder at URL. The same input gives the same bytes, on any
// machine, so anyone can check a release against its source.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	if len(os.Args) < 5 {
		fmt.Fprintln(os.Stderr, "usage: release VERSION URL BUILD-DIR OUT-DIR [FILE…]")
		os.Exit(2)
	}
	version := os.Args[1]
	url := os.Args[2]
	outDir := os.Args[4]
	err := pack(version, os.Args[3], outDir, os.Args[5:])
	if err == nil {
		err = writeFormula(version, url, outDir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

type entry struct {
	name    string
	mode    fs.FileMode
	content []byte
	// link names the entry that this one is another name for.
	link string
}

func pack(version, buildDir, outDir string, files []string) error {
	var documents []entry
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		documents = append(documents, entry{name: filepath.Base(file), mode: 0o644, content: content})
	}
	binaries, err := fs.Glob(os.DirFS(buildDir), "*/*/blitz*")
	if err != nil || len(binaries) == 0 {
		return errors.Join(err, fmt.Errorf("%s holds no OS/ARCH/blitz", buildDir))
	}

	var checksums []byte
	for _, binary := range binaries {
		program, err := os.ReadFile(filepath.Join(buildDir, binary))
		if err != nil {
			return err
		}
		parts := strings.Split(binary, "/")
		system := parts[0]
		arch := parts[1]
		name := parts[2]
		entries := append([]entry{
			{name: name, mode: 0o755, content: program},
			{name: "blitz-claude" + filepath.Ext(name), mode: 0o755, content: program, link: name},
		}, documents...)

		write := tarGzip
		extension := "tar.gz"
		if system == "windows" {
			write = zipped
			extension = "zip"
		}
		archive, err := write(entries)
		if err != nil {
			return err
		}
		name = fmt.Sprintf("blitz_%s_%s_%s.%s", version, system, arch, extension)
		if err := os.WriteFile(filepath.Join(outDir, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(outDir, "checksums.txt"), checksums, 0o644)
}

// modified is every entry's time. Zip cannot hold one before 1980.
func modified() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

func tarGzip(entries []entry) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: int64(e.mode), ModTime: modified(), Size: int64(len(e.content))}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
			header.Linkname = e.link
			header.Size = 0
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(e.content[:header.Size]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

// zipped stores a link as a copy, since Windows lets few users make links.
func zipped(entries []entry) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: modified()}
		header.SetMode(e.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
