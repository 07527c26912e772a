//go:build interop

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const thisPlatform = runtime.GOOS + "_" + runtime.GOARCH

// try runs a program in a folder, with further variables, and returns all that it printed.
func try(t *testing.T, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	output, err := try(t, dir, env, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return output
}

func TestInteropEachWayToInstallRunsTheMainJob(t *testing.T) {
	clone := t.TempDir()
	run(t, clone, nil, "git", "clone", "--quiet", blitztest.Root(t), ".")

	fromSource := t.TempDir()
	fromArchive := t.TempDir()
	fromImage := t.TempDir()
	run(t, clone, nil, "make", "install", "VERSION=1.2.3", "PREFIX="+fromSource)
	run(t, clone, nil, "make", "dist", "VERSION=1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(t, clone, nil, "tar", "-xzf", "dist/blitz_1.2.3_"+thisPlatform+".tar.gz", "-C", fromArchive)
	// The image's own build command, which needs no Docker engine.
	_, build, _ := strings.Cut(read(t, clone, "Dockerfile"), "\nRUN GOOS=")
	build, _, _ = strings.Cut(build, "\n")
	run(t, clone, []string{"VERSION=1.2.3", "TARGETOS=" + runtime.GOOS, "TARGETARCH=" + runtime.GOARCH, "OUT=" + fromImage},
		"sh", "-c", "GOOS="+strings.Replace(build, "=/out", `="$OUT"`, 1))
	must(t, os.RemoveAll(clone))

	for _, bin := range []string{filepath.Join(fromSource, "bin"), fromArchive, filepath.Join(fromImage, "bin")} {
		if target, err := os.Readlink(filepath.Join(bin, "blitz-claude")); target != "blitz" {
			t.Errorf("blitz-claude points to %q: %v", target, err)
		}
		blitz := filepath.Join(bin, "blitz")
		blitztest.Contains(t, run(t, bin, nil, blitz, "--version"), "1.2.3")
		blitztest.Contains(t, blitztest.New(t, nil).Demo(blitz).Stderr, "✓ success")
	}
}

// A forge serves signed releases as GitHub lays them out.
type forge struct {
	t        *testing.T
	dir, url string
	// signer is the environment of cosign.
	signer []string
}

func newForge(t *testing.T) *forge {
	blitztest.Need(t, "cosign", "get it from github.com/sigstore/cosign")
	f := &forge{t: t, dir: t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(f.dir)))
	t.Cleanup(server.Close)
	// As cosign's proxy, the server refuses whatever would leave the machine.
	f.url = server.URL
	f.signer = []string{"HTTPS_PROXY=" + server.URL, "NO_PROXY=", "no_proxy=", "HOME=" + t.TempDir(), "COSIGN_PASSWORD=dummy"}
	keys := t.TempDir()
	run(t, keys, f.signer, "cosign", "generate-key-pair")
	f.signer = append(f.signer, "COSIGN_PRIVATE_KEY="+read(t, keys, "cosign.key"))
	return f
}

// publish makes a version the latest release, and returns its folder.
func (f *forge) publish(version string) string {
	dist := packed(f.t, version)
	release := filepath.Join(f.dir, "download", "v"+version)
	run(f.t, ".", f.signer, "./sign.sh", dist, f.url)
	must(f.t, os.CopyFS(release, os.DirFS(dist)))
	must(f.t, os.RemoveAll(filepath.Join(f.dir, "latest")))
	must(f.t, os.CopyFS(filepath.Join(f.dir, "latest", "download"), os.DirFS(dist)))
	return release
}

func TestInteropTheInstallScriptVerifiesWhatCosignSigned(t *testing.T) {
	f := newForge(t)
	old := f.publish("1.0.0")
	latest := f.publish("1.1.0")
	run(t, latest, f.signer, "cosign", "verify-blob", "--key", "cosign.pub", "--signature", "checksums.txt.sig", "--insecure-ignore-tlog", "checksums.txt")

	home := filepath.Join(t.TempDir(), "a home")
	install := func(script string, args ...string) (output, installed string) {
		output, _ = try(t, ".", []string{"HOME=" + home}, "sh", append([]string{script}, args...)...)
		return output, strings.TrimSpace(run(t, ".", nil, filepath.Join(home, ".local", "bin", "blitz-claude")))
	}
	script := filepath.Join(latest, "install.sh")
	if output, installed := install(script); installed != "1.1.0" {
		t.Errorf("the latest release is %s:\n%s", installed, output)
	}
	if output, installed := install("install.sh", "--url", f.url+"/", "--key", filepath.Join(old, "cosign.pub"), "--version=v1.0.0"); installed != "1.0.0" {
		t.Errorf("the chosen release is %s:\n%s", installed, output)
	}

	archive := "blitz_1.1.0_" + thisPlatform + ".tar.gz"
	stranger := newForge(t).publish("1.1.0")
	for _, c := range []struct {
		name     string
		replaced map[string]string
		args     []string
		want     string
	}{
		{"another archive", map[string]string{archive: read(t, old, "blitz_1.0.0_"+thisPlatform+".tar.gz")}, nil, "checksum of"},
		{"a changed list", map[string]string{"checksums.txt": read(t, latest, "checksums.txt") + "\n"}, nil, "signature"},
		{"an empty signature", map[string]string{"checksums.txt.sig": ""}, nil, "signature"},
		{"another signer", map[string]string{"checksums.txt.sig": read(t, stranger, "checksums.txt.sig"), "cosign.pub": read(t, stranger, "cosign.pub")}, nil, "signature"},
		{"an older release", map[string]string{"checksums.txt": read(t, old, "checksums.txt"), "checksums.txt.sig": read(t, old, "checksums.txt.sig")}, nil, "was served 1.0.0"},
		{"another key", nil, []string{"--key", filepath.Join(stranger, "cosign.pub")}, "signature"},
		{"no such release", nil, []string{"--version", "9.9.9"}, "could not download"},
		{"a missing value", nil, []string{"--dir"}, "--dir needs a value"},
		{"a typo", nil, []string{"--verison", "1"}, "unknown option --verison"},
	} {
		originals := map[string]string{}
		for name, content := range c.replaced {
			originals[name] = read(t, latest, name)
			must(t, os.WriteFile(filepath.Join(latest, name), []byte(content), 0o644))
		}
		output, installed := install(script, append([]string{"--version", "1.1.0"}, c.args...)...)
		if installed != "1.0.0" || !strings.Contains(output, c.want) {
			t.Errorf("with %s, version %s is installed and the script said:\n%s", c.name, installed, output)
		}
		for name, content := range originals {
			must(t, os.WriteFile(filepath.Join(latest, name), []byte(content), 0o644))
		}
	}
}

func TestInteropLintersAcceptTheReleaseFiles(t *testing.T) {
	root := blitztest.Root(t)
	fromConda := func(t *testing.T, name, version string) string {
		return filepath.Join(blitztest.CondaPackage(t, name, version), "bin", name)
	}
	t.Run("actionlint", func(t *testing.T) {
		run(t, root, nil, fromConda(t, "actionlint", "1.7.12"), ".github/workflows/ci.yml", ".github/workflows/release.yml")
	})
	t.Run("hadolint", func(t *testing.T) {
		run(t, root, nil, blitztest.Need(t, "hadolint", "get it from github.com/hadolint/hadolint"), "Dockerfile")
	})
	t.Run("shellcheck", func(t *testing.T) {
		// The dollar signs in single quotes are jq's and Blitz's.
		args := append([]string{"--exclude=SC2016"}, tracked(t, "*.sh", ".ci/run")...)
		run(t, root, nil, fromConda(t, "shellcheck", "0.11.0"), args...)
	})
}
