//go:build unix

package host

import (
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
)

// Every field is filled by reflection, so one that the encoding lacks is noticed.
func FuzzMessage(f *testing.F) {
	f.Add("/bin/sh\n-c\necho \xff\x00", -1, uint16(0xffff))
	f.Add("", 1<<30, uint16(5))
	f.Fuzz(func(t *testing.T, text string, number int, bits uint16) {
		sent := &message{kind: number, id: -number, number: number / 3, text: text, alone: bits&1 == 1}
		for _, part := range []any{&sent.command, &sent.confinement} {
			for field, value := range reflect.ValueOf(part).Elem().Fields() {
				switch value := value.Addr().Interface().(type) {
				case *int:
					*value = number + field.Index[0]
				case *bool:
					*value = bits>>field.Index[0]&1 == 1
				case *string:
					*value = field.Name + text
				case *[]Mount:
					*value = []Mount{{Kind: number, Target: "t" + text, Source: "s" + text, Work: "w", Lower: []string{text, "l"}}, {}}
				case *[]string:
					if bits>>field.Index[0]&1 == 1 {
						*value = strings.Split(text+field.Name, "\n")
					}
				}
			}
		}
		data := sent.encode()
		got := new(message)
		got.decode(data[4:])
		if !reflect.DeepEqual(got, sent) || int(binary.NativeEndian.Uint32(data)) != len(data)-4 {
			t.Errorf("got %+v, want %+v", got, sent)
		}
	})
}
