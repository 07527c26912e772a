package anyci_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func madeUpToken(seed string) string {
	return "ghp_" + fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))[:36]
}

func TestPublishRefusesANewCredentialThatBlitzNeverKnew(t *testing.T) {
	c := onGitHub(t, nil)
	c.Setenv("BLITZ_SANDBOX_SHELL", "external")
	token := madeUpToken("new")
	c.Write("local.log", token+"\n")
	c.Write(".env", "DB_PASSWORD=correct-horse-battery\n")
	for command, says := range map[string]string{
		"cp local.log 'né \"w\".txt'":           `GitHub token, in né "w".txt`,
		`(printf '\0'; cat local.log) >a.bin`:   "GitHub token, in a.bin",
		"cut -d= -f2 .env >from-a-blocked-file": "DB_PASSWORD, in from-a-blocked-file",
	} {
		c.Git("clean", "-fdq", "-e", ".env")
		c.work(shell(command)).Want(streamio.Success)
		out := c.publish("--json").WantCode(4)
		contains(t, out.Stderr, says)
		lacks(t, out.Stdout+c.Read(decode[published](t, out.Stdout).Patch), token, "correct-horse", "GIT binary patch")
		c.publish("--allow-paths", "*", "--dry-run").WantCode(0)
	}
	blitztest.Equal(t, "branches", c.branches(), "main")
}

func TestACredentialThatTheBaseHoldsStopsNoChange(t *testing.T) {
	token := madeUpToken("old")
	c := onGitHub(t, files{"auth_test.py": "a = 1\ntoken = '" + token + "'\n", "tests/.env.ci": "GREETING=one\n"})
	c.work(shell(`sed "s/'/\"/g" auth_test.py >other_test.py; echo b = 2 >>auth_test.py; echo NAME=two >>tests/.env.ci; echo db://app:devpass123@db >url`)).Want(streamio.Success)
	c.publish("--branch", "bot/tests").WantCode(0)
	blitztest.Equal(t, "files", c.forge.Git("diff", "--name-only", "main", "bot/tests"), "auth_test.py\nother_test.py\ntests/.env.ci\nurl")
	contains(t, c.forge.Git("show", "bot/tests:other_test.py"), token)
}

func TestAReviewSeesThatThereIsACredentialButNotItsValue(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"app.py": "\n"})
	p.Commit()
	p.Write("app.py", "forge = '"+madeUpToken("reviewed")+"'\n")
	model := overheard(t, p)
	p.Run("review").WantCode(0)
	contains(t, model.Requests()[0].Newest(), "forge = '[masked:GitHub_token#")
}
