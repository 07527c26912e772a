package limits_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const canary, mask = "canary-5f3a9c1e7b2d4680", "[masked:DEPLOY_TOKEN]"

func withCanary(t *testing.T, s *modeltest.Server) *blitztest.Project {
	p := served(t, s)
	p.Setenv("DEPLOY_TOKEN", canary)
	return p
}

// stored joins the JSON-lines files below a folder.
func stored(p *blitztest.Project, dir string) (text string) {
	filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".jsonl") {
			text += p.Read(path)
		}
		return nil
	})
	return text
}

// wantNoLeak looks for the canary in all that a run wrote or sent.
func wantNoLeak(t *testing.T, p *blitztest.Project, s *modeltest.Server, out *blitztest.Output) {
	t.Helper()
	places := map[string]string{"stdout": out.Stdout, "stderr": out.Stderr, "the transcript or the audit log": stored(p, p.BlitzHome)}
	for _, r := range s.Requests() {
		places["a request"] += string(r.Body)
	}
	for place, text := range places {
		if i := strings.Index(text, canary[:16]); i >= 0 {
			t.Errorf("%s holds the secret: %s", place, text[max(i-200, 0):i+16])
		}
	}
}

func TestASecretIsMaskedWhereverItEnters(t *testing.T) {
	t.Parallel()
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		s := modeltest.New(t, api,
			modeltest.Use("run_shell_command", blitztest.Args{"command": "printenv DEPLOY_TOKEN"}),
			modeltest.Use("read_file", blitztest.Args{"path": "leak.txt"}),
			modeltest.Use("grep", blitztest.Args{"pattern": canary}),
			modeltest.Use("delete_file", blitztest.Args{"path": canary}),
			modeltest.Reply{Text: `{"token":"` + canary + `"} can`, DeltaBytes: 3},
		)
		p := withCanary(t, s)
		p.Write("leak.txt", "token: "+canary+"\n")
		p.Write(canary, "")
		out := p.Exec("--include-partial-messages", "--pass-env", "DEPLOY_TOKEN", "--permission-mode", "dont-ask", "--allow", "shell(*)",
			"--json-schema", `{"description":"As for `+canary+`"}`, "--append-system-prompt", "Mind "+canary, "--record", filepath.Join(p.BlitzHome, "record.jsonl"), "Use "+canary+".")
		result := out.Want(streamio.Success)
		wantNoLeak(t, p, s, out)

		results := blitztest.All[*streamio.ToolResult](out)
		for _, text := range []string{results[0].Output, results[1].Output, string(result.StructuredResult), stored(p, filepath.Join(p.BlitzHome, "audit"))} {
			blitztest.Contains(t, text, mask)
		}
		// After the denial, the agent is asked to confirm, and answers a second time.
		var deltas string
		for _, text := range blitztest.All[*streamio.Text](out) {
			if text.Partial {
				deltas += text.Text
			}
		}
		if want := `{"token":"` + mask + `"} can`; deltas != want+want || result.Result != want {
			t.Errorf("the deltas make %q and the result %q, want %q", deltas, result.Result, want)
		}
	})
}

func TestErrorsApprovalsAndChecksAreMaskedToo(t *testing.T) {
	t.Parallel()
	s := modeltest.New(t, modeltest.Anthropic,
		modeltest.Reply{Text: "It is " + canary, DeltaBytes: 2, Fault: modeltest.ErrorEvent, Error: "overloaded by " + canary},
		modeltest.Use("delete_file", blitztest.Args{"path": "leak.txt"}),
		modeltest.Say("Done."),
		modeltest.Reply{Status: 401, Error: "bad key " + canary},
	)
	p := withCanary(t, s)
	p.Write("leak.txt", "token: "+canary+"\n")
	live := p.Drive("--include-partial-messages", "--verify", "cat leak.txt; false")
	live.Write(`{"type":"` + canary + `"}` + "\n")
	live.Send(&streamio.User{Text: "Work."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Deny, Reason: "it holds " + canary})
	out := live.Finish()
	blitztest.Contains(t, out.Want(streamio.Failed).Error, mask)
	wantNoLeak(t, p, s, out)
}

