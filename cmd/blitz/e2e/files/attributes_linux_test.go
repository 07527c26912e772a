package files_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnEditKeepsTheAccessListAndTheUsersAttributes(t *testing.T) {
	t.Parallel()
	// The owner and user 1234 may read and write, and the group nothing.
	const list = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	attributes := map[string]string{"user.origin": "mine", "system.posix_acl_access": list}
	p := blitztest.New(t, blitztest.Files{"a.txt": "old\n"})
	for name, value := range attributes {
		if err := unix.Setxattr(p.Path("a.txt"), name, []byte(value), 0); err != nil {
			t.Skipf("the file system does not take %s: %v", name, err)
		}
	}
	p.Script(blitztest.Call("edit_file", blitztest.Args{"path": "a.txt", "old_string": "old", "new_string": "new"}), blitztest.Say("Done."))
	p.Exec("--permission-mode", "accept-edits", "Edit.").Want(streamio.Success)
	blitztest.Equal(t, "the file", p.Read("a.txt"), "new\n")
	for name, want := range attributes {
		value := make([]byte, 100)
		size, _ := unix.Getxattr(p.Path("a.txt"), name, value)
		blitztest.Equal(t, name, string(value[:max(size, 0)]), want)
	}
}
