package docs_test

import (
	"io/fs"
	"strings"
	"testing"
)

func TestTheManualStaysShort(t *testing.T) {
	const most = 30_000
	root, pages := manual(t)
	words := 0
	for _, name := range pages {
		if !strings.HasPrefix(name, "docs/") {
			continue
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		words += len(strings.Fields(string(text)))
	}
	if words > most {
		t.Errorf("docs/ has %d words, and may have %d; cut what a user does not need, and keep its reasons in the code", words, most)
	}
}
