package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// RestoreSettings takes back what commands have changed in the tools' settings in
// their home since setup, and returns those files' names. Such a change, as by
// "go env -w", reaches nobody else, so a check must not pass because of it.
func (s *Sandbox) RestoreSettings() (restored []string, err error) {
	h := s.run.heldHome()
	if h == nil {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for dir, wanted := range h.furnished {
		names, err := restoreSettings(dir, wanted)
		if err != nil {
			return nil, fmt.Errorf("putting back the settings in the commands' home: %w", err)
		}
		restored = append(restored, names...)
	}
	return restored, nil
}

func restoreSettings(dir string, wanted map[string]string) (restored []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name] == unreadable || settingIn(root, name) == wanted[name] {
			continue
		}
		if err := replaceSetting(root, name, wanted[name]); err != nil {
			return nil, err
		}
		restored = append(restored, "~/"+name)
	}
	return restored, nil
}

// keepSettings makes the settings as they are now those that are restored.
func (r *run) keepSettings() {
	h := r.heldHome()
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for dir := range h.furnished {
		if root, err := os.OpenRoot(dir); err == nil {
			h.furnished[dir] = settingsIn(root)
			_ = root.Close()
		}
	}
}

func (r *run) heldHome() *home {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.home
}

// settingsIn returns the text of each tool's settings in a home folder, which is
// empty where there are none.
func settingsIn(root *os.Root) map[string]string {
	texts := map[string]string{}
	for name := range settingsFiles() {
		texts[name] = settingIn(root, name)
	}
	return texts
}

// unreadable stands for the text of what is no plain file in the home.
const unreadable = "\x00"

// settingIn reads a file that commands could have made a link or a pipe.
func settingIn(root *os.Root, name string) string {
	if _, err := root.Lstat(name); err != nil {
		return ""
	}
	text, err := plainfile.ReadFS(root.FS(), name, 1<<20)
	if err != nil {
		return unreadable
	}
	return string(text)
}

func replaceSetting(root *os.Root, name, text string) error {
	if err := root.RemoveAll(name); err != nil || text == "" {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
