// Package pdf looks into a PDF just far enough to say what sending it to a model
// involves: how many pages it has, and what strings it holds.
//
// It follows no reference and reads no font, so text that a font numbers in its
// own way comes out as noise of about the right length. Its time and memory are
// bounded, whatever the file holds.
package pdf

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"io"
	"regexp"
)

// maxUnpacked bounds all of a file's streams together, apart from its pictures.
const maxUnpacked = 64 << 20

// An Outline is what was found in a PDF.
type Outline struct {
	// Pages also counts those that a later revision in the file has replaced.
	Pages int
	// Text has the strings of the pages, the forms and the metadata.
	Text string
}

// Is reports whether a file starts as a PDF.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte("%PDF-")) }

// Read outlines a PDF. Its errors are worded to follow the file's name.
func Read(data []byte) (Outline, error) {
	pageObject := regexp.MustCompile(`/Type\s*/Page\b`)
	encryption := regexp.MustCompile(`/Encrypt\s*(<<|\d+\s+\d+\s+R)`)
	var outline Outline
	var text bytes.Buffer
	room := maxUnpacked
	for len(data) > 0 {
		var objects, stream []byte
		objects, stream, data = cutStream(data)
		if encryption.Match(objects) {
			return Outline{}, errors.New("the PDF is encrypted")
		}
		outline.Pages += len(pageObject.FindAllIndex(objects, -1))
		writeStrings(&text, objects)

		dictionary := objects[max(bytes.LastIndex(objects, []byte("obj")), 0):]
		if isPictureOrFont(dictionary) {
			continue
		}
		content := unpack(dictionary, stream, room+1)
		room -= len(content)
		if room < 0 {
			return Outline{}, errors.New("the PDF unpacks to more than 64 MiB")
		}
		holdsObjects := bytes.Contains(dictionary, []byte("/ObjStm"))
		if holdsObjects {
			outline.Pages += len(pageObject.FindAllIndex(content, -1))
		}
		if holdsObjects || bytes.Contains(content, []byte("BT")) {
			writeStrings(&text, content)
		}
	}
	if outline.Pages == 0 {
		return Outline{}, errors.New("no page was found in the PDF, which may be damaged")
	}
	outline.Text = text.String()
	return outline, nil
}

// cutStream splits data round its first stream, if it has one.
func cutStream(data []byte) (before, stream, after []byte) {
	for from := 0; ; {
		i := bytes.Index(data[from:], []byte("stream"))
		if i < 0 {
			return data, nil, nil
		}
		before = data[:from+i]
		from += i + len("stream")
		// The keyword follows a dictionary. Elsewhere it is only a word.
		if bytes.HasSuffix(bytes.TrimRight(before, " \t\r\n"), []byte(">>")) {
			stream, after, _ = bytes.Cut(data[from:], []byte("endstream"))
			return before, bytes.TrimLeft(stream, " \r\n"), after
		}
	}
}

func isPictureOrFont(dictionary []byte) bool {
	// Only a font's stream has a Length1.
	for _, mark := range []string{"/Subtype/Image", "/Subtype /Image", "/Length1 ", "/Type1C", "/CIDFontType0C", "/OpenType"} {
		if bytes.Contains(dictionary, []byte(mark)) {
			return true
		}
	}
	return false
}

// unpack undoes the usual filters. Of a damaged stream it returns what it can.
func unpack(dictionary, stream []byte, limit int) []byte {
	var r io.Reader = bytes.NewReader(stream)
	if bytes.Contains(dictionary, []byte("/ASCII85Decode")) {
		encoded, _, _ := bytes.Cut(stream, []byte("~>"))
		r = ascii85.NewDecoder(bytes.NewReader(encoded))
	}
	if bytes.Contains(dictionary, []byte("/FlateDecode")) {
		var err error
		if r, err = zlib.NewReader(r); err != nil {
			return nil
		}
	}
	content, _ := io.ReadAll(io.LimitReader(r, int64(limit)))
	return content
}
