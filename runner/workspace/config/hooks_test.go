package config_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/config"
)

func TestAFileOfHooksKeepsTheirOrderAndLines(t *testing.T) {
	hooks, err := config.ParseHooks("hooks.toml", []byte("\uFEFF[[post_tool]]\r\ncommand = 'a'\r\n[[stop]]\r\nprompt = 'b'\r\n[[post_tool]]\r\nargs = ['c', ' d']\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, h := range append(hooks["post_tool"], hooks["stop"]...) {
		got += h.Source + " " + h.Type + " " + h.Summary() + "\n"
	}
	if want := "hooks.toml:1 command a\nhooks.toml:5 command c  d\nhooks.toml:3 prompt b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
