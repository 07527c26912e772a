//go:build unix

package files

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestWriteEditAndDelete(t *testing.T) {
	p := blitztest.New(t, files{"old": "x", "real": "a a\n", "dir/keep": ""})
	os.Symlink("real", p.Path("link"))
	os.Symlink("real", p.Path("spare"))
	play(t, p, []step{
		gives("write_file", write("new/deep/f", "one\ntwo\n"), "Created new/deep/f (2 lines)."),
		gives("edit_file", edit("new/deep/f", "two", "$1 \\n"), "Edited new/deep/f at line 2."),
		gives("edit_file", args{"path": "link", "old_string": "a", "new_string": "b", "replace_all": true}, "Edited real at line 1 and 1 other place."),
		gives("delete_file", path("spare"), "Deleted spare."),
		gives("delete_file", path("old"), "Deleted old."),
		fails("delete_file", path("old"), "does not exist"),
		fails("delete_file", path("dir"), "is a folder"),
		fails("write_file", write("dir", ""), "is a folder"),
		fails("edit_file", edit("none", "a", "b"), "create it with write_file"),
		fails("edit_file", edit("real", "", "b"), "old_string is empty"),
	})
	wantFiles(t, p, files{"new/deep/f": "one\n$1 \\n\n", "real": "b b\n"})
	if target, _ := os.Readlink(p.Path("link")); target != "real" || p.Exists("spare") || p.Exists("old") {
		t.Error("a link was replaced, or a file was not deleted")
	}
}

func TestEditLeavesEverythingElseAsItWas(t *testing.T) {
	p := blitztest.New(t, files{
		"crlf": "a\r\nb\r\nc", "mixed": "a\r\nb\nc\r\n", "bom": "\ufeffa\n", "utf16": "\xfe\xff\x00a\x00\r\x00\n", "run": "a\n",
		"latin1": "caf\xe9 = 1 # \xfc\n", "rewritten": "\ufeffa\r\n", "binary": "a\x00",
	})
	os.Chown(p.Path("run"), 1234, 5678)
	os.Chmod(p.Path("run"), 0o751)
	before, _ := os.Stat(p.Path("run"))
	play(t, p, []step{
		gives("edit_file", edit("crlf", "a\nb", "a\nx\ny"), "Edited crlf at line 1."),
		gives("edit_file", edit("mixed", "a\nb\nc", "a\nB\nc"), "Edited mixed at line 1."),
		gives("edit_file", edit("bom", "a", "é"), "Edited bom at line 1."),
		gives("edit_file", edit("utf16", "a", "é\nb"), "Edited utf16 at line 1."),
		gives("edit_file", edit("run", "a", "b"), "Edited run at line 1."),
		gives("edit_file", edit("latin1", "caf\ufffd = 1", "caf\ufffd = 2"), "Edited latin1 at line 1."),
		fails("edit_file", edit("latin1", "2", "é"), "not UTF-8"),
		fails("edit_file", edit("binary", "a", "b"), "binary"),
		gives("read_file", path("rewritten"), "1\ta\n"),
		gives("write_file", write("rewritten", "x\ny\n"), "Replaced rewritten (2 lines, keeping its CRLF line endings)."),
	})
	wantFiles(t, p, files{
		"crlf": "a\r\nx\r\ny\r\nc", "mixed": "a\r\nB\nc\r\n", "bom": "\ufeffé\n", "utf16": "\xfe\xff\x00\xe9\x00\r\x00\n\x00b\x00\r\x00\n", "run": "b\n",
		"latin1": "caf\xe9 = 2 # \xfc\n", "rewritten": "\ufeffx\r\ny\r\n", "binary": "a\x00",
	})
	after, _ := os.Stat(p.Path("run"))
	if was, is := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t); after.Mode() != 0o751 || is.Uid != was.Uid || is.Gid != was.Gid {
		t.Errorf("mode %v, owner %d:%d", after.Mode(), is.Uid, is.Gid)
	}
}

