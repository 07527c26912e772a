package secrets_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAWithheldVariableIsNamedOnlyWhenItIsNeeded(t *testing.T) {
	t.Parallel()
	p := unconfined(t, blitztest.Files{"check.sh": `: "${QUEUE_TOKEN:?}"`})
	for _, name := range []string{"QUEUE_TOKEN", "PASSED_TOKEN", "GITHUB_TOKEN"} {
		p.Setenv(name, random(name, 20))
	}
	commands := [][2]string{
		{"sh check.sh", "--pass-env QUEUE_TOKEN"},
		{`echo "[$QUEUE_TOKEN]"`, "--pass-env QUEUE_TOKEN"},
		{`test -n "$GITHUB_TOKEN"`, "commands never get"},
		{"cat check.sh", ""},
		{`echo '$QUEUE_TOKEN'`, ""},
		{"QUEUE_TOKEN= sh check.sh", ""},
		{"echo MY_QUEUE_TOKEN is not set; false", ""},
		{"echo PASSED_TOKEN and UNSET_TOKEN are missing; false", ""},
	}
	var replies []blitztest.Reply
	for _, c := range commands {
		replies = append(replies, blitztest.Shell(c[0]))
	}
	p.Script(append(replies, blitztest.Say("Done."))...)
	out := p.Exec("--permission-mode", "bypass", "--pass-env", "PASSED_TOKEN", "Try.")
	out.Want(streamio.Success)
	for i, output := range out.ToolOutputs() {
		if want := commands[i][1]; !strings.Contains(output, want) || want == "" && strings.Contains(output, "--pass-env") {
			t.Errorf("%s gives:\n%s", commands[i][0], output)
		}
	}
	blitztest.Equal(t, "notices of it", strings.Count(out.Notices(), "--pass-env QUEUE_TOKEN"), 1)
}

func TestACheckThatNeedsAHiddenFileSaysSo(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			m.Skip("a file in the workspace cannot be hidden here")
		}
		p := m.Project(blitztest.Files{"check.sh": `. conf/.env; : "${MAIL_HOST:?}"`})
		p.Write("conf/.env", "MAIL_HOST=mail.internal\n")
		const hint = "MAIL_HOST is set in conf/.env, which is withheld from commands; the user can open it with --expose conf/.env"
		again := blitztest.Say("Done.").After(hint)
		p.Script(blitztest.Say("Done."), again, again, again, again)
		out := p.Exec("--verify", "bash check.sh", "Try.")
		out.Want(streamio.VerifyFailed)
		blitztest.Contains(m, out.Notices(), hint)
		p.Exec("--verify", "bash check.sh", "--expose", "conf/.env", "Try.").Want(streamio.Success)
	})
}

func TestAFileThatCommandsCanReadIsNotBlamed(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{".env.example": "MAIL_HOST=localhost\n", ".env": "MAIL_HOST=localhost\n"})
	p.Script(blitztest.Shell("cat .env; echo the environment variable MAIL_HOST is not set; false"), blitztest.Say("Done.").After("MAIL_HOST=localhost"))
	out := p.Exec("--permission-mode", "bypass", "Try.")
	out.Want(streamio.Success)
	blitztest.Lacks(t, out.Stdout, "--expose")
}
