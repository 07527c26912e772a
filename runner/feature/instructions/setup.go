package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Shared is the one file that [SetUp] makes every agent read.
const Shared = ".agents/AGENTS.md"

// SetUp creates [Shared], and makes each agent's own file import it. It only
// ever adds to what is there, and says what it did, a line for each file.
func SetUp(dir string) (done []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(path.Dir(Shared), 0o755); err != nil {
		return nil, err
	}
	if _, err := root.Lstat(Shared); errors.Is(err, fs.ErrNotExist) {
		if err := root.WriteFile(Shared, nil, 0o644); err != nil {
			return nil, err
		}
		done = append(done, "Created "+Shared+".")
	}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "BLITZ.md"} {
		// A link already leads to one of the others.
		if info, err := root.Lstat(name); err == nil && !info.Mode().IsRegular() {
			continue
		}
		added, err := addLines(root, name, "@"+Shared)
		if err != nil {
			return done, err
		}
		if added {
			done = append(done, name+" now imports it.")
		}
	}
	return done, nil
}

// Ignore adds to .gitignore what the project's stack builds, and the personal files.
func Ignore(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	lines := []string{".env", "*.local.md", ".blitz/settings.local.toml"}
	for _, stack := range [][2]string{
		{"go.mod", "*.test"}, {"package.json", "node_modules/"}, {"Cargo.toml", "target/"}, {"pom.xml", "target/"},
		{"pyproject.toml", "__pycache__/ .venv/"}, {"requirements.txt", "__pycache__/ .venv/"}, {"setup.py", "__pycache__/ .venv/"},
		{"build.gradle", ".gradle/ build/"}, {"build.gradle.kts", ".gradle/ build/"}, {"CMakeLists.txt", "build/"},
		{"Gemfile", ".bundle/"}, {"composer.json", "vendor/"},
	} {
		if _, err := root.Stat(stack[0]); err == nil {
			lines = append(lines, strings.Fields(stack[1])...)
		}
	}
	_, err = addLines(root, ".gitignore", lines...)
	return err
}

// addLines appends the lines that a file lacks, with its own line ending.
func addLines(root *os.Root, name string, lines ...string) (added bool, err error) {
	data, err := root.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	text := string(data)
	end := "\n"
	if strings.ContainsRune(text, 0) {
		return false, fmt.Errorf("%s is not UTF-8, so nothing can be added to it; save it as UTF-8", name)
	}
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	has := map[string]bool{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		has[strings.TrimSpace(line)] = true
	}
	var tail string
	for _, line := range lines {
		if !has[line] {
			tail = tail + line + end
			has[line] = true
		}
	}
	if tail == "" {
		return false, nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		tail = end + tail
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return false, err
	}
	_, err = file.WriteString(tail)
	return true, errors.Join(err, file.Close())
}
