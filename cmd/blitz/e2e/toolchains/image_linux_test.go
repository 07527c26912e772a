//go:build interop

package toolchains_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	imageName    = "localhost/blitz"
	dockerFilter = "github.com/moby/profiles/seccomp@v0.2.3"
)

func TestInteropTheImageRunsTheMainJobUnderDockersFilter(t *testing.T) {
	engine := newPodman(t)
	engine.buildImage()
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(run(t, "go", "mod", "download", "-json", dockerFilter)), &module); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		name string
		// owner has the checkout, which everyone may write.
		owner string
		flags []string
	}{
		{"the_images_user", "1000", nil},
		{"the_callers_user_as_in_the_manual", "4321", []string{"--user", "4321:4321", "--env", "HOME=/tmp"}},
		{"root", "0", []string{"--user", "0:0"}},
		{"a_checkout_of_roots_as_on_GitLab", "0", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := blitztest.New(t, blitztest.Files{
				"answer":    wrongAnswer + "\n",
				"vendor/is": "#!/bin/sh\necho \"the answer is $2\"\ntest \"$1\" = \"$2\"\n",
			})
			p.Commit()
			const verify = "is " + rightAnswer + ` "$(cat answer)"`
			model := p.Script(
				blitztest.Shell(verify),
				blitztest.Shell("touch /var/tmp/outside").After("the answer is "+wrongAnswer),
				blitztest.Shell("echo "+rightAnswer+" >answer && git -c user.name=Agent -c user.email=agent@example.com commit -am Fix").After("'/var/tmp/outside': Permission denied"),
				blitztest.Say("Done.").After("1 file changed"),
			)
			replies := strings.TrimPrefix(model, "script/")
			run(t, "chown", "-R", c.owner, p.Dir)
			run(t, "chmod", "-R", "a+rwX", p.Dir, replies)

			cmd := exec.Command("podman", slices.Concat(engine.flags,
				[]string{"run", "--rm", "--pull=never", "--network", "none", "--security-opt", "seccomp=" + filepath.Join(module.Dir, "default.json")},
				// Podman would otherwise ask for higher limits than the test may have.
				[]string{"--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"},
				[]string{"--volume", p.Dir + ":/workspace", "--volume", replies + ":" + replies + ":ro"},
				c.flags,
				[]string{imageName, "blitz", "exec", "--output-format", "stream-json", "--model", model},
				[]string{"--permission-mode", "sandboxed", "--setup", "install -D vendor/is ~/.local/bin/is", "--verify", verify, "Fix the answer, and commit."},
			)...)
			cmd.Stderr = t.Output()
			stdout, _ := cmd.Output() // Lines judges the exit code.

			out := blitztest.Lines(t, string(stdout), cmd.ProcessState.ExitCode())
			out.Want(streamio.Success)
			blitztest.Equal(t, "protections", blitztest.One[*streamio.Session](out).Sandbox.Protections, []string{"landlock", "seccomp"})
			run(t, "chown", "-R", "0", p.Dir)
			blitztest.Equal(t, "the committed answer", p.Git("show", "HEAD:answer"), rightAnswer)
		})
	}
}

// A podman has a store of its own, and no daemon.
type podman struct {
	t     *testing.T
	flags []string
}

func newPodman(t *testing.T) podman {
	if os.Geteuid() != 0 {
		t.Skip("only root can make the base images")
	}
	for _, name := range []string{"podman", "runc", "debootstrap"} {
		if _, err := exec.LookPath(name); err != nil {
			blitztest.Need(t, "apt-get", "it would install "+name)
			run(t, "apt-get", "update")
			run(t, "apt-get", "install", "--yes", "--no-install-recommends", name)
		}
	}
	// Podman refuses the long name of a test's own folder.
	dir := blitztest.New(t, nil).Dir
	engine := podman{t, []string{
		"--root", dir + "/store", "--runroot", dir + "/run", "--tmpdir", dir + "/tmp",
		"--runtime", "runc", "--cgroup-manager", "cgroupfs", "--events-backend", "none",
	}}
	t.Cleanup(func() { engine.do("rmi", "--all", "--force") })
	return engine
}

func (e podman) do(args ...string) {
	e.t.Helper()
	run(e.t, "podman", slices.Concat(e.flags, args)...)
}

// buildImage builds the Dockerfile as it is. Debian stands in for both of its base images,
// the first with this machine's Go, modules and build cache.
func (e podman) buildImage() {
	t := e.t
	root := blitztest.Root(t)
	dockerfile, err := os.ReadFile(filepath.Join(root, "Dockerfile"))
	if err != nil {
		t.Fatal(err)
	}
	bases := regexp.MustCompile(`(?s)(golang:\S+).*FROM (debian:([a-z]+)\S*)`).FindStringSubmatch(string(dockerfile))
	if bases == nil {
		t.Fatal("the Dockerfile has other base images than golang and debian")
	}
	archive := debian(t, bases[3])
	e.do("import", archive, bases[2])

	recipe := t.TempDir()
	golang := "FROM " + bases[2] + "\nRUN apt-get install --yes make\nENV PATH=/usr/local/go/bin:/usr/bin GOPROXY=off GOTOOLCHAIN=local GOMODCACHE=/mnt GOCACHE=/srv\n"
	if err := os.WriteFile(filepath.Join(recipe, "Dockerfile"), []byte(golang), 0o644); err != nil {
		t.Fatal(err)
	}
	e.do("build", "--pull=never", "--network", "none", "--tag", bases[1], recipe)

	run(t, "go", "-C", root, "mod", "download")
	folders := strings.Split(run(t, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE"), "\n")
	e.do("build", "--pull=never", "--network", "none", "--tag", imageName,
		"--volume", folders[0]+":/usr/local/go:ro", "--volume", folders[1]+":/mnt:ro", "--volume", folders[2]+":/srv", root)
}

// debianScript makes a minimal system whose apt has downloaded, but not installed,
// what the builds ask for, so that they need no network.
const debianScript = `
debootstrap --variant=minbase "$1" "$2"
cp /etc/hosts "$2/etc/"
chroot "$2" apt-get update
chroot "$2" apt-get install --yes --download-only --no-install-recommends ca-certificates git make
echo 'Acquire::Retries "0";' >"$2/etc/apt/apt.conf.d/offline"
mkdir -p "$(dirname "$3")"
tar -C "$2" -cf "$3.part" .
mv "$3.part" "$3"
`

// debian returns the archive of a release, which it keeps in the user's cache.
func debian(t *testing.T, release string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(cache, "blitz-interop", "debian-"+release+".tar")
	if _, err := os.Stat(archive); err != nil {
		run(t, "bash", "-ec", debianScript, "bash", release, t.TempDir(), archive)
	}
	return archive
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}
