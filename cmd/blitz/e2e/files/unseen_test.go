//go:build unix

package files

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestOnlyWhatTheAgentHasSeenIsReplaced(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"read": "a\n", "unread": "a\n", "edited": "a\nb\n", "empty": "", "binary": "\x00\x01"})
	play(t, p, []step{
		fails("write_file", write("unread", "x\n"), "you have not read it"),
		fails("write_file", write("binary", "x\n"), "delete it first"),
		gives("edit_file", edit("edited", "a", "c"), "Edited edited at line 1."),
		fails("write_file", write("edited", "x\n"), "you have not read it"),
		gives("write_file", write("empty", "x\n"), "Replaced empty (1 line)."),
		gives("read_file", path("read"), "1\ta\n"),
		gives("edit_file", edit("read", "a", "b"), "Edited read at line 1."),
		gives("write_file", write("read", "x\n"), "Replaced read (1 line)."),
		gives("write_file", write("new", "x\n"), "Created new (1 line)."),
		gives("write_file", write("new", "y\n"), "Replaced new (1 line)."),
	})
	blitztest.Equal(t, "the refused files", p.Read("unread")+p.Read("edited"), "a\nc\nb\n")
}

func TestAResumedSessionKnowsWhatItSawAndWhatChangedSince(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("a line\n", 200_000)
	p := blitztest.New(t, files{"same": "a\n", "saved": "a\n", "large": large})
	play(t, p, []step{
		gives("read_file", path("same"), "1\ta\n"),
		gives("read_file", path("saved"), "1\ta\n"),
		gives("read_file", args{"path": "large", "end_line": 1}, "1\ta line\n"),
	})
	p.Write("same", "a\n")
	p.Write("saved", "a\nmine\n")
	p.Write("large", large+"mine\n")
	play(t, p, []step{
		gives("write_file", write("same", "x\n"), "Replaced same (1 line)."),
		fails("write_file", write("large", "x\n"), "has changed since you last read it"),
		fails("delete_file", path("saved"), "has changed since you last read it"),
		gives("edit_file", edit("saved", "a", "b"), "Edited saved at line 1."),
		fails("write_file", write("saved", "x\n"), "has changed since you last read it"),
		gives("read_file", path("saved"), "1\tb\n2\tmine\n"),
		gives("write_file", write("saved", "x\nmine\n"), "Replaced saved (2 lines)."),
	}, "--continue")
}

func TestAPatchCannotReplaceAnUnreadFileByDeletingItFirst(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a": "mine\n", "b": "other\n"})
	serve(t, p, modeltest.Responses, []step{
		fails("apply_patch", patch("*** Delete File: a\n*** Add File: a\n+x\n"), "you have not read it"),
		fails("apply_patch", patch("*** Delete File: a\n*** Update File: b\n*** Move to: a\n"), "you have not read it"),
	})
	blitztest.Equal(t, "the files", p.Read("a")+p.Read("b"), "mine\nother\n")
}

func TestEachAgentMustReadAFileItself(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a": "mine\n"})
	read := blitztest.Call("read_file", path("a"))
	p.Script(read, blitztest.Call("invoke_agent", args{"prompt": "Work."}),
		blitztest.Write("a", "blind\n"), read.After("you have not read it"), blitztest.Write("a", "child\n"), blitztest.Say("Worked."),
		blitztest.Write("a", "parent\n"), blitztest.Say("Done.").After("has changed since"))
	p.Exec("--permission-mode", "accept-edits", "Go.").Want(streamio.Success)
	blitztest.Equal(t, "a", p.Read("a"), "child\n")
}
