package host

import (
	"net/netip"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAddressesAreDescribedAsTheLibraryWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"", strings.Repeat("\x00", 12), strings.Repeat("\x00", 10) + "\xff\xff", strings.Repeat("\x20", 12)})
		ip := append([]byte(start.Draw(t, "start")), rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 127, 255}), 4, 4).Draw(t, "end")...)
		want, _ := netip.AddrFromSlice(ip)
		want = want.Unmap()
		host, local := describe(ip)
		if got, err := netip.ParseAddrPort(host + ":1"); err != nil || got.Addr() != want || local != (want.IsLoopback() || want.IsUnspecified()) {
			t.Fatalf("%v became %s, local: %v", want, host, local)
		}
	})
}

func TestMessagesKeepEveryByte(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		sent := message{id: rapid.Int().Draw(t, "id"), alone: true, text: text.Draw(t, "text")}
		sent.command.Args = rapid.SliceOfN(text, 1, 5).Draw(t, "args")
		sent.confinement.Covers = rapid.SliceOfN(text, 1, 5).Draw(t, "covers")
		var got message
		got.decode(sent.encode()[4:])
		if !reflect.DeepEqual(got, sent) {
			t.Fatalf("got %+v", got)
		}
	})
}

// Packages are initialised in the order of their paths, once their imports are.
func TestTheHostImportsNothingThatIsInitialisedLate(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(imports)) {
		if strings.HasPrefix(name, "net") || name == "path/filepath" || strings.Contains(name, ".") && name != "golang.org/x/sys/unix" && !strings.HasSuffix(name, "/host") {
			t.Errorf("the host imports %s", name)
		}
	}
}
