package schema_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/schema"
)

const verdict = `{"type":"object","properties":{"ok":{"type":"boolean"},"n":{"type":"integer"}},"required":["ok"]}`

func compile(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func folder(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "a #1 50%")
	for name, content := range files {
		os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)
	}
	return dir
}

func TestTheValueIsFoundHoweverItIsWrapped(t *testing.T) {
	for _, c := range [][3]string{
		{verdict, "\ufeff {\n \"ok\": true }\n", `{"ok":true}`},
		{verdict, "Here:\r\n```JSON\r\n{\"ok\": true}\r\n```\r\nNot {\"ok\":false}.", `{"ok":true}`},
		{verdict, "```json\n{\"ok\": true}```", `{"ok":true}`},
		{verdict, "```json{\"ok\": true}```", `{"ok":true}`},
		{verdict, `First {"ok":false}, but in the end {"ok":true}. See [1] and {braces}.`, `{"ok":true}`},
		{verdict, `A 5" nail :-[ and a { stray. <answer>{"ok":true,"s":"} ] \" ` + "```" + `"}</answer>`, `{"ok":true,"s":"} ] \" ` + "```" + `"}`},
		{verdict, "```go\nfunc f() { s := \"{\n```\n{\"ok\":true}", `{"ok":true}`},
		{verdict, `{"ok":true,"n":123456789012345678901234567890}`, `{"ok":true,"n":123456789012345678901234567890}`},
		{`{"type":"array"}`, "Found [\"a\"] in items[0], a []string.\n- [ ] check", `["a"]`},
		{`{"type":"array"}`, "Nothing was found: []", `[]`},
		{`{"type":"number"}`, "The answer is:\n\n**1.50**", `1.50`},
		{`{"type":"number"}`, "As [1] and {\"a\":2} show:\n3", `3`},
		{`{"type":"string"}`, "So:\n```\n\"yes\"\n```", `"yes"`},
	} {
		if got, err := compile(t, c[0]).Find(c[1]); err != nil || string(got) != c[2] {
			t.Errorf("in %q: got %s, %v", c[1], got, err)
		}
	}
}

func TestAPartOfAWrongValueIsNeverTheAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		"I could not do it.":                                "no JSON value",
		`{"ok":"yes"}`:                                      "at '/ok': got string, want boolean",
		`Result: {"inner":{"ok":true}}`:                     "at the top level: missing property 'ok'",
		`{"all":[{"ok":true},{"ok":fal`:                     "not valid JSON",
		"{\"a\":1, // why\n\"inner\":{\"ok\":true}}":        "line 1: invalid character '/'",
		`{inner: {"ok":true}}`:                              "no JSON value",
		`{"ok":true,"n":1e999999999}`:                       "exponent",
		`{"ok":"no","ok":true}`:                             `"ok" twice`,
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested",
		strings.Repeat(" ", 9<<20):                          "longer than 8 MiB",
	} {
		_, err := compile(t, verdict).Find(answer)
		wantError(t, err, want)
	}
	_, err := compile(t, `{"items":{"type":"string"}}`).Find("- [ ] done\nThey are [1, 2].")
	wantError(t, err, "want string")
}

func TestAnyValueIsFoundInProse(t *testing.T) {
	anything := compile(t, `{"type":"object"}`)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.MapOfN(rapid.String(), rapid.SliceOf(rapid.String()), 1, 4).Draw(t, "value")
		pretty, _ := json.MarshalIndent(value, "", "  ")
		want, _ := json.Marshal(value)
		prose := rapid.StringMatching(`[a-z "'.\n]{0,30}`)
		wrap := rapid.SampledFrom([]string{"%s: %s %s", "%s\n```json\n%s\n```\n%s", "%s\n~~~\n%s\n~~~\n%s"}).Draw(t, "wrap")
		if got, err := anything.Find(fmt.Sprintf(wrap, prose.Draw(t, "before"), pretty, prose.Draw(t, "after"))); err != nil || string(got) != string(want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func TestEachDraftKeepsItsOwnMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, "2", "1"},
		{`{"$schema":"http://json-schema.org/draft-06/schema#","const":1}`, "1", "2"},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"null"}]}`, "[null,1]", "[1]"},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","unevaluatedProperties":false}`, "{}", `{"a":1}`},
		{`{"prefixItems":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"type":"null"}}}`, "[null,1]", "[1]"},
		{`{"maximum":9007199254740992}`, "9007199254740992", "9007199254740993"},
		{`{"pattern":"^[\\u0041-\\u{5A}]\\\\u$"}`, `"B\\u"`, `"b\\u"`},
	} {
		if s := compile(t, c[0]); s.Validate([]byte(c[1])) != nil || s.Validate([]byte(c[2])) == nil {
			t.Errorf("%s must accept %s and refuse %s", c[0], c[1], c[2])
		}
	}
}

