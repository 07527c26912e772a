package file

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"pgregory.net/rapid"
)

func replaceAll(data []byte, old, replacement string) ([]byte, error) {
	t, err := decode(data, nil)
	if err != nil {
		return nil, err
	}
	edits, _, err := findEdits(t.view, old, replacement, true)
	if err != nil {
		return nil, err
	}
	return t.apply(edits)
}

func TestAnEditIsRefusedOrMeansTheSameInTheFilesEncoding(t *testing.T) {
	// Most of these characters have a later byte that is also an ASCII character.
	samples := []struct {
		encoding encoding.Encoding
		runes    string
	}{
		{japanese.ShiftJIS, "能十ポチアｱ本"},
		{japanese.ISO2022JP, "能十ポチア本"},
		{simplifiedchinese.GBK, "乗丂亅中"},
		{simplifiedchinese.GB18030, "乗丂ß😀"},
		{traditionalchinese.Big5, "許功蓋一"},
		{korean.EUCKR, "갂갃한"},
		{charmap.ISO8859_1, "éüß"},
	}
	const ascii = "\\|@A`01 \n"
	rapid.Check(t, func(t *rapid.T) {
		sample := samples[rapid.IntRange(0, len(samples)-1).Draw(t, "sample")]
		content := rapid.StringOfN(rapid.RuneFrom([]rune(sample.runes+ascii)), 1, 12, -1).Draw(t, "content")
		old := string(rapid.RuneFrom([]rune(strings.TrimSpace(ascii))).Draw(t, "old"))
		data, err := sample.encoding.NewEncoder().Bytes([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		if data, err = replaceAll(data, old, "#"); err != nil {
			return
		}
		got, _ := sample.encoding.NewDecoder().Bytes(data)
		if want := strings.ReplaceAll(content, old, "#"); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTheASCIIBesideDoubleByteTextCanBeEdited(t *testing.T) {
	for _, before := range []string{"\x94\x5c = a\\b\n", "caf\xe9 = a\\b\n", "\x94\x5ca\\b\n"} {
		got, err := replaceAll([]byte(before), "a\\b", "a/b")
		if want := strings.Replace(before, "a\\b", "a/b", 1); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
