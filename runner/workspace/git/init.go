package git

import (
	"errors"
	"os"
	"path/filepath"
)

// Init makes dir, which must have no .git, an empty repository without hooks.
func Init(dir string) (*Repo, error) {
	gitDir := filepath.Join(dir, ".git")
	if err := os.Mkdir(gitDir, 0o777); err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.Mkdir(filepath.Join(gitDir, "objects"), 0o777),
		os.Mkdir(filepath.Join(gitDir, "refs"), 0o777),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte("[core]\n\trepositoryformatversion = 0\n\tbare = false\n"), 0o666),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o666),
	); err != nil {
		return nil, err
	}
	return Find(dir)
}
