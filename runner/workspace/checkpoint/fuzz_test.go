package checkpoint

import (
	"io/fs"
	"reflect"
	"strings"
	"testing"
)

// Only a manifest that has matched its hash is decoded, so the property is the round trip.
func FuzzManifest(f *testing.F) {
	f.Add("/w\x00/other", "a.txt\x00dir/\xff", "git", int64(-1), uint64(1<<63), uint32(0o644), uint8(1))
	f.Add("", "", "self", int64(1<<40), uint64(0), uint32(fs.ModeSymlink), uint8(255))
	f.Fuzz(func(t *testing.T, roots, names, pack string, size int64, stamp uint64, mode uint32, split uint8) {
		var entries []entry
		for i, name := range strings.Split(names, "\x00") {
			entries = append(entries, entry{name, roots[:min(i, len(roots))], place{ID(pack), size >> i}, size, stamp << i, fs.FileMode(mode), flags(split)})
		}
		n := int(split) % (len(entries) + 1)
		want := &manifest{ID(pack), strings.Split(roots, "\x00"), entries[:n], entries[n:]}
		data := want.encode()
		settle(entries, "own")
		if got := decodeManifest(data, "own"); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
