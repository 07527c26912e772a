package pdf

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"strings"
	"testing"
)

func deflated(content string) string {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	w.Write([]byte(content))
	w.Close()
	return out.String()
}

func object(dictionary, stream string) string {
	return "1 0 obj\n<<" + dictionary + ">>\nstream\r\n" + stream + "\nendstream\nendobj\n"
}

func TestPagesAndStringsAreFoundHoweverTheyArePacked(t *testing.T) {
	var armoured bytes.Buffer
	w := ascii85.NewEncoder(&armoured)
	w.Write([]byte(deflated(`BT (a \(b\) (c) \101) Tj ET`)))
	w.Close()
	file := "%PDF-1.7\n1 0 obj <</Type /Pages /Title (upstream)>> endobj 2 0 obj <</Type /Page>> endobj\n" +
		object("/Type/ObjStm/Length 140/Filter/FlateDecode", deflated("<</Type/Page>><</Type/Page/V<00680069>>>")) +
		object("/Filter/FlateDecode", deflated("BT [(ker)-20(ned)-333(words)] TJ ET")) +
		object("/Filter [/ASCII85Decode /FlateDecode]", armoured.String()+"~>") +
		object("/Subtype /Image", "BT (pixels) /Type/Page")
	got, err := Read([]byte(file))
	if want := (Outline{Pages: 3, Text: "upstream\nhi\nkerned words\na (b) (c) A\n"}); err != nil || got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestWhatCannotBeSizedIsRefused(t *testing.T) {
	const page = "%PDF-1.4\n<</Type/Page>>\n"
	bomb := object("/Filter/FlateDecode", deflated(strings.Repeat(" ", maxUnpacked/8)))
	for want, file := range map[string]string{
		"no page":   "%PDF-1.4\ncut short",
		"encrypted": page + "trailer <</Encrypt 9 0 R>>",
		"unpacks":   page + strings.Repeat(bomb, 9),
	} {
		if _, err := Read([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzStrings(f *testing.F) {
	f.Add(`[(a\`)
	f.Add("<4 1><(-[-")
	f.Fuzz(func(t *testing.T, source string) {
		var out bytes.Buffer
		writeStrings(&out, []byte(source))
		if out.Len() > len(source) || bytes.IndexByte(out.Bytes(), 0) >= 0 {
			t.Errorf("%q gave %q", source, out.Bytes())
		}
	})
}

// No file makes the reader panic, or gives an outline without pages.
func FuzzRead(f *testing.F) {
	f.Add([]byte("%PDF-1.4\n1 0 obj<</Type/Page>>endobj\n2 0 obj<</Length 9>>stream\nBT(a)TjET\nendstream endobj\n%%EOF"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if outline, err := Read(data); err == nil && outline.Pages < 1 {
			t.Errorf("the outline is %+v", outline)
		}
	})
}
