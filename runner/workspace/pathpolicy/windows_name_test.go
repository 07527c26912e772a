package pathpolicy

import "testing"

func TestWindowsSpellingsOfANameAreOne(t *testing.T) {
	for spelt, want := range map[string]string{
		"c:/work/.blitz./settings.toml":                   "c:/work/.blitz/settings.toml",
		"c:/work/.git . ./hooks/pre-commit .":             "c:/work/.git/hooks/pre-commit",
		"c:/work/.blitz::$index_allocation/settings.toml": "c:/work/.blitz/settings.toml",
		"//server/share/.env::$data":                      "//server/share/.env",
		"../a.b/./c":                                      "../a.b/./c",
	} {
		if got := windowsName(spelt); got != want {
			t.Errorf("%s became %s", spelt, got)
		}
	}
}
