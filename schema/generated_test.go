package schema_test

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPatternsMeanWhatTheyDoInECMAScriptAndPython(t *testing.T) {
	for _, c := range [][3]string{
		{`^(?!-)(?=.*\d)[a-z\d-]+$`, "a-1", "-a1"},
		{`(?<!\$)\b\d+$`, "x 12", "$12"},
		{`^(?<q>['"]).*\k<q>$`, `"a"`, `"a'`},
		{`^\p{Extended_Pictographic}\p{Script=Greek}$`, "😀λ", "😀l"},
		{`^\uD83D\uDE00$`, "😀", "x"},
		{`^[^]+$`, "a\nb", ""},
		{`^[\w-.]+\s$`, "a-.\u00a0", "a"},
		{`^(?=a)a$`, "a", "a\n"},
		{`\A(?P<c>\w)(?P=c)\Z`, "aa", "ab"},
		{`^[[:alpha:]]\s\pL$`, "a é", "1 é"},
		{`(?i)^a\s\z`, "A ", "a z"},
		{`^(?=\w)(?:\w{4})*$`, strings.Repeat("abcd", 100_000), "abc"},
	} {
		text, _ := json.Marshal(map[string]string{"pattern": c[0]})
		good, _ := json.Marshal(c[1])
		bad, _ := json.Marshal(c[2])
		s := compile(t, string(text))
		if err := s.Validate(good); err != nil {
			t.Errorf("%s: %v", c[0], err)
		}
		if s.Validate(bad) == nil {
			t.Errorf("%s accepts %s", c[0], bad)
		}
	}
}

func TestAPatternThatRunsAwayFailsTheValueEvenUnderNot(t *testing.T) {
	s := compile(t, `{"not":{"pattern":"^(?=a)(a|aa|\\w)+\\1$"}}`)
	slow := `"` + strings.Repeat("a", 90) + `!"`
	_, err := s.Find(strings.Repeat("```\n"+slow+"\n```\n", 200))
	wantError(t, err, "takes too long")
	if err := s.Validate([]byte(`"b"`)); err != nil {
		t.Errorf("the next value: %v", err)
	}
}

func TestWhatGeneratorsMixInKeepsItsMeaning(t *testing.T) {
	const node = `{"$id":"Node","properties":{"next":{"$ref":"Node"},"n":{"type":"integer","nullable":true}}}`
	for _, c := range [][3]string{
		{`{"properties":{"p":{"items":[{"type":"null"}],"additionalItems":false}},"unevaluatedProperties":false}`, `{"p":[null]}`, `{"p":[null,1]}`},
		{`{"items":[],"additionalItems":false}`, `[]`, `[1]`},
		{`{"minimum":0,"exclusiveMinimum":true}`, `1`, `0`},
		{`{"type":"string","nullable":true}`, `null`, `1`},
		{`{"type":"RegExp","source":"^a+$","flags":"gi"}`, `"aA"`, `"b"`},
		{`{"properties":{"a":` + node + `,"b":` + node + `}}`, `{"b":{"next":{"n":null}}}`, `{"b":{"next":{"n":"x"}}}`},
		{`{"const":{"type":"string","nullable":true}}`, `{"type":"string","nullable":true}`, `{"type":["string","null"],"nullable":true}`},
	} {
		if s := compile(t, c[0]); s.Validate([]byte(c[1])) != nil || s.Validate([]byte(c[2])) == nil {
			t.Errorf("%s must accept %s and refuse %s", c[0], c[1], c[2])
		}
	}
}
