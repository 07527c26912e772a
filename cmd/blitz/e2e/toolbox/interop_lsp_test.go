//go:build interop

package toolbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// run runs another project's program, and returns what it wrote.
func run(t *testing.T, environ []string, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), environ...)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func cached(t *testing.T, name string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(cache, "blitz-interop", name)
}

func goProject(t *testing.T, files blitztest.Files) *blitztest.Project {
	const version = "v0.23.0"
	folder := cached(t, "gopls-"+version)
	if _, err := os.Stat(filepath.Join(folder, "gopls")); err != nil {
		run(t, []string{"GOBIN=" + folder}, "go", "install", "golang.org/x/tools/gopls@"+version)
	}
	files["go.mod"] = "module shop\n\ngo 1.24\n"
	p := blitztest.New(t, files)
	p.Setenv("PATH", folder+":"+filepath.Join(strings.TrimSpace(run(t, nil, "go", "env", "GOROOT")), "bin")+":"+p.Env.Get("PATH"))
	p.Setenv("GOPROXY", "off")
	p.Setenv("GO_TELEMETRY_CHILD", "2") // gopls then starts no uploader.
	p.Settings("[lsp.go]\ncommand = \"gopls\"")
	return p
}

func TestInteropGoplsAnswersAndFollowsEdits(t *testing.T) {
	p := goProject(t, blitztest.Files{
		"my price.go": "\ufeffpackage shop\r\n\r\n// Total adds the tax.\r\nfunc Total(net int) int { return net * 2 }\r\n",
		"order.go":    "package shop\n\nimport \"errors\"\n\nvar _, _ = \"😀😀😀😀😀😀\", Total(1)\nvar _ = errors.New(\"x\")\nvar _ int = \"old fault\"\n",
	})
	got := play(t, p, append(acceptEdits(), allow("shell")...),
		ask("definition", "order.go", 5, "Total"), ask("references", "my price.go", 4, "Total"), ask("hover", "order.go", 5, "Total"), ask("symbols", "", 0, "Total"),
		ask("definition", "order.go", 6, "errors.New"), ask("diagnostics", "order.go", 0, ""),
		edit("order.go", "var _ = errors", "var _ = Discount\nvar _ = errors"),
		blitztest.Shell(`printf 'package shop\nconst Discount = 1\n' > discount.go`), ask("diagnostics", "order.go", 0, ""),
		edit("order.go", "Total(1)", "Total(2)"), blitztest.Call("write_file", args{"path": "new.go", "content": "package shop\n\nvar _ = Total()\n"}),
		blitztest.Shell("rm discount.go"), ask("diagnostics", "order.go", 0, ""))
	for i, want := range map[int]string{
		0: "my price.go:4: func Total(net int) int", 1: "order.go:5: var _, _ =", 2: "Total adds the tax.", 3: "my price.go:4: Total", 4: "/src/errors/errors.go:",
		5: "order.go:7: error: cannot use", 6: "New diagnostics:\norder.go:6: error: undefined: Discount", 8: "order.go:8: error",
		10: "new.go:3: error: not enough arguments", 12: "undefined: Discount",
	} {
		blitztest.Contains(t, got[i], want)
	}
	blitztest.Lacks(t, got[6], "old fault")
	blitztest.Lacks(t, got[8], "Discount")
	if got[9] != "Edited order.go at line 5." {
		t.Errorf("an edit that breaks nothing gives %q", got[9])
	}
}

// With the sandbox off, only the protocol keeps the files from the server, as on a machine without namespaces.
func TestInteropGoplsRevealsNoClosedFile(t *testing.T) {
	for _, shell := range []string{"on", "off"} {
		t.Run(shell, func(t *testing.T) {
			p := goProject(t, blitztest.Files{
				"denied.go":            "package shop\n\n// Denied has a private comment.\nconst Denied = \"private one\"\n\nfunc privateName() { Open() }\n",
				"blocked.go":           "package shop\n\nconst Blocked = \"private two\"\n",
				"open.go":              "package shop\n\nconst A, B = Denied, Blocked\n\nvar _, _ int = Denied, Blocked\n\nfunc Open() {}\n",
				".blitz/settings.toml": "[sandbox]\nblocked_paths = [\"blocked.go\"]\n[permissions]\ndeny = [\"read(denied.go)\"]",
			})
			p.Commit()
			p.Setenv("BLITZ_SANDBOX_SHELL", shell)
			got := play(t, p, acceptEdits(), ask("references", "open.go", 7, "Open"), ask("hover", "open.go", 3, "A"), ask("hover", "open.go", 3, "B"),
				ask("hover", "open.go", 3, "Denied"), ask("definition", "open.go", 3, "Blocked"), ask("symbols", "", 0, "priv"), ask("diagnostics", "open.go", 0, ""),
				ask("diagnostics", "denied.go", 0, ""), edit("open.go", "func Open", "var _ bool = Denied\n\nfunc Open"))
			blitztest.Lacks(t, strings.Join(got, "\n"), "private one", "private two", "private comment", "privateName")
			blitztest.Contains(t, got[0], "open.go:7")
			blitztest.Contains(t, got[6], "undefined: Denied", "Some sources may not be read")
			blitztest.Contains(t, got[7], "Denied: ")
		})
	}
}

func TestInteropPyrightFollowsAnEdit(t *testing.T) {
	server := filepath.Join(blitztest.NPMPackage(t, "pyright", "1.1.407"), "langserver.index.js")
	p := blitztest.New(t, blitztest.Files{"price.py": "def total(net: int) -> int:\n    return net\n", "order.py": "from price import total\n\ntotal(1)\n"})
	p.Settings(fmt.Sprintf("[sandbox]\nshell_readable_paths = [%q]\n[lsp.python]\ncommand = '%q %q --stdio'",
		filepath.Dir(server), blitztest.Need(t, "node", "install Node.js"), server))
	got := play(t, p, append(acceptEdits(), "--timeout", "50"), ask("diagnostics", "order.py", 0, ""), ask("definition", "order.py", 3, "total"), ask("hover", "order.py", 3, "total"), edit("order.py", "(1)", "('one')"))
	for i, want := range []string{"No errors or warnings.", "price.py:1: def total", "(net: int) -> int", "New diagnostics:\norder.py:3: error"} {
		blitztest.Contains(t, got[i], want)
	}
}
