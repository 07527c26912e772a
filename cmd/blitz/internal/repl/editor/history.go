package editor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"
)

const (
	// keptPrompts is how many are remembered. The file is cut back at twice that.
	keptPrompts = 1000
	// longestPrompt keeps huge pastes out of the file and the editor.
	longestPrompt = 16 << 10
)

// A History holds earlier prompts. Its file has one JSON string a line, and
// several processes can add to it.
type History struct {
	file string
	// Prompts has the oldest first.
	Prompts []string
}

// LoadHistory reads a history, which is usable even with an error. With no file
// it lives in memory.
func LoadHistory(file string) (*History, error) {
	h := &History{file: file}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	lines := slices.Collect(bytes.Lines(data))
	kept := lines[max(len(lines)-keptPrompts, 0):]
	for _, line := range kept {
		var prompt string
		if json.Unmarshal(line, &prompt) == nil {
			h.Prompts = append(h.Prompts, prompt)
		}
	}
	if len(lines) > 2*keptPrompts {
		err = os.WriteFile(file, slices.Concat(kept...), 0o600)
	}
	return h, err
}

// Add remembers a prompt.
func (h *History) Add(prompt string) error {
	if n := len(h.Prompts); len(prompt) > longestPrompt || n > 0 && h.Prompts[n-1] == prompt {
		return nil
	}
	h.Prompts = append(h.Prompts, prompt)
	if h.file == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(h.file), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(prompt), file.Close())
}

// source lets the library read a history.
type source struct{ *History }

func (s source) Write(string) (int, error) { return s.Len(), nil }
func (s source) Len() int                  { return len(s.Prompts) }
func (s source) Dump() any                 { return s.Prompts }

func (s source) GetLine(i int) (string, error) {
	if i < 0 || i >= s.Len() {
		return "", fs.ErrNotExist
	}
	return s.Prompts[i], nil
}
