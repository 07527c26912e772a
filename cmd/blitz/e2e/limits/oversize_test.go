//go:build unix

package limits_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// Unchecked, each of these would take gigabytes or never end.
func TestSmallInputsThatAskForHugeWorkAreRefused(t *testing.T) {
	braces := strings.Repeat("{a,a}", 40) + "b"
	var keys strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&keys, "k%d = 1\n", n)
	}
	for name, c := range map[string]struct {
		file, content string
		reply         bt.Reply
		args          []string
		want          string
	}{
		"nested settings":   {file: ".blitz/settings.toml", content: "\na=" + strings.Repeat("{a=", 9000) + "1" + strings.Repeat("}", 9000), want: "settings.toml:2: a key is more than 32 tables deep"},
		"many settings":     {file: ".blitz/settings.toml", content: "[a]\n" + keys.String(), want: "more than 10000 keys"},
		"a permission rule": {args: []string{"--deny", "read(" + braces + ")"}, want: "more than 4096 combinations"},
		"a rule's paths":    {file: ".agents/rules/a.md", content: "---\npaths: ['" + braces + "']\n---\nx", want: "more than 4096 combinations"},
		"the glob tool":     {reply: bt.Call("glob", bt.Args{"pattern": strings.Repeat("{"+strings.Repeat("a,", 99)+"a}", 6)}), want: "more than 4096 combinations"},
		"a command":         {reply: bt.Shell(strings.Repeat("(", 120_000)), args: []string{"--deny", "shell(rm *)"}, want: "nested too deeply"},
		"placeholders":      {file: ".blitz/commands/a.md", content: strings.Repeat("$1 ", 80_000), args: []string{"/a", strings.Repeat("b", 100_000)}, want: "more than 64 MiB"},
		"an endless image":  {args: []string{"--image", "/dev/zero"}, want: "the image /dev/zero"},
		"a huge script":     {args: []string{"--model", "script/huge"}, want: "larger than 256 MiB"},
		"deep JSON":         {args: []string{"--json-schema", `{"enum":` + strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000) + "}"}, want: "max depth"},
	} {
		t.Run(name, func(t *testing.T) {
			p := bt.New(t, bt.Files{"huge": ""})
			if err := os.Truncate(p.Path("huge"), 1<<30); err != nil {
				t.Fatal(err)
			}
			p.Script(c.reply, bt.Say("Done."))
			if c.file != "" {
				p.Write(c.file, c.content)
			}
			bt.Contains(t, p.Exec(append(c.args, "Go.")...).Stdout, c.want)
		})
	}
}
