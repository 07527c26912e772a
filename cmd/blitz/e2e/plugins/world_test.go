// Package plugins tests installing, importing and running plugins through the real binary.
package plugins

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

type (
	files = blitztest.Files
	args  = blitztest.Args
)

var (
	call, say, shell = blitztest.Call, blitztest.Say, blitztest.Shell
	contains, lacks  = blitztest.Contains, blitztest.Lacks
)

type world struct {
	*blitztest.Project
	t testing.TB
}

// newWorld's BLITZ_HOME has a space in its name.
func newWorld(t testing.TB, workspace files) world {
	p := blitztest.New(t, workspace)
	p.BlitzHome = filepath.Join(p.Home, "my blitz")
	p.Setenv("BLITZ_HOME", p.BlitzHome)
	return world{p, t}
}

func inParallel(t *testing.T, workspace files) world {
	t.Parallel()
	return newWorld(t, workspace)
}

// kit is a plugin whose /greet says its version.
func kit(version string, more files) files {
	all := files{"plugin.toml": "name = 'kit'\nversion = '" + version + "'\n", "commands/greet.md": "Hello from " + version}
	maps.Copy(all, more)
	return all
}

// folder writes files outside the workspace.
func (w world) folder(name string, content files) string {
	dir := filepath.Join(w.Home, name)
	for name, text := range content {
		w.Write(filepath.Join(dir, name), text)
	}
	return dir
}

func (w world) plugin(words ...string) string {
	w.t.Helper()
	return w.Run(append([]string{"plugin"}, words...)...).WantCode(0).Stdout
}

func (w world) install(source string) string {
	w.t.Helper()
	return w.plugin("install", "--yes", source)
}

func (w world) refuses(reason string, words ...string) *blitztest.Output {
	w.t.Helper()
	out := w.Run(append([]string{"plugin"}, words...)...).WantCode(2)
	contains(w.t, out.Stderr, reason)
	w.leavesNoCopy()
	return out
}

func (w world) leavesNoCopy() {
	w.t.Helper()
	if left, _ := filepath.Glob(filepath.Join(w.BlitzHome, "plugins", ".work", "*")); left != nil {
		w.t.Errorf("left behind: %v", left)
	}
}

// greets requires the version of kit that a run loads.
func (w world) greets(version string, flags ...string) {
	w.t.Helper()
	w.Script(say("ok").After("Hello from " + version))
	w.Exec(append(flags, "/greet")...).Want(streamio.Success)
}

// doesNotGreet requires that a run loads no kit, and returns its notices.
func (w world) doesNotGreet(flags ...string) string {
	w.t.Helper()
	w.Script(say("ok").After("/greet"))
	out := w.Exec(append(flags, "/greet")...)
	out.Want(streamio.Success)
	contains(w.t, out.Notices(), "no_command")
	return out.Notices()
}

func (w world) hashOf(source string) string {
	w.t.Helper()
	var shown struct{ Hash string }
	if err := json.Unmarshal([]byte(w.plugin("show", "--json", source)), &shown); err != nil {
		w.t.Fatal(err)
	}
	return shown.Hash
}

// zipOf makes an archive without modes. A text that starts with "->" is a link.
func zipOf(prefix string, content files) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		header := &zip.FileHeader{Name: prefix + name, Method: zip.Deflate}
		text, isLink := strings.CutPrefix(content[name], "->")
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		file, _ := archive.CreateHeader(header)
		file.Write([]byte(text))
	}
	archive.Close()
	return buffer.String()
}

// serve starts an https server on loopback, which the runs trust.
func (w world) serve(handler http.Handler) string {
	server := httptest.NewTLSServer(handler)
	w.t.Cleanup(server.Close)
	authority := w.Write(filepath.Join(w.Home, "authority.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	w.Setenv("SSL_CERT_FILE", authority)
	w.Setenv("GIT_SSL_CAINFO", authority)
	return server.URL
}
