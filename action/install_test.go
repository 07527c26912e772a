//go:build unix

package action_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const (
	releasedCommit = "1111111111111111111111111111111111111abc"
	laterCommit    = "2222222222222222222222222222222222222abc"
	archiveName    = "blitz_1.2.3_linux_amd64.tar.gz"
	readerToken    = "a-made-up-token"
)

// A releaseHost has acme/blitz, whose release v1.2.3 holds the text "released".
type releaseHost struct{ private, gitea, tampered bool }

func (h releaseHost) serve(t *testing.T) string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	packed.WriteHeader(&tar.Header{Name: "blitz", Mode: 0o755, Size: 8})
	packed.Write([]byte("released"))
	packed.Close()
	zipped.Close()
	sum := sha256.Sum256(archive.Bytes())
	if h.tampered {
		sum[0]++
	}
	assets := map[string]string{archiveName: archive.String(), "checksums.txt": fmt.Sprintf("%064d  other.zip\n%x  %s\n", 0, sum, archiveName)}

	mux := http.NewServeMux()
	mux.HandleFunc("/acme/blitz.git/HEAD", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ref: refs/heads/main") })
	mux.HandleFunc("/acme/blitz.git/info/refs", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s\trefs/heads/main\n%[2]s\trefs/tags/v1\n%040[3]d\trefs/tags/v1.2.3\n%[2]s\trefs/tags/v1.2.3^{}\n", laterCommit, releasedCommit, 3)
	})
	mux.HandleFunc("/acme/blitz/releases/download/v1.2.3/{name}", func(w http.ResponseWriter, r *http.Request) {
		if h.private && !h.gitea {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, assets[r.PathValue("name")])
	})
	mux.HandleFunc("/api/{version}/repos/acme/blitz/releases/tags/v1.2.3", func(w http.ResponseWriter, r *http.Request) {
		entry := `{"name": %q, "url": "http://%s/assets/%[1]s"}`
		if h.gitea {
			entry = `{"name": %q, "browser_download_url": "http://%s/acme/blitz/releases/download/v1.2.3/%[1]s"}`
		}
		fmt.Fprintf(w, `{"assets": [%s, %s]}`, fmt.Sprintf(entry, archiveName, r.Host), fmt.Sprintf(entry, "checksums.txt", r.Host))
	})
	mux.HandleFunc("/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept") == "application/octet-stream" {
			fmt.Fprint(w, assets[r.PathValue("name")])
		}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if h.private && password != readerToken && r.Header.Get("Authorization") != "Bearer "+readerToken {
			http.NotFound(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheActionFindsItsBinary(t *testing.T) {
	blitztest.Need(t, "curl", "install it")
	installed := filepath.Join(t.TempDir(), "my blitz")
	if err := os.WriteFile(installed, []byte("installed"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		host     releaseHost
		ref      string
		variable string
		// binary is the content of what the step names, and log a part of what it says.
		binary, log string
	}{
		"by version":              {ref: "v1.2.3", binary: "released"},
		"by major version":        {ref: "v1", binary: "released"},
		"by hash":                 {ref: releasedCommit, binary: "released"},
		"an unreleased hash":      {ref: laterCommit, log: "built from source"},
		"a branch":                {ref: "main", log: "built from source"},
		"an unreleased version":   {ref: "v9.9.9", log: "built from source"},
		"private":                 {host: releaseHost{private: true}, ref: releasedCommit, variable: "RELEASE_TOKEN=" + readerToken, binary: "released"},
		"private, with the job's": {host: releaseHost{private: true}, ref: "v1.2.3", variable: "JOB_TOKEN=" + readerToken, binary: "released"},
		"private, with no token":  {host: releaseHost{private: true}, ref: "v1", log: "set release-token"},
		"a namesake on Gitea":     {host: releaseHost{gitea: true}, ref: "v1.2.3", variable: "JOB_TOKEN=" + readerToken, log: "set release-token"},
		"private on Gitea":        {host: releaseHost{gitea: true, private: true}, ref: "v1", variable: "RELEASE_TOKEN=" + readerToken, binary: "released"},
		"tampered":                {host: releaseHost{tampered: true}, ref: "v1", log: "::error::" + archiveName + " does not match"},
		"installed":               {ref: "v1.2.3", variable: "INSTALLED=" + installed, binary: "installed"},
		"not installed":           {ref: "v1.2.3", variable: "INSTALLED=no-such-blitz", log: "::error::The input binary"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.host.private {
				blitztest.Need(t, "jq", "install it")
			}
			dir := t.TempDir()
			server := c.host.serve(t)
			api := server + "/api/v3"
			if c.host.gitea {
				api = server + "/api/v1"
			}
			cmd := exec.Command("bash", "install.sh", "download")
			cmd.Env = append(strings.Split(c.variable, "\n"),
				"PATH="+os.Getenv("PATH"), "HOME="+dir, "RUNNER_TEMP="+dir, "RUNNER_OS=Linux", "RUNNER_ARCH=X64", "GITHUB_OUTPUT="+dir+"/output",
				"GITHUB_SERVER_URL="+server, "GITHUB_API_URL="+api, "ACTION_REPOSITORY=acme/blitz", "ACTION_REF="+c.ref)
			log, err := cmd.CombinedOutput()
			output, _ := os.ReadFile(dir + "/output")
			binary, _ := os.ReadFile(strings.TrimSpace(strings.TrimPrefix(string(output), "binary=")))
			if string(binary) != c.binary || (err != nil) != strings.HasPrefix(c.log, "::error::") {
				t.Errorf("the binary is %q, want %q: %v\n%s", binary, c.binary, err, log)
			}
			blitztest.Contains(t, string(log), c.log)
			blitztest.Lacks(t, string(log), readerToken)
		})
	}
}
