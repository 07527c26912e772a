package ipynb

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The odd number and escape would not survive being decoded and encoded.
const sample = `{"cells":[{"cell_type":"markdown","id":"a","metadata":{"n":1.50},"source":"caf\u00e9"},` +
	`{"cell_type":"code","execution_count":3,"id":"b","metadata":{"tags":["x"]},"outputs":[{"name":"stdout","output_type":"stream","text":["1\n"]}],"source":["print(1)"]}],` +
	`"metadata":{"big":12345678901234567890},"nbformat":4,"nbformat_minor":5}`

func laidOut(compact []byte, unit, newline string) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, compact, "", unit)
	return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte(newline))
}

func TestEditsKeepTheLayoutAndEveryOtherCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]string{" ", "  ", "\t"}).Draw(t, "unit")
		newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
		mark := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")
		oneLine := rapid.Bool().Draw(t, "one line")
		data := []byte(mark + sample)
		if !oneLine {
			data = append([]byte(mark), laidOut([]byte(sample), unit, newline)...)
		}
		for range rapid.IntRange(1, 8).Draw(t, "edits") {
			was, err := Parse(data)
			if err != nil {
				t.Fatal(err)
			}
			at := rapid.IntRange(0, was.Len()).Draw(t, "cell")
			kind := rapid.SampledFrom([]string{"", "code", "markdown"}).Draw(t, "kind")
			source := rapid.String().Draw(t, "source") + rand.Text()
			removed := 1
			made := 1
			switch action := rapid.IntRange(0, 2).Draw(t, "action"); {
			case action == 0 || at == was.Len():
				data, err = was.Insert(at+1, kind, source)
				removed = 0
			case action == 1:
				data, err = was.Delete(at + 1)
				made = 0
			default:
				data, err = was.Replace(at+1, kind, source)
			}
			now, unsound := Parse(data)
			if err != nil || unsound != nil {
				t.Fatalf("%v, %v in %s", err, unsound, data)
			}
			if got := (cell{}); made == 1 && (json.Unmarshal(now.cells[at].raw, &got) != nil || string(got.Source) != source || len(got.Outputs) > 0) {
				t.Fatalf("the cell is %s", now.cells[at].raw)
			}
			same := slices.EqualFunc(slices.Delete(was.cells, at, at+removed), slices.Delete(now.cells, at, at+made), func(a, b value) bool { return bytes.Equal(a.raw, b.raw) })
			if !same || !bytes.HasPrefix(data, was.data[:was.list.start]) || !bytes.HasSuffix(data, was.data[was.list.end():]) {
				t.Fatalf("more than the cell has changed:\n%s\n%s", was.data, data)
			}
			if body := data[len(mark):]; oneLine && bytes.ContainsRune(body, '\n') || !oneLine && !bytes.Equal(body, laidOut(body, unit, newline)) {
				t.Fatalf("the layout has changed:\n%s", data)
			}
		}
	})
}

func TestWhatIsNoNotebookIsRefused(t *testing.T) {
	for _, text := range []string{"", "3", `"cells"`, "[]", "{}", `{"cells":{},"nbformat":4}`, `{"cells":[1],"nbformat":4}`, `{"worksheets":[],"nbformat":3}`, sample[:len(sample)-1], "<<<<<<< HEAD\n" + sample} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func BenchmarkReplace(b *testing.B) {
	big := `{"cell_type":"code","metadata":{},"outputs":[{"data":{"image/png":"` + strings.Repeat("A", 50_000) + `"}}],"source":["x"]},`
	data := []byte(strings.Replace(sample, "[", "["+strings.Repeat(big, 200), 1))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		n, _ := Parse(data)
		if _, err := n.Replace(100, "", "y"); err != nil {
			b.Fatal(err)
		}
	}
}
