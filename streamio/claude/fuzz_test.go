package claude

import (
	"strings"
	"testing"
)

func FuzzFlags(f *testing.F) {
	f.Add("-p\n--output-format=stream-json\n--verbose\n--allowedTools\nBash(git:*) Read\n--agents\n{\"a\":{\"prompt\":\"b\"}}\n--\nGo.")
	f.Fuzz(func(t *testing.T, args string) {
		if launch, err := ParseFlags(strings.Split(args, "\n")); launch == nil && err == nil {
			t.Error("there is neither a launch nor an error")
		}
	})
}
