//go:build unix

package files

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// edits takes pairs of old and new text.
func edits(name string, pairs ...string) args {
	var list []args
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, args{"old_string": pairs[i], "new_string": pairs[i+1]})
	}
	return args{"path": name, "edits": list}
}

func TestSeveralEditsAreMadeInOrderOrNotAtAll(t *testing.T) {
	p := blitztest.New(t, files{"a.txt": "one\r\ntwo\r\nx x\r\n", "b.txt": "one\ntwo\n"})
	both := edits("b.txt", "one", "1")
	both["old_string"] = "two"
	both["new_string"] = "2"
	play(t, p, []step{
		gives("edit_file", edits("a.txt", "two", "2\nnew", "one", "1", "new", "3"), "Edited a.txt at line 2; line 1; line 3."),
		gives("edit_file", args{"path": "a.txt", "edits": []args{{"old_string": "x", "new_string": "y", "replace_all": true}}}, "Edited a.txt at line 4 and 1 other place."),
		fails("edit_file", edits("b.txt", "one", "1", "absent", "2"), "edit 2 of 2 failed, so none was made"),
		fails("edit_file", edits("b.txt", "one", "1", "1", "one"), "undo each other"),
		fails("edit_file", both, "beside edits"),
		fails("edit_file", args{"path": "b.txt", "old_string": "one"}, "new_string"),
	})
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "1\r\n2\r\n3\r\ny y\r\n")
	blitztest.Equal(t, "b.txt", p.Read("b.txt"), "one\ntwo\n")
}

func TestLookAlikeCharactersInAnEditAreKeptOrNamed(t *testing.T) {
	p := blitztest.New(t, files{"a.md": "It’s 5\u202fkg – “net”\nzero\u200bwidth\ncafe\u0301 noir\ndon’t don‘t\n"})
	play(t, p, []step{
		gives("edit_file", edit("a.md", `It's 5 kg - "net"`, `It's 7 kg - "net"`), "Edited a.md at line 1, keeping the file's look-alike characters."),
		fails("edit_file", edit("a.md", `7 kg - "net"`, `8 kg - "gross"`), "Line 1 differs only in characters that look alike: it has U+2019 U+202F U+2013"),
		fails("edit_file", edit("a.md", "zerowidth", "none"), "Line 2 differs only in characters that look alike: it has U+200B"),
		fails("edit_file", edit("a.md", "caf\u00e9 noir", "tea"), "it has U+0301, and you wrote U+00E9"),
		fails("edit_file", edit("a.md", "don't", "don't!"), "Line 4 differs"),
	})
	blitztest.Equal(t, "a.md", p.Read("a.md"), "It’s 7\u202fkg – “net”\nzero\u200bwidth\ncafe\u0301 noir\ndon’t don‘t\n")
}

func TestALookAlikeFileNameIsForgivenOrNamed(t *testing.T) {
	p := blitztest.New(t, files{"Ann’s/May\u00a01.txt": "one\n", "a–b": "1\n", "a—b": "2\n", "closed\u00a0file": "3\n"})
	play(t, p, []step{
		gives("read_file", path("Ann's/May 1.txt"), "1\tone\n"),
		gives("edit_file", edit("Ann's/May 1.txt", "one", "two"), "Edited Ann’s/May\u00a01.txt at line 1."),
		gives("list_files", path("Ann's"), "Ann’s/May\u00a01.txt"),
		fails("delete_file", path("Ann's/May 1.txt"), `"Ann\u2019s/May\u00a01.txt" looks the same`),
		fails("read_file", path("a-b"), "no such file"),
		fails("read_file", path("closed file"), "no such file"),
	}, "--deny", "read(closed\u00a0file)")
	blitztest.Equal(t, "the file", p.Read("Ann’s/May\u00a01.txt"), "two\n")
}
