package file

import (
	"strings"
	"testing"
)

func TestAFailedEditFindsItsPlaceAmongLinesThatAreAlike(t *testing.T) {
	args := `{"path":"f","old_string":"line 2111 of the file\nline 2112 of the fiel","new_string":"x"}`
	_, err := toolsOn(t, numbered(3000))("edit_file", args).Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "the nearest text is:\n2110\t") {
		t.Errorf("got %v", err)
	}
}
