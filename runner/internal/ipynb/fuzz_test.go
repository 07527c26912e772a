package ipynb

import (
	"testing"
)

func FuzzNotebook(f *testing.F) {
	f.Add(Empty)
	f.Add(`{"cells":[{"cell_type":"code","id":"a","source":["x\n"],"outputs":[{"output_type":"stream","text":"1"}]},{"cell_type":"markdown","source":"y"}],"nbformat":4}`)
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse([]byte(text))
		if err != nil {
			return
		}
		_, _, _ = n.View(func(output string) string { return output })
		leaves := func(cells int) func([]byte, error) {
			return func(edited []byte, err error) {
				if err != nil {
					return
				}
				if after, err := Parse(edited); err != nil || after.Len() != cells {
					t.Errorf("want %d cells in %q: %v", cells, edited, err)
				}
			}
		}
		leaves(n.Len() + 1)(n.Insert(1, "code", "z"))
		leaves(n.Len())(n.Replace(1, "", "z"))
		leaves(n.Len() - 1)(n.Delete(1))
	})
}
