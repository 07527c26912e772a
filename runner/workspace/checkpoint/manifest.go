package checkpoint

import (
	"encoding/binary"
	"io/fs"
	"strings"
)

// A manifest ends a checkpoint's file, and its hash is the checkpoint's id:
//
//	content of files | manifest | length of the manifest, 8 bytes
type manifest struct {
	base             ID
	roots            []string
	entries, rescued []entry
}

const manifestHeader = "blitz checkpoint 1\n"

func (m *manifest) encode() []byte {
	data := append(make([]byte, 0, 256+96*len(m.entries)), manifestHeader...)
	number := func(n uint64) { data = binary.AppendUvarint(data, n) }
	text := func(s string) { number(uint64(len(s))); data = append(data, s...) }
	text(string(m.base))
	text(strings.Join(m.roots, "\x00"))
	for _, list := range [][]entry{m.entries, m.rescued} {
		number(uint64(len(list)))
		for i := range list {
			e := &list[i]
			text(e.name)
			text(e.object)
			text(string(e.pack))
			number(uint64(e.offset))
			number(uint64(e.size))
			number(e.stamp)
			number(uint64(e.mode))
			number(uint64(e.flags))
		}
	}
	return data
}

// decodeManifest trusts its input, which has matched the id.
func decodeManifest(data []byte, id ID) *manifest {
	whole := string(data)
	at := len(manifestHeader)
	number := func() uint64 {
		n, size := binary.Uvarint(data[at:])
		at += size
		return n
	}
	text := func() string {
		size := int(number())
		at += size
		return whole[at-size : at]
	}
	list := func() []entry {
		entries := make([]entry, number())
		for i := range entries {
			entries[i] = entry{
				name: text(), object: text(), place: place{pack: ID(text()), offset: int64(number())},
				size: int64(number()), stamp: number(), mode: fs.FileMode(number()), flags: flags(number()),
			}
		}
		settle(entries, id)
		return entries
	}
	return &manifest{base: ID(text()), roots: strings.Split(text(), "\x00"), entries: list(), rescued: list()}
}

// settle gives the content that a checkpoint wrote itself its lasting place.
func settle(entries []entry, id ID) {
	for i := range entries {
		if entries[i].pack == inSelf {
			entries[i].pack = id
		}
	}
}
