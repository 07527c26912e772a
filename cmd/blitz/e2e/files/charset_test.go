//go:build unix

package files

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestADeclaredEncodingIsReadSearchedAndKept(t *testing.T) {
	const table, price = "\x95\x5c", "\x89\xbf" // 表 and 価 in Shift JIS
	p := blitztest.New(t, files{
		".gitattributes":     "# encoding=koi8-r\n*.c text working-tree-encoding=CP932\r\nnew/*.c -working-tree-encoding\n*.rc working-tree-encoding=UTF-16LE-BOM\n",
		".editorconfig":      "\ufeffroot = true\n[*]\ncharset = utf-8\n[{docs,old}/**.txt]\nCharset = Latin1\n",
		"old/.editorconfig":  "root = true\n",
		"src/a.c":            "// " + table + "\r\nint x;\r\n",
		"src/damaged.c":      "int y; \x95\n",
		"new/b.c":            "// 表\n",
		"docs/deep/menu.txt": "caf\xe9\n",
		"docs/marked.txt":    "\ufeffcafé\n",
		"old/menu.txt":       "caf\xe9\n",
	})
	play(t, p, []step{
		gives("read_file", path("src/a.c"), "1\t// 表\n2\tint x;\n"),
		gives("grep", args{"pattern": "表|café"}, "docs/deep/menu.txt:1:café\ndocs/marked.txt:1:café\nnew/b.c:1:// 表\nsrc/a.c:1:// 表"),
		gives("grep", args{"pattern": "表", "path": "src"}, "src/a.c:1:// 表"),
		gives("read_file", path("old/menu.txt"), "1\tcaf\ufffd\n"),
		gives("edit_file", edit("src/a.c", "表", "価\n// 表"), "Edited src/a.c at line 1."),
		fails("edit_file", edit("docs/deep/menu.txt", "café", "5 €"), "Latin1, which has no U+20AC"),
		fails("edit_file", edit("src/damaged.c", "y", "z"), "damaged CP932"),
		gives("write_file", write("src/made.c", "価\n"), "Created src/made.c (1 line)."),
		gives("write_file", write("app.rc", "é"), "Created app.rc (1 line)."),
	})
	blitztest.Equal(t, "the edited file", p.Read("src/a.c"), "// "+price+"\r\n// "+table+"\r\nint x;\r\n")
	blitztest.Equal(t, "the new file", p.Read("src/made.c"), price+"\n")
	blitztest.Equal(t, "the new UTF-16 file", p.Read("app.rc"), "\xff\xfe\xe9\x00")
	blitztest.Equal(t, "the refused file", p.Read("docs/deep/menu.txt"), "caf\xe9\n")
}
