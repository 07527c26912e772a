package web

import "testing"

// The host that the rules are asked about is the one in the URL that is fetched.
func FuzzURL(f *testing.F) {
	for _, text := range []string{" https://BÜcher.test.:443/a?b#c", "http://[::ffff:192.0.2.1]:/", "http://0x7.1/", "http://0%9c0", "http://a.test\\@b.test", "http://１９２.0.2.1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseURL(text)
		if err != nil || len(address.String()) > maxURL {
			return
		}
		if again, err := ParseURL(address.String()); err != nil || again.Host != address.Host || again.User != nil {
			t.Errorf("%q is %q, and that is %v, %v", text, address, again, err)
		}
	})
}
