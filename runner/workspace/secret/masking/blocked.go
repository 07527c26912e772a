package masking

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// These bound the search for blocked files, which goes from the top down.
const (
	maxFolders   = 1000
	maxFiles     = 200
	maxFileBytes = 256 << 10
)

// BlockedFiles returns the content of the workspace's blocked text files, by
// their paths from its top. From the first call on, the masker watches for their credentials.
func (s *Secrets) BlockedFiles() map[string][]byte { return s.blockedFiles() }

func (s *Secrets) watchBlockedFiles() map[string][]byte {
	found := map[string][]byte{}
	folders := s.files.Roots()
	for i := 0; i < min(len(folders), maxFolders) && len(found) < maxFiles; i++ {
		entries, _ := os.ReadDir(folders[i]) // No command can list it either.
		for _, entry := range entries {
			path := folders[i] + string(filepath.Separator) + entry.Name()
			pattern, blocked := s.paths.Blocked(path)
			switch {
			case pattern == "BLITZ_HOME":
			case entry.IsDir() && !isForeign(path):
				folders = append(folders, path)
			case blocked && len(found) < maxFiles:
				if content, err := plainfile.Read(path, maxFileBytes); err == nil && secret.IsText(content) {
					found[pathpolicy.Shorten(s.files.Dir(), path)] = content
				}
			}
		}
	}
	s.masker.Watch(slices.Collect(maps.Values(found))...)
	return found
}

// isForeign recognises the large folders that hold no file of the user's.
func isForeign(dir string) bool {
	switch filepath.Base(dir) {
	case ".git", ".blitz", "node_modules", "site-packages":
		return true
	}
	return false
}

// Output masks a command's output. Where a diff or a search shows the lines of a
// blocked file, every value in them is masked, whatever its form. That covers
// versions of the file that only git still has.
func (s *Secrets) Output(text string) string {
	files := s.BlockedFiles()
	if len(files) == 0 && !strings.Contains(text, "@@ ") {
		return s.masker.Redact(text)
	}
	var out strings.Builder
	diff := diffReader{isBlocked: s.isBlockedInDiff}
	for line := range strings.Lines(s.masker.MaskCut(text)) {
		start := diff.blockedContent(line)
		if start == 0 {
			start = blockedHit(line, files)
		}
		if start > 0 {
			line = line[:start] + maskValue(line[start:])
		}
		out.WriteString(line)
	}
	return s.masker.Redact(out.String())
}

// isBlockedInDiff takes a name as it stands after --- or +++, which git gives from the repository's top.
func (s *Secrets) isBlockedInDiff(name string) bool {
	name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t")
	name = strings.Trim(name, `"`)
	if len(name) > 2 && name[1] == '/' {
		name = name[2:] // git's a/ or b/
	}
	top := s.files.Dir()
	if repo, err := git.Find(top); err == nil {
		top = repo.WorkTree
	}
	_, blocked := s.paths.Blocked(pathpolicy.Absolute(top, name))
	return blocked
}

// A diffReader follows a unified diff, line by line.
type diffReader struct {
	isBlocked       func(name string) bool
	blocked, inHunk bool
	previous        string
}

// blockedContent returns where a line's content starts, if it is a blocked file's, or else 0.
func (d *diffReader) blockedContent(line string) int {
	previous := d.previous
	d.previous = line
	switch {
	case strings.HasPrefix(previous, "--- ") && strings.HasPrefix(line, "+++ "):
		// The output of diff -u has nothing else between two files.
		d.blocked = d.isBlocked(previous[len("--- "):]) || d.isBlocked(line[len("+++ "):])
		d.inHunk = false
	case strings.HasPrefix(line, "@@"):
		d.inHunk = true
		if end := strings.LastIndex(line, "@@ "); d.blocked && end > 2 {
			return end + len("@@ ") // Git repeats an earlier line here.
		}
	case d.inHunk && strings.IndexByte("+- ", line[0]) >= 0:
		if d.blocked {
			return 1
		}
	case line[0] != '\\' && line[0] != '\n':
		d.blocked = false
		d.inHunk = false
	}
	return 0
}

// blockedHit returns where the content starts in grep's path:content or
// path:number:content, if the path is one of the files, or else 0.
func blockedHit(line string, files map[string][]byte) int {
	name, content, _ := strings.Cut(line, ":")
	file, found := files[strings.TrimPrefix(name, "./")]
	if !found {
		return 0
	}
	if rest := strings.TrimLeft(content, "0123456789"); rest != content {
		content = strings.TrimPrefix(rest, ":")
	}
	if !strings.Contains(string(file), strings.TrimSpace(content)) {
		return 0 // It is a message about the file.
	}
	return len(line) - len(content)
}

// maskValue keeps the name of NAME=value, so that the model can tell what changed.
func maskValue(line string) string {
	content := strings.TrimRight(line, "\r\n")
	kept := ""
	value := content
	length, _ := secret.Span(content, "_-. #", 48)
	if rest, isPair := strings.CutPrefix(content[length:], "="); isPair && (strings.Trim(rest, "=") != "" || content == strings.ToUpper(content)) {
		kept = content[:length+1]
		value = rest
	}
	if strings.TrimSpace(value) == "" || strings.HasPrefix(value, "[masked:") && strings.HasSuffix(value, "]") {
		return line
	}
	return kept + secret.TaggedMask("blocked file", value) + line[len(content):]
}
