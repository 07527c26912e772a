package tomldoc_test

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
)

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	set := func(d *tomldoc.Document) []byte { return d.Set([]string{"t", "k"}, "2") }
	top := func(d *tomldoc.Document) []byte { return d.Set([]string{"k"}, "2") }
	add := func(d *tomldoc.Document) []byte { return d.AddItem([]string{"l"}, "c") }
	drop := func(d *tomldoc.Document) []byte { return d.ReplaceItem([]string{"l"}, 1, "") }
	for _, c := range []struct {
		edit          func(*tomldoc.Document) []byte
		before, after string
	}{
		{set, "", "[t]\nk = 2\n"},
		{set, "[t] # why\nk  =  1 # note\n", "[t] # why\nk  =  2 # note\n"},
		{set, "[t]\r\na = 1\r\n\r\n# u\r\n[u]\r\n", "[t]\r\na = 1\r\nk = 2\r\n\r\n# u\r\n[u]\r\n"},
		{set, "t.a = 1", "t.a = 1\nt.k = 2\n"},
		{set, "t = { a = 1 }\n", "t = { k = 2, a = 1 }\n"},
		{top, "\uFEFF# mine\n\n# t\n[t]\n", "\uFEFF# mine\n\nk = 2\n\n# t\n[t]\n"},
		{add, "l = [\n  # why\n  'a', # a\n]\n", "l = [\n  'c',\n  # why\n  'a', # a\n]\n"},
		{add, "l = ['a']", "l = ['a', 'c']"},
		{add, "l = 'a'", "l = ['a', 'c']"},
		{drop, "l = ['a', 'b']", "l = ['a']"},
		{drop, "l = [\n  'a', # a\n  'b',\n]\n", "l = [\n  'a', # a\n]\n"},
	} {
		d, err := tomldoc.Parse([]byte(c.before))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(c.edit(d)); got != c.after {
			t.Errorf("%q became %q, want %q", c.before, got, c.after)
		}
	}
}

func TestSetChangesOneValueInAnyLayout(t *testing.T) {
	lines := rapid.SampledFrom([]string{
		"# note", "", "x = 1 # note", "y = [\n1, # note\n]", "a.x = 1", "a.b.x = 1", "b = { x = 1 }", "a = {}", "a = { b = { y = 1 } }",
		"a = { b.y = 1 }", "[a]", "[a.b] # note", "[b]", "[ 'a' . c ]",
	})
	rapid.Check(t, func(t *rapid.T) {
		before := strings.Join(rapid.SliceOfN(lines, 0, 5).Draw(t, "lines"), "\n")
		d, err := tomldoc.Parse([]byte(before))
		if err != nil {
			t.Skip()
		}
		key := append(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 2).Draw(t, "table"), "x")
		value := rapid.String().Draw(t, "value")
		after := d.Set(key, tomldoc.Format(value))
		want := d.Tree
		for _, name := range slices.Clip(key[:len(key)-1]) {
			if want[name] == nil {
				want[name] = map[string]any{}
			}
			want, _ = want[name].(map[string]any)
		}
		want["x"] = value
		got, err := tomldoc.Parse(after)
		if err != nil || !reflect.DeepEqual(got.Tree, d.Tree) || strings.Count(string(after), "# note") != strings.Count(before, "# note") {
			t.Fatalf("%q became %q (%v)", before, after, err)
		}
	})
}

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}
