package plugins

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestInstallFromAnHTTPSAddress(t *testing.T) {
	w := inParallel(t, nil)
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(w.folder("site", files{"kit.zip": zipOf("kit-main/", kit("1", nil)), "download": zipOf("", kit("2", nil))}))))
	mux.Handle("/moved.zip", http.RedirectHandler("/kit.zip", http.StatusFound))
	mux.Handle("/plain.zip", http.RedirectHandler("ftp://127.0.0.1/kit.zip", http.StatusFound))
	mux.HandleFunc("/huge.zip", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", fmt.Sprint(1<<30)) })
	site := w.serve(mux)

	lacks(t, w.install(strings.Replace(site, "//", "//me:hunter2@", 1)+"/moved.zip?token=hunter2")+w.plugin("list", "--json"), "hunter2")
	w.greets("1")
	lacks(t, w.refuses("404", "install", "--yes", site+"/gone.zip?token=hunter2").Stderr, "hunter2")
	w.refuses("not an https URL", "install", "--yes", site+"/plain.zip")
	w.refuses("larger than 128 MiB", "install", "--yes", site+"/huge.zip")
	w.refuses("its files have the hash", "install", "--yes", "--hash", w.hashOf(site+"/kit.zip"), site+"/download")
	w.refuses("64 hex digits", "install", "--yes", "--hash", "", site+"/download")
	w.plugin("install", "--yes", "--hash", w.hashOf(w.folder("kit", kit("2", nil))), site+"/download")
	w.greets("2")
}

// serveGit serves a repository at the returned URL, to the user "me" alone.
func (w world) serveGit(repo *blitztest.Project) string {
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Dir(repo.Dir)}}
	site := w.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	return strings.Replace(site, "//", "//me:hunter2@", 1) + "/" + filepath.Base(repo.Dir)
}

func TestInstallFromGit(t *testing.T) {
	w := inParallel(t, nil)
	repo := blitztest.New(t, kit("1", files{"lines.txt": "a\nb\n"}))
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[core]\nautocrlf = true\n")
	repo.Commit()
	repo.Git("tag", "v1")
	url := w.serveGit(repo)
	hash := w.hashOf(repo.Dir)
	review := w.install(url)
	contains(t, review, hash)
	lacks(t, review, "hunter2")

	repo.Write("commands/greet.md", "Hello from 2")
	repo.Commit()
	w.plugin("update", "--yes")
	w.greets("2")
	w.install("file://" + repo.Dir + "#v1")
	contains(t, w.plugin("update"), "up to date")
	w.greets("1")

	for name, text := range kit("3", nil) {
		repo.Write("more/kit/"+name, text)
	}
	os.Symlink("../plugin.toml", repo.Path("link"))
	repo.Commit()
	w.refuses("link is a link", "install", "--yes", "git+"+url)
	w.refuses("no-such-tag", "install", "--yes", url+"#no-such-tag")
	w.refuses("no folder less", "install", "--yes", url+"#main:less")
	w.refuses("outside the repository", "install", "--yes", url+"#main:../x")
	w.install(url + "#" + repo.Git("rev-parse", "HEAD") + ":more/kit")
	w.greets("3")
}

func listing(name, source, hash string) string {
	return fmt.Sprintf("name = %q\n\n[[plugins]]\nname = 'kit'\nsource = %q\nhash = %q\n", name, source, hash)
}

func TestAMarketplaceVouchesForWhatItLists(t *testing.T) {
	w := inParallel(t, nil)
	publish := func(served, listed string) string {
		hash := w.hashOf(w.folder("kit", kit(listed, nil)))
		return w.folder("site", files{"m/marketplace.toml": listing("acme", "kit.zip", hash), "m/kit.zip": zipOf("", kit(served, nil))})
	}
	site := w.serve(http.FileServer(http.Dir(publish("1", "1"))))
	w.refuses("marketplace add", "install", "--yes", "kit@acme")
	contains(t, w.plugin("marketplace", "add", site+"/m/marketplace.toml"), "kit@acme")
	w.install("kit")
	w.refuses(`did you mean "kit"?`, "install", "--yes", "kat@acme")

	publish("2", "1")
	w.refuses("but the marketplace lists", "update", "--yes")
	w.greets("1")
	publish("2", "2")
	// A checkout cannot stand in for the marketplace.
	for name, text := range kit("9", nil) {
		w.Write("kit@acme/"+name, text)
		w.Write("kit/"+name, text)
	}
	w.plugin("update", "--yes")
	w.greets("2")
	w.refuses("write ./kit or kit@MARKETPLACE", "install", "--yes", "kit")

	hash := w.hashOf("kit@acme")
	for text, reason := range map[string]string{
		listing("acme", "kit.zip", hash):        "marketplace remove acme",
		listing("other", "file://"+w.Dir, hash): "may not name files on this machine",
		listing("other", "kit.zip", ""):         "marketplace.toml:3: the hash",
		listing("other", "", hash):              "give the plugin a source",
		"name = 'other'\n[plugins]\n":           "[[plugins]]",
		"<html>":                                "marketplace.toml:1: this is not TOML",
	} {
		w.folder("site", files{"other.toml": text})
		w.refuses(reason, "marketplace", "add", site+"/other.toml")
	}
	w.plugin("marketplace", "remove", "acme")
	contains(t, w.plugin("marketplace", "list"), "No marketplace")
	w.greets("2")
}

func TestAMarketplaceInGit(t *testing.T) {
	w := inParallel(t, nil)
	repo := blitztest.New(t, nil)
	for name, text := range kit("1", nil) {
		repo.Write("plugins/kit/"+name, text)
	}
	hash := w.hashOf(repo.Path("plugins/kit"))
	repo.Write("marketplace.toml", listing("acme", "./plugins/kit", hash))
	os.Symlink("marketplace.toml", repo.Path("link"))
	repo.Commit()
	w.plugin("marketplace", "add", w.serveGit(repo))
	w.plugin("marketplace", "add", w.folder("second", files{"marketplace.toml": listing("second", repo.Path("plugins/kit"), hash)}))
	lacks(t, w.plugin("marketplace", "list", "--json"), "hunter2")
	w.refuses("write kit@acme or kit@second", "install", "--yes", "kit")
	w.install("kit@acme")
	w.greets("1")
}
