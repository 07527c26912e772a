package markdown

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// Files lists the files below a folder, by their paths from it. It leaves out
// hidden names, caches and whatever may not be read, and refuses more than most.
func (s *Source) Files(dir string, most int) ([]string, error) {
	top, err := s.find(dir)
	if err != nil {
		return nil, s.wrap(dir, err)
	}
	var names []string
	seen := 0
	var enter func(folder spot, rel string, depth int) error
	enter = func(folder spot, rel string, depth int) error {
		entries, err := fs.ReadDir(folder.fs, folder.path)
		seen += len(entries)
		if seen > most {
			return fmt.Errorf("it holds more than %d files and folders", most)
		}
		for _, entry := range entries {
			name := entry.Name()
			at, unreachable := s.follow(folder, name)
			switch {
			case err != nil || unreachable != nil || name[0] == '.' || name == "__pycache__" || name == "node_modules" || s.blocks(at):
			case at.mode.IsRegular():
				names = append(names, path.Join(rel, name))
			case at.mode.IsDir() && depth < 2*maxDepth:
				err = enter(at, path.Join(rel, name), depth+1)
			}
		}
		return err
	}
	err = enter(top, "", 1)
	return names, s.wrap(dir, err)
}

// Bytes returns a file as it is, unless it has more than limit bytes.
func (s *Source) Bytes(name string, limit int64) ([]byte, error) {
	var data []byte
	at, err := s.find(name)
	if err == nil {
		data, err = s.bytes(at, limit)
	}
	return data, s.wrap(name, err)
}

// WriteCopy puts a source's file below temp, where tools and commands can read
// it. Commands can write there too, so no link of theirs is followed out.
func WriteCopy(temp, name string, data []byte) error {
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(temp)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, data, 0o700), root.Close())
}
