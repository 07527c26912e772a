//go:build interop

package toolchains_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const userName = "The User"

// The sandbox treats a home in /tmp apart, and people's homes are elsewhere.
func TestMain(m *testing.M) {
	if err := os.Setenv("TMPDIR", "/var/tmp"); err != nil {
		panic(err)
	}
	m.Run()
}

// useMachineSettings gives a fresh home what a user of this machine would have: a name
// to commit under, and the settings by which package clients find their registries.
func useMachineSettings(t testing.TB, p *blitztest.Project) {
	clientVariable := regexp.MustCompile(`(?i)^(PIP_|UV_|NPM_CONFIG_|YARN_|COREPACK_|CARGO_(HTTP|NET|REGISTR)|RUSTUP_|PYENV_|MAVEN_|JAVA_|SSL_CERT_|` +
		`(GOPROXY|GOSUMDB|LANG|\w+_PROXY|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS)=)`)
	for _, entry := range os.Environ() {
		if clientVariable.MatchString(entry) {
			name, value, _ := strings.Cut(entry, "=")
			p.Setenv(name, value)
		}
	}
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{
		".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".npmrc", ".yarnrc", ".cargo/config.toml",
		".m2/settings.xml", ".gradle/gradle.properties", ".gradle/init.gradle", ".config/go/env",
	} {
		if text, err := os.ReadFile(filepath.Join(home, name)); err == nil {
			p.Write(filepath.Join(p.Home, name), string(text))
		}
	}
	// rustup looks for its toolchains in the home, and the fresh one has none.
	if p.Env.Get("RUSTUP_HOME") == "" {
		p.Setenv("RUSTUP_HOME", filepath.Join(home, ".rustup"))
	}
	p.Env = p.Env.Without("TMPDIR")
	p.Write(filepath.Join(p.Home, ".gitconfig"), "[user]\n\tname = "+userName+"\n\temail = user@example.com\n")

	// No tool is to look for updates or report its use.
	p.Setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
	p.Setenv("VIRTUALENV_NO_PERIODIC_UPDATE", "1")
	p.Setenv("UV_PYTHON_DOWNLOADS", "never")
	p.Setenv("npm_config_update_notifier", "false")
	p.Setenv("npm_config_audit", "false")
	p.Setenv("YARN_DISABLE_SELF_UPDATE_CHECK", "true")
	p.Setenv("GOTOOLCHAIN", "local")
	p.Write(filepath.Join(p.Home, ".config/go/telemetry/mode"), "off")
}

// listHome names all that is in the user's home, less Blitz's own folder.
func listHome(t testing.TB, p *blitztest.Project) (paths []string) {
	err := filepath.WalkDir(p.Home, func(path string, _ fs.DirEntry, err error) error {
		if path == p.BlitzHome {
			return fs.SkipDir
		}
		paths = append(paths, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// A program is one that a toolchain needs before its setup can run.
type program struct {
	// probe is a command that succeeds if the user has it.
	probe string
	// conda is what micromamba is told to install from conda-forge, the main package first.
	conda string
}

// programs installs what a user lacks, once, where every user can run it.
type programs struct{ dir string }

func newPrograms(t *testing.T) programs {
	dir, err := os.MkdirTemp("", "programs")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return programs{dir}
}

// provide prefers the machine's own program, which may be a version manager's that only root can reach.
func (s programs) provide(t testing.TB, p *blitztest.Project, needed program) {
	if outside(t, p, needed.probe).Run() == nil {
		return
	}
	packages := strings.Fields(needed.conda)
	prefix := filepath.Join(s.dir, packages[0])
	if _, err := os.Stat(prefix); err != nil {
		micromamba := blitztest.Need(t, "micromamba", "it would install "+needed.conda)
		install := exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge")
		install.Args = append(install.Args, packages...)
		if output, err := install.CombinedOutput(); err != nil {
			_ = os.RemoveAll(prefix)
			t.Fatalf("%s cannot be installed: %v\n%s", needed.conda, err, output)
		}
	}
	p.Setenv("PATH", filepath.Join(prefix, "bin")+":"+p.Env.Get("PATH"))
	if output, err := outside(t, p, needed.probe).CombinedOutput(); err != nil {
		t.Fatalf("%s fails with %s installed: %v\n%s", needed.probe, needed.conda, err, output)
	}
}

// outside prepares shell text to run as the project's user, without Blitz.
func outside(t testing.TB, p *blitztest.Project, text string) *exec.Cmd {
	cmd := p.Command()
	cmd.Path = blitztest.Need(t, "bash", "install it")
	cmd.Args = []string{"bash", "-ec", text}
	return cmd
}
