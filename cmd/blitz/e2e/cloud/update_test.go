package cloud_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// signer is the same in every run, so that go build need not link again.
func signer(name string) *ecdsa.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return must(ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:]))
}

// released builds Blitz 1.9.0, whose releases the tests serve as its proxy.
func released(t *testing.T) string {
	path := filepath.Join(bt.Root(t), "bin", "test", "released", "blitz")
	key := base64.StdEncoding.EncodeToString(must(x509.MarshalPKIXPublicKey(signer("project").Public())))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path,
		"-ldflags=-s -w -X main.version=1.9.0 -X main.releaseURL=http://forge.example/releases/ -X main.releaseKey="+key, "./cmd/blitz")
	build.Dir = bt.Root(t)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func archiveName(version string) string {
	return "blitz_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
}

// A forge holds files by their path below the releases.
type forge map[string]string

func (f forge) sign(folder, list, by string) {
	digest := sha256.Sum256([]byte(list))
	f[folder+"checksums.txt"] = list
	f[folder+"checksums.txt.sig"] = base64.StdEncoding.EncodeToString(must(ecdsa.SignASN1(rand.Reader, signer(by), digest[:]))) + "\r\n"
}

// publish makes the latest release of a program that prints its version.
func (f forge) publish(version string) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	entries := tar.NewWriter(compressed)
	program := "#!/bin/sh\necho blitz " + version + "\n"
	entries.WriteHeader(&tar.Header{Name: "README.md"})
	entries.WriteHeader(&tar.Header{Name: "blitz", Size: int64(len(program))})
	entries.Write([]byte(program))
	entries.Close()
	compressed.Close()
	folder := "download/v" + version + "/"
	list := fmt.Sprintf("00  blitz_%s_plan9_mips.tar.gz\n%x  %s\n", version, sha256.Sum256(archive.Bytes()), archiveName(version))
	f[folder+archiveName(version)] = archive.String()
	f.sign(folder, list, "project")
	f.sign("latest/download/", list, "project")
}

func TestUpdateInstallsOnlyWhatTheProjectSigned(t *testing.T) {
	t.Parallel()
	binary := must(os.ReadFile(released(t)))
	const latest = "latest/download/"
	for _, test := range []struct {
		name, args string
		change     func(forge)
		code       int
		words, now string
	}{
		{"the latest", "", nil, 0, "from 1.9.0 to 1.10.0", "1.10.0"},
		{"a look", "--check", nil, 0, "1.10.0 is available", "1.9.0"},
		{"an older one by name", "v1.2.0", nil, 0, "to 1.2.0", "1.2.0"},
		{"an older one as the latest", "", func(f forge) { f.publish("1.9.0-rc.1") }, 0, "up to date", "1.9.0"},
		{"an older one under a newer name", "1.10.0", func(f forge) { f.sign("download/v1.10.0/", f["download/v1.2.0/checksums.txt"], "project") }, 1, "was served 1.2.0", "1.9.0"},
		{"another signer", "", func(f forge) { f.sign(latest, f[latest+"checksums.txt"], "stranger") }, 1, "signature", "1.9.0"},
		{"a changed list", "", func(f forge) { f[latest+"checksums.txt"] += "\n" }, 1, "signature", "1.9.0"},
		{"an empty signature", "", func(f forge) { f[latest+"checksums.txt.sig"] = "" }, 1, "signature", "1.9.0"},
		{"a changed archive", "", func(f forge) { f["download/v1.10.0/"+archiveName("1.10.0")] += "\x00" }, 1, "not the signed one", "1.9.0"},
		{"a huge list", "", func(f forge) { f[latest+"checksums.txt"] = strings.Repeat("x", 2<<20) }, 1, "larger than 1 MiB", "1.9.0"},
		{"other platforms alone", "", func(f forge) { f.sign(latest, "00  blitz_2.0.0_plan9_mips.tar.gz\n", "project") }, 1, "no archive for", "1.9.0"},
		{"a release that is not there", "3.0.0", nil, 1, "404", "1.9.0"},
		{"no version", "../1", nil, 2, "not a version", "1.9.0"},
		{"Cellar", "", nil, 2, "brew upgrade", "1.9.0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := forge{}
			f.publish("1.2.0")
			f.publish("1.10.0")
			if test.change != nil {
				test.change(f)
			}
			p := project(t, "HTTP_PROXY="+serve(t, func(w http.ResponseWriter, r *http.Request) {
				content, found := f[strings.TrimPrefix(r.URL.String(), "http://forge.example/releases/")]
				if !found {
					w.WriteHeader(http.StatusNotFound)
				}
				w.Write([]byte(content))
			}))
			p.Write(".blitz/settings.toml", "a project's mistake does not matter here")
			folder := filepath.Join(p.Home, test.name)
			link := filepath.Join(p.Home, "blitz")
			install(t, binary, filepath.Join(folder, "blitz"))
			os.Symlink(filepath.Join(folder, "blitz"), link)

			out := runAt(p, link, append([]string{"update"}, strings.Fields(test.args)...)...).WantCode(test.code)
			bt.Contains(t, out.Stdout+out.Stderr, test.words)
			bt.Contains(t, runAt(p, link, "version").Stdout, "blitz "+test.now+"\n")
			if left := must(os.ReadDir(folder)); len(left) != 1 || must(left[0].Info()).Mode() != 0o750 {
				t.Errorf("the folder holds %v", left)
			}
		})
	}
}

// install writes through another process. A file that this one had open could
// be busy in a child that a parallel test is forking.
func install(t *testing.T, program []byte, path string) {
	write := exec.Command("sh", "-c", `mkdir -p "${1%/*}" && cat >"$1" && chmod 750 "$1"`, "sh", path)
	write.Stdin = bytes.NewReader(program)
	if output, err := write.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func runAt(p *bt.Project, program string, args ...string) *bt.Output {
	command := p.Command(args...)
	command.Path = program
	command.Args[0] = program
	return p.StartCommand(command).Finish()
}

func TestABuildFromSourceKnowsNoReleases(t *testing.T) {
	t.Parallel()
	bt.Contains(t, project(t).Run("update").WantCode(2).Stderr, "make install")
}
