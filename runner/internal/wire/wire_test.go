package wire

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestASchemaChangesOnlyAsFarAsItMust(t *testing.T) {
	const fine = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"required":{"type":"array","items":{}},"$schema":{}}}`
	for written, want := range map[string]string{
		fine: fine,
		`{"properties":{"n":{"minimum":9007199254740993,"exclusiveMinimum":true}}}`: `{"properties":{"n":{"exclusiveMinimum":9007199254740993}},"type":"object"}`,
		`{"allOf":[{"properties":{"a":{}},"required":["a"]}],"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}]}`: `{"properties":` +
			`{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}},"required":["a"],"type":"object"}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"x":{}},"required":["x"]}}}`: `{"$defs":{"a":{"properties":{"x":{}},"required":["x"]}},"properties":{"x":{}},"required":["x"],"type":"object"}`,
	} {
		if got, err := portable([]byte(written)); err != nil || string(got.JSON) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", written, got.JSON, err, want)
		}
	}
}

func TestASchemaThatRefersToItselfManyTimesIsRefusedQuickly(t *testing.T) {
	branches := strings.Repeat(`{"$ref":"#/$defs/a"},`, 30)
	if _, err := portable([]byte(`{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[` + branches + `{}]}}}`)); err == nil {
		t.Error("it was accepted")
	}
}

func FuzzPortable(f *testing.F) {
	f.Add([]byte(`{"$ref":"#/$defs/a","$defs":{"a":{"oneOf":[{"properties":{"x":{"items":[{}]}},"required":["x"]}]}},"type":["object"]}`))
	f.Fuzz(func(t *testing.T, written []byte) {
		schema, err := portable(written)
		if err != nil {
			return
		}
		if again, err := portable(schema.JSON); err != nil || string(again.JSON) != string(schema.JSON) || !json.Valid(JSON(schema.JSON)) {
			t.Errorf("%s became %s, %v", schema.JSON, again.JSON, err)
		}
	})
}
