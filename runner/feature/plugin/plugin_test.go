package plugin

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAVariableStaysOneWordHoweverItIsQuoted(t *testing.T) {
	const value = `a b'c"$(d) *`
	for _, word := range []string{`${R}/x`, `$R/x`, `"${R}/x"`, `"${R}"/x`, `'${R}/x'`, `"$(printf %s ${R})/x"`, `"$(printf %s "${R}")"/x`} {
		cmd := exec.Command("sh", "-c", keepWhole(`printf '[%s]' é `+word+` '${OTHER}'`, []string{"R"}))
		cmd.Env = []string{"R=" + value}
		if got, err := cmd.Output(); string(got) != "[é]["+value+"/x][${OTHER}]" {
			t.Errorf("%s gave %s, %v", word, got, err)
		}
	}
}

func TestAddressesThatAreRefused(t *testing.T) {
	for text, reason := range map[string]string{
		"http://example.com/kit.zip":           "not an https URL",
		"http://localhost.example.com/kit.zip": "not an https URL",
		"git+ext://sh":                         "not an https URL",
		"git@example.com:kit.git":              "does not use SSH",
		"https://example.com/kit#--depth=9":    "not the name of a branch",
		"https://example.com/kit#main:/etc":    "outside the repository",
		"https://me:pass word@example.com":     "the URL is not valid",
	} {
		if _, err := parseAddress(text, "/"); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnArchiveIsRefusedOrUnpacksInsideItsFolder(t *testing.T) {
	parent := t.TempDir()
	part := rapid.SampledFrom([]string{"a", "b", ".", "..", "", "/", `\`, "/", ".git"})
	rapid.Check(t, func(r *rapid.T) {
		var buffer bytes.Buffer
		writer := zip.NewWriter(&buffer)
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(part, 1, 5), 1, 2).Draw(r, "names") {
			writer.Create(strings.Join(parts, ""))
		}
		writer.Close()
		archive, _ := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
		dir := filepath.Join(parent, "files")
		if files, err := listArchive(archive); err == nil {
			files.copyTo(t.Context(), dir)
		}
		os.RemoveAll(dir)
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			r.Fatalf("%s was written outside", left[0].Name())
		}
	})
}
