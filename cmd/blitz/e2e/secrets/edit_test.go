package secrets_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

func write(path, content string) blitztest.Reply {
	return blitztest.Call("write_file", blitztest.Args{"path": path, "content": content})
}

func TestAnEditKeepsTheValuesBehindMasks(t *testing.T) {
	t.Parallel()
	first := random("first", 32)
	second := random("second", 32)
	masks := strings.NewReplacer("ONE", secret.TaggedMask("credential", first), "TWO", secret.TaggedMask("credential", second))
	values := strings.NewReplacer("ONE", first, "TWO", second)
	const before = "api_key: ONE\npassword: TWO\n"
	for name, c := range map[string]struct {
		call        blitztest.Reply
		after, said string
	}{
		"renamed":   {edit("a.yml", masks.Replace("api_key: ONE"), masks.Replace("stripe: ONE")), "stripe: ONE\npassword: TWO\n", "Edited"},
		"removed":   {edit("a.yml", masks.Replace("TWO"), "${PASSWORD}"), "api_key: ONE\npassword: ${PASSWORD}\n", "Edited"},
		"reordered": {write("a.yml", masks.Replace("password: TWO\napi_key: ONE\n")), "password: TWO\napi_key: ONE\n", "Replaced"},
		"dropped":   {write("a.yml", masks.Replace("api_key: ONE\npassword: fill in\n")), before, "line 2 of a.yml holds a masked secret"},
		"elsewhere": {write("b.yml", masks.Replace(before)), before, "this file does not hold"},
		"command":   {blitztest.Shell(masks.Replace("echo 'api_key: ONE' >a.yml")), before, "holds the mask of a secret"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := unconfined(t, blitztest.Files{"a.yml": values.Replace(before)})
			p.Script(read("a.yml"), c.call.After(masks.Replace("ONE")), read("a.yml").After(c.said), blitztest.Say("Done."))
			out := p.Exec("--permission-mode", "bypass", "Edit.")
			out.Want(streamio.Success)
			blitztest.Equal(t, "the file", p.Read("a.yml"), values.Replace(c.after))
			blitztest.Equal(t, "whether the mask was copied", p.Exists("b.yml"), false)
			blitztest.Lacks(t, out.Stdout, first, second)
		})
	}
}

func TestAnApprovalShowsTheMaskAndWritesTheValue(t *testing.T) {
	t.Parallel()
	value := random("approved", 32)
	mask := secret.TaggedMask("credential", value)
	p := blitztest.New(t, blitztest.Files{"a.yml": "token: " + value + "\n"})
	p.Script(edit("a.yml", "token: "+mask, "auth_token: "+mask), blitztest.Say("Done."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Rename it."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	blitztest.Contains(t, request.Diff, "+auth_token: [masked:")
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	blitztest.Lacks(t, live.Finish().Stdout, value)
	blitztest.Equal(t, "the file", p.Read("a.yml"), "auth_token: "+value+"\n")
}

func TestATokenThatTheModelMakesUpIsWrittenAsItIs(t *testing.T) {
	t.Parallel()
	content := "token = 'ghp_" + random("made up", 36) + "'\n"
	p := blitztest.New(t, nil)
	p.Script(write("test_auth.py", content), blitztest.Say("Done."))
	p.Exec("--permission-mode", "accept-edits", "Write a test.").Want(streamio.Success)
	blitztest.Equal(t, "the file", p.Read("test_auth.py"), content)
}

func TestTheRunsKeyGoesIntoNoPatch(t *testing.T) {
	t.Parallel()
	key := random("key", 40)
	password := random("database", 16)
	p := unconfined(t, blitztest.Files{"compose.yml": "image: db\nlogin: " + password + "\n"})
	p.Commit()
	p.Setenv("OPENAI_API_KEY", key)
	p.Setenv("DB_PASSWORD", password)
	p.Write(p.Home+"/saved", key+"\n")
	p.Script(blitztest.Shell(`cp ~/saved text; (printf '\0'; cat ~/saved) >binary; printf '\0fine' >picture; echo port >>compose.yml`), blitztest.Say("Done."))
	result := p.Exec("--permission-mode", "bypass", "--patch", p.Home+"/out.patch", "Copy it.").Want(streamio.Blocked)
	blitztest.Contains(t, result.Error, "OPENAI_API_KEY in binary, OPENAI_API_KEY in text")
	blitztest.Lacks(t, p.Read(p.Home+"/out.patch"), key)

	p.Git("checkout", "--", ".")
	p.Git("clean", "-qf")
	p.Git("apply", p.Home+"/out.patch")
	blitztest.Equal(t, "the files", []string{p.Read("text"), p.Read("binary"), p.Read("picture"), p.Read("compose.yml")},
		[]string{"[masked:OPENAI_API_KEY]\n", "\x00[masked:OPENAI_API_KEY]\n", "\x00fine", "image: db\nlogin: " + password + "\nport\n"})
}

func TestTheMiddleOfAPrivateKeyIsMaskedAndCanBeEditedAround(t *testing.T) {
	t.Parallel()
	for _, width := range []int{64, 70} {
		lines := []string{random("one", width), "+" + random("two", width-1), random("three", width)}
		public := random("public", width)
		hash := random("hash", 64)
		content := pem("PRIVATE", lines...) + pem("PUBLIC", public) + "integrity sha384-" + hash + "\n"
		p := unconfined(t, blitztest.Files{"deploy.txt": content})
		p.Commit()
		mask := secret.TaggedMask("private key", lines[1])
		p.Script(
			blitztest.Call("read_file", blitztest.Args{"path": "deploy.txt", "offset": 3, "limit": 1}),
			blitztest.Call("grep", blitztest.Args{"pattern": lines[1][1:5], "context": 1}),
			blitztest.Shell("sed -n 2,4p deploy.txt; grep -n -B1 "+lines[2][:5]+" deploy.txt"),
			edit("deploy.txt", mask, mask+"\n# here"),
			blitztest.Shell("git diff -U1"),
			blitztest.Shell("tail -n 4 deploy.txt"),
			blitztest.Say("Done."),
		)
		out := p.Exec("--permission-mode", "bypass", "Look.")
		out.Want(streamio.Success)
		blitztest.Lacks(t, out.Stdout, lines[0], lines[1][1:], lines[2])
		blitztest.Contains(t, out.Stdout, public, hash)
		blitztest.Equal(t, "the file", p.Read("deploy.txt"), strings.Replace(content, lines[1], lines[1]+"\n# here", 1))
	}
}

func TestANameAsWideAsAKeysLineIsShown(t *testing.T) {
	t.Parallel()
	const test = "TestASignedCommitOfManyFilesTakesFewWritesAndOutlastsLostAnswers"
	const module = "app/UserProfile/AccountSettings/TwoFactorAuth/RecoveryCodeListV2"
	p := unconfined(t, blitztest.Files{"names.txt": "=== RUN   " + test + "\nimport List from '" + module + "'\n"})
	p.Script(blitztest.Shell("cat names.txt"), blitztest.Say("Done."))
	blitztest.Contains(t, p.Exec("--permission-mode", "bypass", "Look.").Stdout, test, module)
}