func TestCuttingLongOutputNeverShowsHalfOfASecret(t *testing.T) {
	t.Parallel()
	const flood = `yes "$DEPLOY_TOKEN" | head -n 20000 | tr -d '\n' | tee flood.txt`
	s := modeltest.New(t, modeltest.Anthropic,
		modeltest.Use("run_shell_command", blitztest.Args{"command": flood}),
		modeltest.Use("read_file", blitztest.Args{"path": "flood.txt"}),
		modeltest.Use("grep", blitztest.Args{"pattern": "can", "path": "flood.txt"}),
		modeltest.Say("Done."),
	)
	out := withCanary(t, s).Exec("--pass-env", "DEPLOY_TOKEN", "--permission-mode", "accept-edits", "--allow", "shell(*)", "Work.")
	out.Want(streamio.Success)
	for _, result := range blitztest.All[*streamio.ToolResult](out) {
		for i := range len(canary) - 10 {
			if at := strings.Index(result.Output, canary[i:i+11]); at >= 0 {
				t.Errorf("%s shows a part: %q", result.Name, result.Output[max(at-40, 0):min(at+60, len(result.Output))])
				break
			}
		}
	}
}

func TestAnExposedFilesValuesStayMasked(t *testing.T) {
	t.Parallel()
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Use("run_shell_command", blitztest.Args{"command": "cat .env"}), modeltest.Say("Done."))
	p := served(t, s)
	p.Write(".env", "PORT=3000\nexport STRIPE='"+canary+"'\r\n")
	out := p.Exec("--expose", ".env", "--allow", "shell(*)", "Work.")
	out.Want(streamio.Success)
	blitztest.Contains(t, blitztest.One[*streamio.ToolResult](out).Output, "PORT=3000", "[masked:STRIPE]")
	wantNoLeak(t, p, s, out)
}

func TestALargeExposedFileIsMaskedOrRefused(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{".env": strings.Repeat("# A line of no interest.\n", 50_000) + "STRIPE=" + canary + "\n"})
	p.Script(blitztest.Shell("tail -n 1 .env"), blitztest.Say("Done.").After("[masked:STRIPE]"))
	p.Exec("--expose", ".env", "--allow", "shell(*)", "Work.").Want(streamio.Success)
	p.Write(".env", strings.Repeat("#\n", 8<<20+1))
	blitztest.Contains(t, p.Exec("--expose", ".env", "Work.").Want(streamio.UsageError).Error, "16 MiB")
}

func TestASecretInAPromptsOwnSchemaIsMasked(t *testing.T) {
	t.Parallel()
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Say("{}"))
	p := withCanary(t, s)
	live := p.Drive()
	live.Send(&streamio.User{Text: "Work.", JSONSchema: []byte(`{"description":"As for ` + canary + `"}`)})
	out := live.Finish()
	out.Want(streamio.Success)
	wantNoLeak(t, p, s, out)
}

func TestGitWorksWithACredentialTakenFromItsVariables(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Env = append(p.Env, "GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=http.extraheader", "GIT_CONFIG_VALUE_0=Authorization: Bearer "+canary,
		"GIT_CONFIG_KEY_1=url.https://me:"+canary+"@forge.test/.insteadOf", "GIT_CONFIG_VALUE_1=forge:", "GIT_CONFIG_KEY_2=user.name", "GIT_CONFIG_VALUE_2=tester")
	p.Script(blitztest.Shell("git config --list | tr a-z A-Z"), blitztest.Say("Done.").After("USER.NAME=TESTER"))
	out := p.Exec("--allow", "shell(*)", "Work.")
	out.Want(streamio.Success)
	blitztest.Lacks(t, out.Stdout, "CANARY")
}

func TestAMaskIsNeverWrittenOverASecret(t *testing.T) {
	t.Parallel()
	p := withCanary(t, modeltest.New(t, modeltest.Anthropic,
		modeltest.Use("read_file", blitztest.Args{"path": "app.conf"}),
		modeltest.Use("write_file", blitztest.Args{"path": "app.conf", "content": "port 2\ntoken " + mask + "\n"}),
		modeltest.Use("edit_file", blitztest.Args{"path": "app.conf", "old_string": "port 1", "new_string": "port 3"}),
		modeltest.Say("Done."),
	))
	p.Write("app.conf", "port 1\ntoken "+canary+"\n")
	p.Exec("--permission-mode", "accept-edits", "Work.").Want(streamio.Success)
	if got := p.Read("app.conf"); got != "port 3\ntoken "+canary+"\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestTheAuditLogHasEveryDecisionEvenWithNoSession(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a.txt": "a\n"})
	p.Script(blitztest.Call("read_file", blitztest.Args{"path": "a.txt"}), blitztest.Shell("git push origin"), blitztest.Say("Done."))
	result := p.Exec("--no-session-persistence", "--deny", "shell(git push *)", "Work.").Want(streamio.Success)
	blitztest.Contains(t, stored(p, filepath.Join(p.BlitzHome, "audit")),
		result.SessionID, `"read_file"`, `"decision":"allow"`, "git push origin", `"decision":"deny"`, "shell(git push *)")
}
