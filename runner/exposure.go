package runner

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
	"github.com/blitz-runner/blitz/runner/workspace/secret/withheld"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// maxExposed bounds the text of one exposed file, whose values are all kept in memory.
const maxExposed = 16 << 20

// learnExposed keeps the values in exposed files masked, and returns those files.
func learnExposed(masker *secret.Masker, home, dir string, patterns []string) (files []string, err error) {
	var contents [][]byte
	learn := func(path string, _ fs.DirEntry, _ error) error {
		content, ok := readExposed(path)
		switch {
		case !ok:
		case len(content) <= maxExposed:
			files, contents = append(files, path), append(contents, content)
		case secret.IsText(content):
			return fmt.Errorf("--expose: %s has more than %d MiB, too much to keep masked; expose only the files that hold the credentials", path, maxExposed>>20)
		}
		return nil
	}
	for _, text := range patterns {
		glob := text
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			glob = filepath.Join(pathpolicy.Escape(home), rest)
		} else if !filepath.IsAbs(text) {
			glob = filepath.Join(pathpolicy.Escape(dir), text)
		}
		matches, _ := doublestar.FilepathGlob(glob)
		for _, match := range matches {
			if err := filepath.WalkDir(pathpolicy.Resolve(match), learn); err != nil {
				return nil, err
			}
		}
	}
	masker.Learn(contents...)
	return files, nil
}

// readExposed reads one byte past the limit. What cannot be read here cannot be read by a command either.
func readExposed(path string) (content []byte, ok bool) {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content, err = io.ReadAll(io.LimitReader(file, maxExposed+1))
	return content, err == nil
}

// recordExposure names the secrets that commands are let at, so that the
// session's changes can be checked for their values after the run.
func (s *Session) recordExposure() error {
	known := s.log.State().Exposed
	added := transcript.Exposure{
		Files: slices.DeleteFunc(slices.Clone(s.place.exposed), func(path string) bool { return slices.Contains(known.Files, path) }),
		Variables: slices.DeleteFunc(slices.Concat(s.config.PassEnv, s.place.settings.Sandbox.PassEnv), func(name string) bool {
			return slices.Contains(known.Variables, name) || env.List(s.config.Env).Get(name) == ""
		}),
	}
	if len(added.Files)+len(added.Variables) == 0 {
		return nil
	}
	return s.log.Append(transcript.Entry{Exposed: &added})
}

// guardSecrets masks what a place's commands show, and explains what they lack.
func (s *Session) guardSecrets(p *place) {
	p.secrets = masking.New(s.masker, p.files, p.paths)
	p.withheld = &withheld.Variables{
		Env:     s.config.Env,
		Passed:  slices.Concat(s.config.PassEnv, p.settings.Sandbox.PassEnv),
		Dir:     p.dir,
		Files:   p.secrets.BlockedFiles,
		Sandbox: p.sandbox,
		Notice:  func(text string) { s.notice("sandbox", text) },
	}
}

// guarded puts tools that run commands behind the masks and the hints.
func (p *place) guarded(commands ...tool.Tool) []tool.Tool {
	return p.withheld.Tools(p.secrets.ShellTools(commands))
}
