package forgetest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Deleted, as a file's content, removes the file.
const Deleted = "\x00deleted"

func (f *Forge) serveGit() {
	root := f.t.TempDir()
	f.bare = filepath.Join(root, Repository+".git")
	program, err := exec.LookPath("git")
	if err != nil {
		f.t.Fatal(err)
	}
	f.write("HEAD", "ref: refs/heads/main\n")
	f.write("config", "[core]\nbare = true\nfsync = none\n[http]\nreceivepack = true\n[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n"+
		"[receive]\nautogc = false\nhideRefs = refs/pull\nhideRefs = refs/merge-requests\n[user]\nname = Forge\nemail = forge@example.com\n")
	f.write("objects/info/.keep", "")
	f.write("refs/heads/.keep", "")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	f.mux.HandleFunc("/"+Repository+".git/", func(w http.ResponseWriter, r *http.Request) {
		token := ""
		status := 0
		f.Do(func() {
			token = f.Token
			if f.GitFault != nil {
				status = f.GitFault(r)
			}
		})
		if status != 0 {
			w.WriteHeader(status)
			return
		}
		if _, password, _ := r.BasicAuth(); password != token || len(r.Header["Authorization"]) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		// CGI takes no chunked body.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		r.TransferEncoding = nil
		backend.ServeHTTP(w, r)
	})
}

func (f *Forge) write(name, content string) {
	path := filepath.Join(f.bare, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		f.t.Fatal(err)
	}
}

// RefusePushes makes git refuse every push with a message, as a branch's rules do.
func (f *Forge) RefusePushes(message string) {
	f.write("hooks/pre-receive", "#!/bin/sh\necho '"+message+"' >&2\nexit 1\n")
}

// Path is the remote's folder, from which a test can clone.
func (f *Forge) Path() string { return f.bare }

func (f *Forge) try(stdin string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = f.bare
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=.", "GIT_LITERAL_PATHSPECS=1"}
	out, err := cmd.CombinedOutput()
	return strings.TrimSuffix(string(out), "\n"), err
}

func (f *Forge) pipe(stdin string, args ...string) string {
	out, err := f.try(stdin, args...)
	if err != nil {
		f.t.Errorf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

// Git runs git in the remote, and returns its output without the last newline.
func (f *Forge) Git(args ...string) string { return f.pipe("", args...) }

// Tip returns a branch's commit, or "".
func (f *Forge) Tip(branch string) string { return f.resolve("refs/heads/" + branch) }

// Head returns a pull request's commit.
func (f *Forge) Head(t *Thread) string { return f.resolve(f.headRef(t)) }

// resolve reads a loose ref, which is all that this remote has.
func (f *Forge) resolve(ref string) string {
	id, _ := os.ReadFile(filepath.Join(f.bare, ref))
	return strings.TrimSpace(string(id))
}

// headRef holds a fork's commits under the only name that the repository has for them.
func (f *Forge) headRef(t *Thread) string {
	switch {
	case !t.Fork:
		return "refs/heads/" + t.Branch
	case f.Kind == GitHub:
		return fmt.Sprintf("refs/pull/%d/head", t.Number)
	}
	return fmt.Sprintf("refs/merge-requests/%d/head", t.Number)
}

// Commit adds a commit to a branch, which starts at main if it is new.
func (f *Forge) Commit(branch string, files map[string]string) string {
	return f.commit("refs/heads/"+branch, files)
}

func (f *Forge) commit(ref string, files map[string]string) string {
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\ncommitter Someone <someone@example.com> %d +0000\ndata 7\nChange\n", ref, f.tick().Unix())
	if parent := cmp.Or(f.resolve(ref), f.Tip("main")); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for path, content := range files {
		if content == Deleted {
			fmt.Fprintf(&script, "D %q\n", path)
		} else {
			fmt.Fprintf(&script, "M 100644 inline %q\ndata %d\n%s\n", path, len(content), content)
		}
	}
	f.pipe(script.String(), "fast-import", "--quiet")
	return f.resolve(ref)
}

// A diffLine is a line that a comment can be put on. A side that lacks it has the number 0.
type diffLine struct {
	oldPath, newPath string
	hunk, old, new   int
}

// diffLines lists the lines of a pull request's diff at a commit.
func (f *Forge) diffLines(t *Thread, commit string) (lines []diffLine) {
	span := f.Tip(t.Base) + "..." + commit
	if known, ok := f.diffs[span]; ok {
		return known
	}
	var at diffLine
	for text := range strings.SplitSeq(f.Git("-c", "core.quotePath=false", "diff", "-M", span), "\n") {
		switch {
		case strings.HasPrefix(text, "diff --git a/"):
			at.oldPath, at.newPath, _ = strings.Cut(text[len("diff --git a/"):], " b/")
			at.hunk = 0
		case strings.HasPrefix(text, "@@"):
			fields := strings.Fields(text)
			_, _ = fmt.Sscanf(fields[1], "-%d", &at.old)
			_, _ = fmt.Sscanf(fields[2], "+%d", &at.new)
			at.hunk++
		case at.hunk == 0 || text == "" || text[0] == '\\':
		case text[0] == '+':
			lines = append(lines, diffLine{at.oldPath, at.newPath, at.hunk, 0, at.new})
			at.new++
		case text[0] == '-':
			lines = append(lines, diffLine{at.oldPath, at.newPath, at.hunk, at.old, 0})
			at.old++
		default:
			lines = append(lines, at)
			at.old++
			at.new++
		}
	}
	f.diffs[span] = lines
	return lines
}
