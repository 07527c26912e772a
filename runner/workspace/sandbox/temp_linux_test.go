package sandbox

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWithoutNamespacesTmpIsWritableUnlessItHoldsWhatMustBeKept(t *testing.T) {
	can := detect()
	if can.landlock == 0 || !canCreateIn("/var/tmp") {
		t.Skip("this needs Landlock and a writable /var/tmp")
	}
	can.namespaces = false
	inTmp, err := os.MkdirTemp("/tmp", "shared")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(inTmp)
	t.Setenv("TMPDIR", "/var/tmp")
	t.Setenv("GOTMPDIR", "/var/tmp")
	socket := greeter(t, "unix", filepath.Join(inTmp, "agent"))

	// The test's own program lies in /tmp, so a copy of it is the client.
	b := newBench(t, can, func(p *Policy) { p.Readable = nil })
	self, _ := os.Executable()
	b.outside("cp " + self + " client")
	b.works("cd " + inTmp + " && mkdir made && echo x >made/file && rm -r made")
	b.fails("SANDBOX_TEST_PROBE=1 ./client unix "+socket, "permission denied")

	for _, name := range []string{"HOME", "RUNNER_TEMP"} {
		b.beside(func(p *Policy) { p.Env = p.Env.With(name, inTmp) }).fails("touch "+inTmp+"/made", "Permission denied")
	}
}
