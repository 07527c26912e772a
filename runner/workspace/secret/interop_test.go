//go:build interop

package secret

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestInteropOrdinaryCodeIsNotMasked runs Find over other people's source. Test
// files are counted apart, since many hold keys and tokens on purpose. With -v
// it lists each mask outside them, to be judged.
func TestInteropOrdinaryCodeIsNotMasked(t *testing.T) {
	for name, locate := range map[string][]string{
		"Go":         {"go", "env", "GOROOT"},
		"Go modules": {"go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}", "../../../cmd/blitz"},
		"Python":     {"python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"},
		"npm":        {"sh", "-c", `echo "$(npm root -g)/npm"`},
	} {
		t.Run(name, func(t *testing.T) {
			listed, err := exec.Command(locate[0], locate[1:]...).Output()
			if err != nil {
				t.Fatalf("%s is missing; install it: %v", name, err)
			}
			var code, tests tally
			for _, root := range slices.Compact(slices.Sorted(strings.SplitSeq(strings.TrimSpace(string(listed)), "\n"))) {
				if root != "" {
					count(t, root, &code, &tests)
				}
			}
			t.Logf("code: %+v; tests: %+v", code, tests)
			if code.lines < 50_000 {
				t.Fatalf("%d lines are too few to judge by", code.lines)
			}
			if perMillion := code.masks * 1_000_000 / code.lines; perMillion > 20 {
				t.Errorf("%d masks in a million lines of ordinary code", perMillion)
			}
		})
	}
}

type tally struct{ files, lines, masks, maskedFiles int }

func count(t *testing.T, root string, code, tests *tally) {
	err := filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "site-packages" {
			return fs.SkipDir // It differs from machine to machine.
		}
		if err != nil || !entry.Type().IsRegular() || !isSource(path) {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		text := string(content)
		sum := code
		if name := strings.TrimPrefix(path, root); strings.Contains(name, "test") || strings.Contains(name, "fixture") {
			sum = tests
		}
		found := Find(text)
		sum.files++
		sum.lines += strings.Count(text, "\n")
		sum.masks += len(found)
		sum.maskedFiles += min(len(found), 1)
		for _, f := range found {
			if sum == code {
				t.Logf("%s: %q, then the %s %.60q", path, text[max(f.Start-40, 0):f.Start], f.Kind, text[f.Start:f.End])
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func isSource(path string) bool {
	return slices.Contains(strings.Fields(".go .s .c .h .py .js .mjs .cjs .ts .json .yaml .yml .toml .xml .html .md .sh .sum .mod .proto"), filepath.Ext(path))
}
