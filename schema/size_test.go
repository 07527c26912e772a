package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/schema"
)

// numbered joins count copies of a pattern, each with its number for the %d.
func numbered(count int, pattern string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(pattern, i)
	}
	return strings.Join(items, ",")
}

func TestALongListMayUseEachOfManyAlternatives(t *testing.T) {
	s := compile(t, `{"items":{"oneOf":[`+numbered(150, `{"required":["k"],"properties":{"k":{"const":%d}}}`)+`]}}`)
	items := numbered(150, `{"k":%d}`)
	if _, err := s.Find("[" + strings.Repeat(items+",", 3) + items + "]"); err != nil {
		t.Error(err)
	}
}

func TestALongEnumKeepsItsMeaning(t *testing.T) {
	enum := `"enum":[` + numbered(100, `"v%d"`)
	for text, valid := range map[string]map[string]bool{
		`{` + enum + `]}`:                   {`"v99"`: true, `"v100"`: false, `1`: false, `["v1"]`: false},
		`{` + enum + `,1]}`:                 {`"v0"`: true, `1.0`: true, `2`: false},
		`{"not":{` + enum + `]}}`:           {`"v1"`: false, `"w"`: true},
		`{"propertyNames":{` + enum + `]}}`: {`{"v1":0}`: true, `{"w":0}`: false},
	} {
		for value, want := range valid {
			if err := compile(t, text).Validate([]byte(value)); (err == nil) != want {
				t.Errorf("%.20s, %s: %v", text, value, err)
			}
		}
	}
	wantError(t, compile(t, `{`+enum+`]}`).Validate([]byte(`"w"`)), "value must be one of 'v0', 'v1'")
}

func TestASchemaOfTooManyPartsIsRefused(t *testing.T) {
	_, err := schema.Compile([]byte(`{"allOf":[` + strings.Repeat("{},true,", 20_000) + `{}]}`))
	wantError(t, err, "at most 40000 objects and booleans")
}
