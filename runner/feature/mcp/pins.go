package mcp

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// pins are the hashes of the workspace's scripts that a server runs, as they
// were when the session began. A server is not confined, so starting one that
// the agent or a pull request has edited would lead out of the sandbox.
type pins map[string][sha256.Size]byte

func pin(server *Server, dir string, files fs.FS) pins {
	pinned := pins{}
	for _, name := range server.scripts(dir, files) {
		pinned[name] = hashOf(files, name)
	}
	return pinned
}

// hashOf is zero for what cannot be read, which cannot be run either.
func hashOf(files fs.FS, name string) (sum [sha256.Size]byte) {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return sum
	}
	file, err := files.Open(name)
	if err != nil {
		return sum
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err == nil {
		hash.Sum(sum[:0])
	}
	return sum
}

func (p pins) verify(dir string) error {
	for name, sum := range p {
		if hashOf(os.DirFS(dir), name) != sum {
			return fmt.Errorf("%s differs from the version that was trusted, so it is not run", name)
		}
	}
	return nil
}
