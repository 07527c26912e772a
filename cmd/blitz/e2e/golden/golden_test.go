//go:build unix

// Package golden_test holds what Blitz shows to people, programs and models to
// the files in testdata. After a change that is meant, write them anew with
//
//	go test ./cmd/blitz/e2e/golden -update
package golden_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

var update = flag.Bool("update", false, "write the golden files anew")

// wantGolden requires text to equal a file in testdata.
func wantGolden(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if string(want) != text {
		t.Errorf("%s\nIf the change is meant, run: go test ./cmd/blitz/e2e/golden -update", diff.Diff(path, want, "now", []byte(text)))
	}
}

func TestTheSchemaOfTheLines(t *testing.T) {
	t.Parallel()
	wantGolden(t, "schema.json", blitztest.New(t, nil).Run("schema").WantCode(0).Stdout)
}
