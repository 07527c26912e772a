// Package git is the only way that Blitz runs git.
//
// A repository's configuration can run code on a mere "git status". So git is
// given the user's work tree, objects and refs, but a private common directory
// in place of the one that holds the configuration and hooks. No hook, filter,
// file monitor, credential helper or URL rewrite of the repository, the user or
// the system applies, and the repository may belong to anyone. Git gets a
// scrubbed environment, reaches the network only when a [Command] names a
// [Remote], and ends with its context.
package git

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// ErrNotInstalled says that there is no git on the PATH.
var ErrNotInstalled = errors.New("git is not installed, or is not on the PATH")

// Git runs commands in one repository. It is safe for concurrent use.
type Git struct {
	repo     *Repo
	program  string
	private  string
	environ  env.List // the caller's, of which git sees a few variables
	path     string
	settings Settings
}

// Open prepares the private directory, which [Git.Close] removes. It starts no
// process.
func Open(repo *Repo, environ env.List) (*Git, error) {
	g := &Git{repo: repo, environ: environ, settings: UserSettings(environ)}
	maps.Copy(g.settings, repo.Settings())
	guarded := environ.Guarded(repo.WorkTree)
	g.program = guarded.Find("git")
	g.path = guarded.Get("PATH")
	if g.program == "" {
		return nil, ErrNotInstalled
	}
	// Sandboxed commands may write to the system's temporary folder, but never to BLITZ_HOME.
	parent := filepath.Join(environ.BlitzHome(), "git")
	if !filepath.IsAbs(parent) || os.MkdirAll(parent, 0o700) != nil {
		parent = ""
	}
	var err error
	if g.private, err = os.MkdirTemp(parent, "blitz-git-"); err != nil {
		return nil, fmt.Errorf("prepare git: %w", err)
	}
	if err := g.fillPrivate(); err != nil {
		g.Close()
		return nil, fmt.Errorf("prepare git: %w", err)
	}
	return g, nil
}

// Close removes the private directory.
func (g *Git) Close() { _ = os.RemoveAll(g.private) }

func (g *Git) fillPrivate() error {
	config := "[core]\nrepositoryformatversion = 1\nbare = false\n[extensions]\n"
	if g.settings["extensions.objectformat"] == "sha256" {
		config += "objectformat = sha256\n"
	}
	if g.settings["extensions.refstorage"] == "reftable" {
		config += "refstorage = reftable\n"
	}
	// Git finds the refs through GIT_DIR, and asks only that this folder exists.
	return errors.Join(
		os.Mkdir(filepath.Join(g.private, "refs"), 0o700),
		os.WriteFile(filepath.Join(g.private, "config"), []byte(config), 0o600),
		// Only its content makes a file binary, or a change could hide its lines from a review.
		os.Mkdir(filepath.Join(g.private, "info"), 0o700),
		os.WriteFile(filepath.Join(g.private, "info", "attributes"), []byte("* !diff\n"), 0o600),
		mirror(g.repo.CommonDir, g.private, "info/exclude"),
		mirror(g.repo.CommonDir, g.private, "shallow"),
	)
}

// mirror makes a small file in one folder the same as in another, or absent.
func mirror(from, to, name string) error {
	data := readRegular(filepath.Join(from, name))
	target := filepath.Join(to, name)
	if string(data) == string(readRegular(target)) {
		return nil
	}
	if err := os.RemoveAll(target); err != nil || len(data) == 0 {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o644))
}

// environment is all that a command's git sees. Settings travel in it, so a
// credential is never in an argument or a file.
func (g *Git) environment(c Command) []string {
	vars := []string{
		"PATH=" + g.path, "HOME=" + g.private, "LC_ALL=C",
		"GIT_DIR=" + g.repo.GitDir, "GIT_WORK_TREE=" + g.repo.WorkTree, "GIT_COMMON_DIR=" + g.private,
		"GIT_OBJECT_DIRECTORY=" + filepath.Join(g.repo.CommonDir, "objects"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
	}
	settings := []string{
		"core.hooksPath=" + os.DevNull, "core.quotePath=false", "gc.auto=0", "maintenance.auto=false",
		"fetch.recurseSubmodules=false",
	}
	// These describe the checkout and its file system, and name no program.
	for _, key := range []string{"filemode", "symlinks", "ignorecase", "precomposeunicode", "autocrlf", "eol", "excludesfile"} {
		if value := g.settings["core."+key]; value != "" {
			settings = append(settings, "core."+key+"="+value)
		}
	}
	inherited := []string{"SYSTEMROOT", "TMPDIR"}
	protocols := ""
	if c.Remote != nil {
		protocols = "https:http:file"
		settings = append(settings, c.Remote.settings(g.settings)...)
		inherited = append(inherited, "http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
			"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
	}
	for _, name := range inherited {
		if value := g.environ.Get(name); value != "" {
			vars = append(vars, name+"="+value)
		}
	}
	settings = append(settings, c.Config...)
	for i, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		vars = append(vars, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	vars = append(vars, fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)), "GIT_ALLOW_PROTOCOL="+protocols)
	return append(vars, c.Env...)
}