func TestAnErrorStaysShort(t *testing.T) {
	err := compile(t, `{"items":{"pattern":"^a$"}}`).Validate([]byte("[" + strings.Repeat(`"`+strings.Repeat("b", 1000)+`",`, 500) + `"a"]`))
	wantError(t, err, "and at least 488 more")
	if len(err.Error()) > 4000 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}

func TestReferencesReachNeighboursAndTheModelSeesThem(t *testing.T) {
	dir := folder(t, map[string]string{
		"s/main.json":    "\ufeff{\r\n\"items\": {\"$ref\": \"../common/id.json\"}}\r\n",
		"s/with-id.json": `{"$id":"https://schemas.test/v1/main.json","items":{"$ref":"id.json"}}`,
		"s/id.json":      `{"type": "integer"}`, "common/id.json": "\xff\xfe{\x00\"\x00t\x00y\x00p\x00e\x00\"\x00:\x00\"\x00i\x00n\x00t\x00e\x00g\x00e\x00r\x00\"\x00}\x00",
	})
	for source, name := range map[string]string{"s/main.json": "../common/id.json", "s/with-id.json": "id.json", `{"items":{"$ref":"s/id.json"}}`: "s/id.json"} {
		s, err := schema.Load(source, dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		if s.Validate([]byte("[1]")) != nil || s.Validate([]byte(`["a"]`)) == nil || !strings.HasSuffix(s.Text(), "\n"+name+":\n"+`{"type":"integer"}`) {
			t.Errorf("%s: %s", source, s.Text())
		}
	}
}

func TestABadSchemaSaysWhatIsWrong(t *testing.T) {
	dir := folder(t, map[string]string{"comma.json": "{\n\"type\": \"object\",\n}", "bad.json": `{"type":5}`, "keys.json": "{}", "../outside.json": "{}", "empty.json": "", "big.json": strings.Repeat(" ", 2<<20)})
	os.Symlink("../outside.json", filepath.Join(dir, "link.json"))
	for source, want := range map[string]string{
		"missing.json": "neither a JSON object nor a file", "comma.json": "line 3", "empty.json": "empty", "big.json": "at most 1 MiB",
		`{"type":"objet"}`: "at '/type'", `{"type":`: "unexpected end", `{"pattern":"(?=a"}`: "not valid regex", `{"$ref":"#/$defs/a"}`: "#/$defs/a",
		`{"$ref":"bad.json"}`: "bad.json is not a valid", `{"$ref":"https://schemas.test/a.json"}`: "network", `{"$ref":"gone.json"}`: "gone.json",
		`{"$ref":"keys.json"}`: "blocked", `{"$ref":"../outside.json"}`: "outside both", `{"$ref":"link.json"}`: "outside both",
	} {
		_, err := schema.Load(source, dir, func(abs string) bool { return filepath.Base(abs) == "keys.json" })
		wantError(t, err, want)
	}
}

func TestASchemaFromAStrangerReadsNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	os.WriteFile(path, []byte("{}"), 0o644)
	for _, form := range []string{`{"$ref":"file://%s"}`, `{"$ref":"%s"}`, `{"$schema":"file://%s"}`, `{"$id":"file://%s.x","$ref":"a.json"}`} {
		_, err := schema.Compile(fmt.Appendf(nil, form, filepath.ToSlash(path)))
		wantError(t, err, "only to its own parts")
	}
}

func FuzzFind(f *testing.F) {
	f.Add(verdict, "So:\n```json\n{\"ok\":true}\n``` [1]")
	f.Add(`{"items":{"multipleOf":0.1},"uniqueItems":true}`, `x [1e400,2] {"`)
	f.Fuzz(func(t *testing.T, text, answer string) {
		s, err := schema.Compile([]byte(text))
		if err != nil {
			return
		}
		if value, err := s.Find(answer); err == nil && s.Validate(value) != nil {
			t.Errorf("found %s, which is not valid", value)
		}
	})
}

func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		compile(b, verdict).Validate([]byte(`{"ok":true}`))
	}
}

func BenchmarkValidate(b *testing.B) {
	s := compile(b, verdict)
	for b.Loop() {
		s.Validate([]byte(`{"ok":true}`))
	}
}

func BenchmarkFindInAMegabyte(b *testing.B) {
	s := compile(b, verdict)
	for _, unit := range []string{"{ ", "[1] ", "```\n", `{"a":`} {
		answer := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				s.Find(answer)
			}
		})
	}
}