func TestOtherIndentationIsAdaptedOrTheCandidatesAreShown(t *testing.T) {
	const twice = "if a {\n\treturn total\n}\nif b {\n\treturn total\n}\n"
	p := blitztest.New(t, files{"once": "if a {\n\tb()\n}\n", "twice": twice})
	play(t, p, []step{
		gives("edit_file", edit("once", "if a {\n    b()", "if a {\n    for {\n        b()\n    }"), "Edited once at line 1, adapting the indentation to the file's."),
		fails("edit_file", edit("twice", "  return total", "  return 0"), "1\tif a {\n2\t\treturn total\n3\t}\n--\n4\tif b {\n5\t\treturn total\n"),
		fails("edit_file", edit("twice", "total", "0"), "matches 2 places"),
		fails("edit_file", edit("twice", "if b {\n\treturn totals", "x"), "the nearest text is:\n3\t}\n4\tif b {\n5\t\treturn total\n"),
	})
	wantFiles(t, p, files{"once": "if a {\n\tfor {\n\t\tb()\n\t}\n}\n", "twice": twice})
}

func TestFileThatChangesDuringApprovalIsLeftAlone(t *testing.T) {
	p := blitztest.New(t, files{"edited": "a\nb\n", "deleted": "a\n", "calm": "a\n"})
	const refusal = "changed while approval was pending"
	steps := []step{
		fails("edit_file", edit("edited", "a", "x"), refusal),
		fails("delete_file", path("deleted"), refusal),
		fails("write_file", write("created", "x\n"), refusal),
		gives("edit_file", edit("calm", "a", "x"), "Edited calm at line 1."),
	}
	diffs := []string{"--- a/edited\n+++ b/edited\n@@ -1,2 +1,2 @@\n-a\n+x\n b\n", "+++ /dev/null\n", "--- /dev/null\n", "+x\n"}
	p.Script(script(steps)...)
	live := p.Drive()
	live.Send(&streamio.User{Text: "Go."})
	for i, s := range steps {
		request := blitztest.Next[*streamio.ApprovalRequest](live)
		blitztest.Contains(t, request.Diff, diffs[i])
		if s.fails {
			p.Write(s.args["path"].(string), "a\nc\n")
		}
		live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	}
	check(t, live.Finish(), steps)
	wantFiles(t, p, files{"edited": "a\nc\n", "deleted": "a\nc\n", "created": "a\nc\n", "calm": "x\n"})
}

func TestFileThatTheUserMayNotWriteIsNotReplaced(t *testing.T) {
	p := blitztest.New(t, files{"locked": "a"})
	os.Chmod(p.Path("locked"), 0o444)
	p.AsOrdinaryUser()
	play(t, p, []step{fails("edit_file", edit("locked", "a", "b"), "permission denied")})
	wantFiles(t, p, files{"locked": "a"})
}

func TestMaskIsNotWrittenOverItsSecret(t *testing.T) {
	const secret = "dummy-0123456789abcdefghij"
	p := blitztest.New(t, files{"settings": "key=" + secret + "\nport=1\n"})
	p.Setenv("DEPLOY_TOKEN", secret)
	p.Script(blitztest.Call("read_file", args{"path": "settings", "end_line": 1}), blitztest.Say("Done."))
	masked := strings.TrimPrefix(blitztest.One[*streamio.ToolResult](p.Exec("Go.")).Output, "1\t")
	blitztest.Lacks(t, masked, secret)
	play(t, p, []step{
		fails("write_file", write("settings", masked+"port=2\n"), "mask of a secret"),
		gives("edit_file", edit("settings", "port=1", "port=2"), "Edited settings at line 2."),
	})
	wantFiles(t, p, files{"settings": "key=" + secret + "\nport=2\n"})
}

func TestCutOfALongLineLeavesNoHalfOfASecret(t *testing.T) {
	const secret = "dummy-0123456789abcdefghij"
	pad := strings.Repeat(" ", 1980)
	p := blitztest.New(t, files{"f": pad + secret + pad[:110] + "needle" + pad[:130] + secret + pad})
	p.Setenv("DEPLOY_TOKEN", secret)
	p.Script(blitztest.Call("read_file", path("f")), blitztest.Call("grep", args{"pattern": "needle"}), blitztest.Say("Done.").After("needle"))
	out := p.Exec("Go.")
	out.Want(streamio.Success)
	blitztest.Lacks(t, out.Stdout, secret[:10], secret[16:])
}
