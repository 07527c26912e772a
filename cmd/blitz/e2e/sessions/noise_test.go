//go:build unix

package sessions_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	progressBar = `for i in $(seq 500); do printf '\r\033[Kunpacking %d/500' $i; done; echo`
	sameLine    = `for i in $(seq 300); do echo 'waiting for the lock'; done`
	longLog     = `seq -f 'case %g passes' 3000; printf 'not ok 3001 - rounds\n  got 2.4\n'; seq -f 'case %g passes' 3002 7000`
)

func shown(p *blitztest.Project, command string) string {
	p.Script(blitztest.Shell(command), blitztest.Say("Done."))
	out := p.Exec("--permission-mode", "bypass", "Run it.")
	out.Want(streamio.Success)
	return out.ToolOutputs()[0]
}

func TestACommandsNoiseIsNotSent(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	bar := shown(p, progressBar)
	blitztest.Contains(t, bar, "unpacking 500/500\n", "drawn over")
	blitztest.Lacks(t, bar, "499")
	blitztest.Equal(t, "repeats", shown(p, sameLine+"; echo end"), "waiting for the lock\n[The line above came 299 more times.]\nend\n")
	blitztest.Contains(t, shown(p, longLog), "the middle is cut", "not ok 3001 - rounds\n  got 2.4\n", "case 7000 passes")

	warned := shown(p, `for i in $(seq 200); do echo "built $i"; echo 'ld: warning: no such folder'; done`)
	blitztest.Contains(t, warned, "built 137\n", "came 200 times")
	blitztest.Equal(t, "warnings", strings.Count(warned, "no such folder"), 6)
}

func TestBackgroundCommandsChecksAndSetupSendNoNoise(t *testing.T) {
	t.Parallel()
	const noisy = progressBar + "; " + sameLine + "; " + longLog + "; exit 1"
	quiet := func(text string) {
		t.Helper()
		blitztest.Contains(t, text, "unpacking 500/500", "299 more times", "not ok 3001")
		blitztest.Lacks(t, text, "unpacking 499")
	}
	p := blitztest.New(t, files{"noisy.sh": noisy})
	p.Script(blitztest.Call("run_shell_command", args{"command": noisy, "background": true}),
		blitztest.Call("shell_output", args{"id": 1, "wait_seconds": 60}), blitztest.Say("Done."))
	quiet(p.Exec("--permission-mode", "bypass", "Run it.").ToolOutputs()[1])

	p.Script(blitztest.Say("Done."), blitztest.Say("Done.").After("299 more times"), blitztest.Say("Done."))
	quiet(p.Exec("--verify", "bash noisy.sh", "Check it.").Want(streamio.VerifyFailed).Verified[0].Output)
	quiet(p.Exec("--setup", "bash noisy.sh", "Set up.").Stdout)
}

func TestAWatchSeesALineThatIsDrawnOver(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Call("run_shell_command", args{"command": progressBar + "; sleep 600", "background": true, "notify_pattern": "g 250/"}),
		blitztest.Say("Waiting."), blitztest.Say("Done."))
	id := p.Exec("--permission-mode", "bypass", "Run it.").Want(streamio.Success).SessionID
	blitztest.Contains(t, p.Read(transcriptOf(p, id)), "unpacking 250/500")
}

func TestAWorkflowStepGetsItsCommandsOutputExactly(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".agents/workflows/rows.flow.yaml": "steps:\n- id: rows\n  run: |\n    " + sameLine + `; printf 'a\rb'` + "\n"})
	p.Script(blitztest.Say("Unused."))
	result := p.Exec("--permission-mode", "bypass", "/rows").Want(streamio.Success)
	blitztest.Equal(t, "the output", result.Result, strings.Repeat("waiting for the lock\n", 300)+"a\nb")
}

func TestSecretsAreMaskedInCleanedOutput(t *testing.T) {
	t.Parallel()
	const token = "s3cret-value-0123456789"
	p := blitztest.New(t, files{
		"drawn":    token + "\rok\n" + token[:9] + "x\b" + token[9:] + "\n",
		"failure":  "error: refused " + token + "\n",
		"old.diff": "--- a/.env\n+++ b/.env\n@@ -0,0 +1,99 @@\n" + strings.Repeat("+# ---------------\n", 90) + "+OTHER=plain words here\n",
		".env":     "A=b\n",
	})
	p.Setenv("DEPLOY_TOKEN", token)
	blitztest.Contains(t, shown(p, "cat drawn"), "ok\n[masked:DEPLOY_TOKEN]\n")
	blitztest.Contains(t, shown(p, "seq 9000; cat failure; seq 9000"), "error: refused [masked:DEPLOY_TOKEN]\n")
	diff := shown(p, "cat old.diff")
	blitztest.Contains(t, diff, "+OTHER=")
	blitztest.Lacks(t, diff, "plain words")
}
