package secret_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// Whatever stands around its line in an exposed file, a value is masked.
func FuzzExposedFile(f *testing.F) {
	f.Add("A='open\n[section]", "<a b=\"c\">\n-----BEGIN KEY-----")
	f.Add("{\"a\":", "}")
	f.Fuzz(func(t *testing.T, before, after string) {
		const value = "9f3a7c1e5b2d4680ab"
		for _, line := range []string{"DB_PASSWORD=" + value, `export TOKEN="` + value + `" # note`, "  password: " + value} {
			masker := secret.NewMasker(nil, nil)
			masker.Learn([]byte("#" + before + "\n" + line + "\n" + after))
			if got := masker.Mask("It is " + value + "."); strings.Contains(got, value) {
				t.Errorf("%q is not learnt", line)
			}
		}
	})
}

// A key in a file of settings is found, whatever else the file sets.
func FuzzKeyInJSON(f *testing.F) {
	f.Add(`a": "`, "sk-1")
	f.Fuzz(func(t *testing.T, other, key string) {
		text, _ := json.Marshal(map[string]any{"A": other, "env": map[string]string{"A": other, "ANTHROPIC_API_KEY": key}})
		if spelt := key != "" && key[0] != '$'; secret.SetsKeyInJSON(text) != spelt {
			t.Errorf("%s is taken to hold a key: %v", text, !spelt)
		}
	})
}
