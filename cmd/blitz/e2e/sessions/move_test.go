//go:build unix

package sessions_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// answered runs a command that asks one question, and calls meanwhile before the answer.
func answered(live *blitztest.Live, name, args, answer string, meanwhile func()) *streamio.CommandResult {
	live.Send(&streamio.Command{Name: name, Args: []string{args}})
	question := blitztest.Next[*streamio.Question](live)
	meanwhile()
	live.Send(&streamio.Answer{ID: question.ID, Answer: []string{answer}})
	return blitztest.Next[*streamio.CommandResult](live)
}

func TestOnlyAYesTrustsAndOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"sub/.blitz/settings.toml": "[permissions]\nallow = ['shell(make)']\n"})
	p.Script(blitztest.Say("Unused."))
	live := p.Drive()
	applies := func(want bool) {
		t.Helper()
		blitztest.Equal(t, "trusted", len(decode[[]any](t, command(t, live, "permissions").Data)) > 0, want)
	}
	command(t, live, "cd sub")
	applies(false)
	blitztest.Contains(t, command(t, live, "trust").Text, "shell(make)", "is not trusted")
	answered(live, "cd", ". --ask", "yes, if it is safe", func() {})
	applies(false)
	answered(live, "cd", ". --ask", "yes", func() { p.Write("sub/.blitz/settings.toml", "[permissions]\nallow = ['shell']\n") })
	applies(false)

	blitztest.Contains(t, answered(live, "trust", "--ask", "Yes", func() {}).Text, "It is trusted")
	applies(false)
	command(t, live, "cd . --ask")
	applies(true)
	command(t, live, "trust --revoke")

	live.Send(&streamio.Command{Name: "trust", Args: []string{"--ask"}})
	live.Finish().WantCode(0)
	blitztest.Contains(t, p.Run("trust", "--show", "sub").Stdout, "is not trusted")
}

func TestAMoveWaitsForBackgroundCommands(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"sub/a.txt": ""})
	p.Script(blitztest.Call("run_shell_command", args{"command": "until [ -e go ]; do sleep 0.01; done; sleep 0.2; touch finished", "background": true}), blitztest.Say("Started."))
	live := p.Drive("--permission-mode", "bypass")
	turn(live, "Start.")
	live.Send(&streamio.Command{Name: "cd", Args: []string{"sub --ask"}})
	live.Send(&streamio.Answer{ID: blitztest.Next[*streamio.Question](live).ID, Answer: []string{"wait"}}, &streamio.Interrupt{})
	blitztest.Equal(t, "an interrupted move fails", blitztest.Next[*streamio.CommandResult](live).IsError, true)

	p.Write("go", "")
	blitztest.Contains(t, command(t, live, "cd sub --wait").Text, p.Path("sub"))
	blitztest.Equal(t, "finished", p.Exists("finished"), true)
	live.Finish().WantCode(0)
}
