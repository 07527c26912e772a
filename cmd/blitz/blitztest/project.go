// Package blitztest runs the real blitz binary in tests, on real files, with a
// scratch home and a cleared environment.
//
// Whenever a run writes the JSON lines, each is validated against
// [streamio.Schema], and the run is held to the promises that can be seen from
// outside. A race report from the binary fails the test.
//
// A whole run:
//
//	p := blitztest.New(t, blitztest.Files{"old.txt": "obsolete\n"})
//	p.Script(blitztest.Call("delete_file", blitztest.Args{"path": "old.txt"}), blitztest.Say("Done."))
//	out := p.Exec("--permission-mode", "accept-edits", "Tidy up.")
//	result := out.Want(streamio.Success)
//	calls := blitztest.All[*streamio.ToolCall](out)
//
// A live one:
//
//	live := p.Drive()
//	live.Send(&streamio.User{Text: "Tidy up."})
//	request := blitztest.Next[*streamio.ApprovalRequest](live)
//	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
//	live.Finish().Want(streamio.Success)
//
// The scripts of a package's testdata folder, as described at [RunScripts]:
//
//	func TestScripts(t *testing.T) { blitztest.RunScripts(t) }
package blitztest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// Files maps slash-separated paths to their content.
type Files map[string]string

// A Project is a workspace and a home folder that last as long as a test.
type Project struct {
	// Dir is the workspace, where runs start. Home and BlitzHome lie outside it.
	Dir, Home, BlitzHome string
	// Env is the whole environment of a run.
	Env env.List

	t      testing.TB
	root   string
	binary string
	user   *syscall.SysProcAttr
}

// New makes a project whose workspace holds the files, which may be nil.
func New(t testing.TB, files Files) *Project {
	t.Helper()
	// t.TempDir's long names overflow a Unix socket's path, and only its
	// creator may enter its parent.
	root, err := os.MkdirTemp("", "blitz")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)

	p := &Project{t: t, root: root, binary: Binary(t), Dir: filepath.Join(root, "work"), Home: filepath.Join(root, "home")}
	p.BlitzHome = filepath.Join(p.Home, ".blitz")
	temp := filepath.Join(root, "tmp")
	for _, dir := range []string{p.Dir, p.Home, temp} {
		must(t, os.Mkdir(dir, 0o755))
	}
	p.Env = env.List{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home, "BLITZ_HOME=" + p.BlitzHome, "TMPDIR=" + temp,
		"GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0",
	}
	for name, content := range files {
		p.Write(name, content)
	}
	return p
}

// Setenv sets a variable for later runs.
func (p *Project) Setenv(name, value string) { p.Env = p.Env.With(name, value) }

// Path makes a name absolute. Here and in the other methods, a relative name
// is in the workspace.
func (p *Project) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, filepath.FromSlash(name))
}

// Write creates or replaces a file, with its folders, and returns its path.
// One that starts with #! is executable.
func (p *Project) Write(name, content string) string {
	p.t.Helper()
	path := p.Path(name)
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(p.t, os.WriteFile(path, []byte(content), mode))
	return path
}

// Read returns a file's content.
func (p *Project) Read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(p.Path(name))
	must(p.t, err)
	return string(content)
}

// Exists reports whether a file, a folder or a link has the name.
func (p *Project) Exists(name string) bool {
	_, err := os.Lstat(p.Path(name))
	return err == nil
}

// Settings writes the user's settings file.
func (p *Project) Settings(toml string) {
	p.t.Helper()
	must(p.t, os.Chmod(p.Write(filepath.Join(p.BlitzHome, ".env.toml"), toml), 0o600))
}

// Policy puts later runs under an organisation's policy.
func (p *Project) Policy(toml string) {
	p.t.Helper()
	p.Setenv("BLITZ_POLICY", p.Write(filepath.Join(p.root, "policy.toml"), toml))
}

// Commit commits every file of the workspace, which first becomes a repository
// on the branch main if it is none.
func (p *Project) Commit() {
	p.t.Helper()
	if !p.Exists(".git") {
		p.Git("init", "--quiet", "--initial-branch=main")
	}
	p.Git("add", "--all")
	p.Git("commit", "--quiet", "--allow-empty", "--message=Add the files")
}

// Git runs git in the workspace and returns its trimmed output. It has an
// identity to commit with, which runs of Blitz do not get.
func (p *Project) Git(args ...string) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd := p.command("git", args)
	cmd.Env = append(gitIdentity(), cmd.Env...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func gitIdentity() []string {
	return []string{
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// AsOrdinaryUser makes later runs those of a user who is not root and who owns
// the project. It changes nothing when the test is already such a user's.
func (p *Project) AsOrdinaryUser() {
	p.t.Helper()
	if os.Geteuid() != 0 || p.user != nil {
		return
	}
	// The checkout may lie where that user cannot go.
	program, err := os.ReadFile(p.binary)
	must(p.t, err)
	p.binary = filepath.Join(p.root, "blitz")
	p.user = asUser(nobody)
	syscall.ForkLock.RLock() // A child forked meanwhile would keep the file busy.
	defer syscall.ForkLock.RUnlock()
	must(p.t, os.WriteFile(p.binary, program, 0o755))
}

const nobody = 65534

// Command prepares a run for a test that needs its own streams or a wrapper.
// [Project.StartCommand] starts it.
func (p *Project) Command(args ...string) *exec.Cmd {
	p.t.Helper()
	return p.command(p.binary, args)
}

func (p *Project) command(program string, args []string) *exec.Cmd {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir = p.Dir
	cmd.Env = p.Env.With("PWD", p.Dir)
	if p.user != nil {
		cmd.SysProcAttr = new(*p.user)
		must(p.t, filepath.WalkDir(p.root, func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				err = os.Lchown(path, nobody, nobody)
			}
			if errors.Is(err, fs.ErrNotExist) { // A run that is under way has removed it.
				return nil
			}
			return err
		}))
	}
	return cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
