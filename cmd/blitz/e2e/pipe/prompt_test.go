//go:build unix

package pipe_test

import (
	"os"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestEachWayToGiveAPrompt(t *testing.T) {
	for name, c := range map[string]struct {
		args  []string
		stdin string
	}{
		"exec":            {args: []string{"exec", "Fix the build."}},
		"exec, unquoted":  {args: []string{"exec", "Fix", "the", "build."}},
		"after --":        {args: []string{"exec", "--", "--Fix the build."}},
		"flags after it":  {args: []string{"exec", "Fix the build.", "--max-turns", "3"}},
		"-p":              {args: []string{"-p", "Fix the build."}},
		"quoted":          {args: []string{"Fix the build."}},
		"flags, quoted":   {args: []string{"--max-turns", "3", "Fix the build."}},
		"stdin":           {args: []string{"exec"}, stdin: "Fix the build.\n"},
		"stdin, by -":     {args: []string{"exec", "-"}, stdin: "Fix the build."},
		"stdin, with BOM": {args: []string{"exec"}, stdin: "\ufeffFix the build.\r\n"},
		"stdin, appended": {args: []string{"exec", "Do this:"}, stdin: "Fix the build."},
		"kept with stdin": {args: []string{"exec", "Fix the build."}, stdin: "The log."},
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, bt.Say("Fixed.").After("Fix the build."))
			bt.Equal(t, "stdout", p.Pipe(c.stdin, c.args...).WantCode(0).Stdout, "Fixed.\n")
		})
	}
}

func TestAFileOnStdinIsAppended(t *testing.T) {
	p := project(t, bt.Say("Read.").After("alpha"))
	file, err := os.Open(p.Path("a.txt"))
	check(t, err)
	defer file.Close()
	cmd := p.Command("exec", "Read this.")
	cmd.Stdin = file
	p.StartCommand(cmd).Wait().WantCode(0)
}

func TestMistakesSpendNothing(t *testing.T) {
	for _, c := range []struct{ args, stdin, names string }{
		{args: "exce", names: "exec"},
		{args: "hello"},
		{args: "fix the build"},
		{args: "exec", names: "prompt"},
		{args: "exec", stdin: " \n", names: "prompt"},
		{args: "exec --max-cots-usd 1 go", names: "--max-cost-usd"},
		{args: "exec --max-cost-usd=-1 go", names: "--max-cost-usd"},
		{args: "exec --max-cost-usd NaN go", names: "--max-cost-usd"},
		{args: "exec --max-turns many go", names: "--max-turns"},
		{args: "exec --timeout soon go", names: "--timeout"},
		{args: "exec --permission-mode accept-edit go", names: "accept-edits"},
		{args: "exec --output-format xml go", names: "stream-json"},
		{args: "exec --allow shell( go", names: "shell("},
		{args: "exec --json-schema missing.json go", names: "missing.json"},
		{args: "exec --dir missing go", names: "missing"},
		{args: "exec --model nobody/nothing go", names: "nobody"},
		{args: "exec --resume missing go", names: "missing"},
	} {
		t.Run(c.args, func(t *testing.T) {
			p := project(t, bt.Write("spent.txt", ""), bt.Say("Spent."))
			args := strings.Fields(c.args)
			out := p.Pipe(c.stdin, args...).WantCode(2)
			bt.Equal(t, "stdout", out.Stdout, "")
			bt.Contains(t, out.Stderr, c.names)
			if args[0] != "exec" || strings.Contains(c.args, "--output-format") {
				return
			}
			// A program that asked for JSON gets JSON, wherever the flag stands.
			for _, format := range []string{"json", "stream-json"} {
				result := p.Pipe(c.stdin, append(args, "--output-format", format)...).Want(streamio.UsageError)
				bt.Equal(t, "turn and model calls", []int{result.Turn, result.Usage.ModelCalls}, []int{0, 0})
				bt.Contains(t, result.Error, c.names)
			}
		})
	}
}

func TestASilentPipeIsAUsageErrorThatNamesBothRemedies(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	result := p.Start("exec", "--output-format", "json", "Fix the build.").Wait().Want(streamio.UsageError)
	bt.Contains(t, result.Error, "-", "</dev/null")
}

func TestADashWaitsForThePipeWithinTheTimeout(t *testing.T) {
	p := project(t, bt.Say("Read.").After("first half, second half"))
	p.Start("exec", "--output-format", "json", "--timeout", "0.2", "Read this.", "-").Wait().Want(streamio.Timeout)

	live := p.Start("exec", "--output-format", "json", "Read this.", "-")
	live.Write("first half, ")
	live.Write("second half")
	live.Finish().Want(streamio.Success)
}

func TestInputTooLargeForTheModelBecomesAFileToSearch(t *testing.T) {
	filler := strings.Repeat("an ordinary line of the log\n", 150_000)
	log := "the head\n" + filler + "the needle\n" + filler + "the tail\n"
	for _, end := range []string{"the head", "the tail"} {
		t.Run(end, func(t *testing.T) {
			project(t, bt.Say("Seen.").After(end)).Pipe(log, "exec", "Why did it fail?").WantCode(0)
		})
	}
	t.Run("not the middle", func(t *testing.T) {
		out := project(t, bt.Say("Seen.").After("the needle")).Pipe(log, "exec", "Why did it fail?").WantCode(1)
		bt.Contains(t, out.Stderr, "left the script")
	})
}
