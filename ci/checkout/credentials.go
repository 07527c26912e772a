package checkout

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Credentials are what a checkout step left behind.
type Credentials struct {
	// Secrets are the values, to be masked. Files hold more, and are to be blocked.
	Secrets, Files []string
}

// HideCredentials takes passwords, headers, credential helpers and includes out
// of the configuration of the repository and its submodules, until
// [Checkout.Close]. Git keeps working for the agent, which it would not if the
// files were only blocked.
func (c *Checkout) HideCredentials(ctx context.Context) (found Credentials, err error) {
	paths := []string{filepath.Join(c.repo.CommonDir, "config"), filepath.Join(c.repo.GitDir, "config.worktree")}
	_ = filepath.WalkDir(filepath.Join(c.repo.CommonDir, "modules"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "objects" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && entry.Name() == "config" {
			paths = append(paths, path)
		}
		return nil
	})
	suspect := regexp.MustCompile(`(?i)@|extraheader|include|credential`)
	for _, path := range paths {
		original, err := os.ReadFile(path)
		if err != nil || !suspect.Match(original) {
			continue
		}
		entries, err := c.git.List(ctx, git.Command{Args: []string{"config", "--file", path, "--null", "--list"}})
		if err == nil {
			c.configs[path] = original
			err = os.WriteFile(path, found.remove(entries, filepath.Dir(path)), 0o600)
		}
		if err != nil {
			return found, fmt.Errorf("take the credentials out of %s: %w", path, err)
		}
	}
	return found, nil
}

// remove notes the credentials among a file's entries, and writes out the rest.
func (found *Credentials) remove(entries []string, dir string) []byte {
	userinfo := regexp.MustCompile(`(https?://)(?:[^/@:]*:)?([^/]*)@`)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var kept []byte
	for _, entry := range entries {
		for _, match := range userinfo.FindAllStringSubmatch(entry, -1) {
			found.Secrets = append(found.Secrets, match[2])
		}
		key, value, assigned := strings.Cut(userinfo.ReplaceAllString(entry, "$1"), "\n")
		first := strings.Index(key, ".")
		last := strings.LastIndex(key, ".")
		if !assigned {
			value = "true"
		}
		switch section, name := key[:max(first, 0)], key[last+1:]; {
		case name == "extraheader":
			found.addHeader(value)
		case section == "include" || section == "includeif":
			found.addFile(dir, value)
		case section == "credential":
			if _, store, ok := strings.Cut(value, "--file"); ok {
				found.addFile(dir, strings.Trim(store, `= "'`))
			}
		case first == last:
			kept = fmt.Appendf(kept, "[%s]\n\t%s = \"%s\"\n", section, name, quote.Replace(value))
		default:
			kept = fmt.Appendf(kept, "[%s \"%s\"]\n\t%s = \"%s\"\n", section, quote.Replace(key[first+1:last]), name, quote.Replace(value))
		}
	}
	return kept
}

func (found *Credentials) addHeader(header string) {
	value := header[strings.LastIndexAny(header, ": ")+1:]
	found.Secrets = append(found.Secrets, value)
	if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
		_, password, _ := strings.Cut(string(plain), ":")
		found.Secrets = append(found.Secrets, password)
	}
}

// addFile resolves a path as git does, from the folder of the file that names it.
func (found *Credentials) addFile(dir, path string) {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		path = filepath.Join(dir, path)
	}
	found.Files = append(found.Files, path)
}
