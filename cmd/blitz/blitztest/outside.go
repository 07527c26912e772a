package blitztest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Need returns the path of another project's program. Without it, an interop test
// fails, since nothing else checks what it does, and any other test is skipped.
func Need(t testing.TB, program, remedy string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && strings.HasPrefix(t.Name(), "TestInterop") {
		t.Fatalf("%s is missing; %s", program, remedy)
	}
	if err != nil {
		t.Skipf("%s is missing; %s", program, remedy)
	}
	return path
}

// NPMPackage installs a package into the user's cache, once, and returns its folder.
func NPMPackage(t testing.TB, name, version string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(cache, "blitz-interop", filepath.Base(name)+"-"+version)
	if _, err := os.Stat(filepath.Join(prefix, "package-lock.json")); err != nil {
		install := exec.Command(Need(t, "npm", "install Node.js"), "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", prefix, name+"@"+version)
		if out, err := install.CombinedOutput(); err != nil {
			t.Fatalf("npm install %s: %v\n%s", name, err, out)
		}
	}
	return filepath.Join(prefix, "node_modules", name)
}

// CondaPackage installs a package of conda-forge into the user's cache, once, and returns its prefix.
func CondaPackage(t testing.TB, name, version string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(cache, "blitz-interop", name+"-"+version)
	if _, err := os.Stat(filepath.Join(prefix, "bin")); err != nil {
		micromamba := Need(t, "micromamba", "it would install "+name)
		install := exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", name+"="+version)
		if out, err := install.CombinedOutput(); err != nil {
			t.Fatalf("install %s: %v\n%s", name, err, out)
		}
	}
	return prefix
}
