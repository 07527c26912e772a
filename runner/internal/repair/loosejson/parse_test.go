package loosejson_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
)

func TestArgumentsThatWereCutShortAreNeverCompleted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.StringMatching(`[a-c"'\\\n{}\]]*`))).Draw(t, "args")
		whole, _ := json.Marshal(args)
		cut := whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "length")]
		if value, err := loosejson.Arguments(string(cut)); err == nil {
			t.Fatalf("%s was read as %s", cut, value.JSON())
		}
	})
}

func FuzzValidJSONKeepsItsMeaning(f *testing.F) {
	f.Add(`{"a":[1.50,-2e9,true,null,"\ud83d\ude00 <\\n> \"'\/"], "":{}}`)
	f.Add(`{a: 'it\'s "so"', 'b': [True,],}`)
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		decoder.Decode(&value)
		return value
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := loosejson.Parse(text)
		if err == nil && !json.Valid(value.JSON()) {
			t.Fatalf("wrote %s", value.JSON())
		}
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) || strings.Count(text, "[")+strings.Count(text, "{") > 100 {
			return
		}
		if err != nil || !reflect.DeepEqual(decode(string(value.JSON())), decode(text)) {
			t.Fatalf("got %+v, %v", value, err)
		}
	})
}
