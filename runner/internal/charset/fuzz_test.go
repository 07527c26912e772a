package charset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A file has no encoding but one that a declaration names.
func FuzzDeclarations(f *testing.F) {
	f.Add("*.txt working-tree-encoding=UTF-16LE-BOM\n\"a b\" -encoding", "root = true\n[src/**.{c,txt}]\ncharset = latin1", "src/a.txt")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, attributes, editorConfig, name string) {
		for file, text := range map[string]string{".gitattributes": attributes, ".editorconfig": editorConfig} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		found := Rules{}.Enter(dir, mayHave).Of(dir + "/" + name)
		if found != nil && (found.Encoding == nil || !strings.Contains(attributes+editorConfig, found.Name)) {
			t.Errorf("%q has the encoding %+v", name, found)
		}
	})
}
