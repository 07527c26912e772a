package plugin

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// An address is where a plugin or a marketplace is kept: a path or a URL.
type address struct {
	path string
	// url has no fragment.
	url *url.URL
	// isGit says that the URL is a repository's for certain. ref and folder pick
	// a commit and a part of it.
	isGit       bool
	ref, folder string
}

func isURL(text string) bool { return strings.Contains(text, "://") || strings.HasPrefix(text, "git@") }

// parseAddress reads [git+]URL[#REF[:FOLDER]], or a path that starts from dir.
func parseAddress(text, dir string) (address, error) {
	if !isURL(text) {
		return address{path: pathpolicy.Absolute(dir, text)}, nil
	}
	var a address
	text, marked := strings.CutPrefix(text, "git+")
	text, fragment, hasFragment := strings.Cut(text, "#")
	if strings.HasPrefix(text, "git@") || strings.HasPrefix(text, "ssh:") {
		return a, errors.New("Blitz does not use SSH; give the repository's https URL, or clone it and give the folder")
	}
	var err error
	if a.url, err = url.Parse(text); err != nil {
		return a, errors.New("the URL is not valid") // The reason would quote a password.
	}
	if a.url.OmitHost || a.url.Opaque != "" || a.url.Hostname() == "" && (a.url.Scheme != "file" || a.url.Path == "") {
		return a, errors.New("the URL is not whole; write it as https://HOST/PATH or file:///PATH")
	}
	a.isGit = marked || hasFragment || a.url.Scheme == "file" || strings.HasSuffix(strings.TrimRight(a.url.Path, "/"), ".git")
	a.ref, a.folder, _ = strings.Cut(fragment, ":")
	switch a.folder = path.Clean(a.folder); {
	case strings.ContainsAny(a.ref, "* ") || strings.IndexAny(a.ref, "-+^") == 0:
		return a, fmt.Errorf("%.100q is not the name of a branch, a tag or a commit", a.ref)
	case !filepath.IsLocal(a.folder):
		return a, fmt.Errorf("the folder %.100q is outside the repository", a.folder)
	case a.url.Scheme == "file":
		return a, nil
	}
	return a, checkSecure(a.url)
}

// checkSecure lets no code come over a connection that others could change.
func checkSecure(u *url.URL) error {
	ip, _ := netip.ParseAddr(u.Hostname()) // A name is no loopback address.
	if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return fmt.Errorf("%s is not an https URL; plain http is only for this machine", Shown(u.String()))
}

func (a address) String() string {
	switch {
	case a.url == nil:
		return a.path
	case a.folder != ".":
		return a.url.String() + "#" + a.ref + ":" + a.folder
	case a.ref != "":
		return a.url.String() + "#" + a.ref
	case a.isGit:
		return "git+" + a.url.String()
	}
	return a.url.String()
}

func (a address) hasSuffix(suffix string) bool {
	name := a.path
	if a.url != nil {
		name = a.url.Path
	}
	return !a.isGit && strings.EqualFold(path.Ext(name), suffix)
}

func (a address) isLocal() bool { return a.url == nil || a.url.Scheme == "file" }

// resolve reads a source that is written in the marketplace at a.
func (a address) resolve(text string) (address, error) {
	whole, err := a.join(text)
	if err == nil && whole.isLocal() && !a.isLocal() {
		err = errors.New("a marketplace elsewhere may not name files on this machine")
	}
	return whole, err
}

func (a address) join(text string) (address, error) {
	switch {
	case isURL(text):
		return parseAddress(text, "")
	case a.url == nil && a.hasSuffix(".toml"):
		return parseAddress(text, filepath.Dir(a.path))
	case a.url == nil:
		return parseAddress(text, a.path)
	case a.hasSuffix(".toml"):
		whole, err := a.url.Parse(text)
		if err != nil {
			return a, fmt.Errorf("%.100q is not a URL or a path", text)
		}
		return parseAddress(whole.String(), "")
	}
	a.folder = path.Join(a.folder, text)
	a.isGit = true
	return parseAddress(a.String(), "")
}

// Shown returns a source without its credentials.
func Shown(source string) string {
	if !isURL(source) {
		return source
	}
	u, err := url.Parse(source)
	if err != nil {
		return "the source"
	}
	u.User = nil
	u.RawQuery = ""
	return u.String()
}

// baseName names a plugin that does not name itself.
func (a address) baseName() string {
	name := filepath.ToSlash(a.path)
	if a.url != nil {
		name = path.Join(a.url.Path, a.folder)
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(name), ".zip"), ".git")
}
