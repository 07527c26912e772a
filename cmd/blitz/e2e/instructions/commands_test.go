package instructions_test

import (
	"os"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestCommandsExpand(t *testing.T) {
	w := newWorld(t, files{
		".blitz/commands/db/migrate.md": "\ufeff---\r\nargument-hint: [pr] [priority]\r\ndescription: Migrate: carefully\r\n---\r\nMigrate $2 then $1.\r\n",
		".agents/workflows/fix.md":      "Project fix: $ARGUMENTS",
		".gemini/commands/git/log.toml": "description = \"Log\"\nprompt = \"\"\"\nExplain {{args}}.\n\"\"\"\n",
		".blitz/commands/mode.md":       "Custom mode.",
	})
	w.own("commands/fix.md", "User fix.")
	w.own("commands/mine.md", "Mine.")
	live := w.Drive()
	for _, c := range [][2]string{
		{`/db:migrate one "two words"`, "Migrate two words then one."}, {"/Fix a $1 b", "Project fix: a $1 b"}, {"/mine more", "Mine.\n\nmore"},
		{"/git:log HEAD", "Explain HEAD."}, {"/mode bypass", "Custom mode.\n\nbypass"}, {"/permissions allow shell", "/permissions allow shell"}, {"/usr/bin/fix fails", "/usr/bin/fix fails"},
	} {
		if result := say(live, c[0]); result.Status != streamio.Success {
			t.Errorf("%s: %s", c[0], result.Error)
		}
		blitztest.Equal(t, c[0], w.last().Newest(), c[1])
	}
	live.Send(&streamio.User{Text: "/fix it", Literal: true})
	blitztest.Next[*streamio.Result](live)
	blitztest.Equal(t, "a literal prompt", w.last().Newest(), "/fix it")
	blitztest.Contains(t, command(live, "mode").Text, "default")
	blitztest.Contains(t, command(live, "help").Text, "/db:migrate [pr] [priority]\n    Migrate: carefully", "/security-review", "/simplify", "/verify", "/init", "/setup")
	live.Finish()

	w.Pipe("piped text", "/mine").WantCode(0)
	blitztest.Equal(t, "a piped prompt", w.last().Newest(), "Mine.\n\npiped text")
}

func TestABrokenOrMisspeltCommandSpendsNothing(t *testing.T) {
	w := newWorld(t, files{
		".claude/commands/review.md": "---\ndescription: x\nmode: paln\n---\nGo.", ".blitz/commands/loose.md": "---\nallowed-tools: Bash(git *\n---\nGo.",
		".claude/commands/slip.md": "---\nallowed-tool: Read\n---\nGo.",
	})
	for prompt, reason := range map[string]string{"/review": ".claude/commands/review.md:3:", "/loose": "loose.md", "/simplfy": "/simplify", "/slip": "slip.md:2:"} {
		blitztest.Contains(t, w.Exec(prompt).Want(streamio.UsageError).Error, reason)
	}
	w.wantNoSpend()
}

func TestReviewIsReadOnlyForItsTurnAlone(t *testing.T) {
	w := newWorld(t, nil, write("a.txt"), ok(), write("b.txt"))
	live := w.Drive("--permission-mode", "accept-edits")
	blitztest.Equal(t, "denials", len(say(live, "/review main").Denials), 1)
	blitztest.Contains(t, w.request(0).Newest(), "what would go wrong if it were merged", "\n\nmain")
	say(live, "Fix it.")
	live.Finish()
	blitztest.Equal(t, "a.txt exists", w.Exists("a.txt"), false)
	blitztest.Equal(t, "b.txt exists", w.Exists("b.txt"), true)
	w.wantEachExtendsTheLast()
}

func TestAllowedToolsNarrowByArgumentAndGrantNothing(t *testing.T) {
	w := newWorld(t, files{"a.txt": "x", ".blitz/commands/n.md": "---\nallowed-tools: Read, Bash(echo:*), Bash(touch *), SlashCommand\n---\nGo."},
		read("a.txt"), shell("echo hi"), shell("echo hi && ls"), write("b.txt"), shell("touch c.txt"), ok(), shell("ls"))
	live := w.Drive("--permission-mode", "dont-ask", "--allow", "write(*)")
	var denied []string
	for _, denial := range say(live, "/n").Denials {
		denied = append(denied, denial.Detail)
	}
	blitztest.Equal(t, "denied", strings.Join(denied, "|"), "echo hi && ls|b.txt|touch c.txt")
	blitztest.Equal(t, "denials of the next turn", len(say(live, "Next.").Denials), 0)
	live.Finish()
	blitztest.Contains(t, w.request(6).Newest(), "no longer")
	w.wantEachExtendsTheLast()
}

func TestAResumedTurnKeepsItsBounds(t *testing.T) {
	w := newWorld(t, files{"a.txt": "x", ".blitz/commands/n.md": "---\nallowed-tools: Read\n---\nGo."}, read("a.txt"), write("b.txt"))
	w.Exec("--max-turns", "1", "/n").Want(streamio.MaxTurns)
	blitztest.Equal(t, "denials", len(w.Exec("--continue", "--permission-mode", "accept-edits").Want(streamio.Success).Denials), 1)
}

func TestOnlyATrustedUnchangedFileLoosensTheMode(t *testing.T) {
	const loose = "---\nmode: acceptEdits\n---\nGo."
	w := newWorld(t, files{".claude/commands/go.md": loose}, write("a.txt"), write("b.txt"), ok(), write("c.txt"), ok(), write("d.txt"), ok(), write("e.txt"))
	out := w.Exec("/go")
	out.Want(streamio.NeedsApproval)
	blitztest.Contains(t, out.Notices(), "can only tighten")

	blitztest.Contains(t, w.Run("trust").WantCode(0).Stdout, ".claude/commands/go.md")
	live := w.Drive("--permission-mode", "dont-ask")
	say(live, "/go")
	w.Write(".claude/commands/go.md", loose+" Changed.")
	say(live, "/go")
	live.Finish()
	w.succeed("--plan", "--trust-project", "/go")
	w.Exec("/go").Want(streamio.NeedsApproval)
	for _, name := range []string{"a.txt", "b.txt", "c.txt", "d.txt", "e.txt"} {
		blitztest.Equal(t, name+" exists", w.Exists(name), name == "b.txt")
	}
}

func TestACommandsModelServesOneTurnAndStaysWithTheProvider(t *testing.T) {
	w := newWorld(t, files{
		".claude/commands/small.md": "---\nmodel: haiku\n---\nGo.", ".claude/commands/other.md": "---\nmodel: openai/gpt-6-luna\n---\nGo.",
		".claude/commands/canned.md": "---\nmodel: script/r.jsonl\n---\nGo.", "r.jsonl": `{"text":"canned"}`,
		".claude/commands/unpriced.md": "---\nmodel: anthropic/claude-unheard-of\n---\nGo.",
	})
	other := modeltest.New(t, modeltest.Responses, modeltest.Say("other"))
	w.use(other)
	w.succeed("/small")
	blitztest.Equal(t, "the command's model", w.last().Model, "claude-haiku-5-5")
	live := w.Drive("--continue")
	for _, prompt := range []string{"/other", "/canned", "/unpriced", "/small", "Plain."} {
		blitztest.Equal(t, prompt, say(live, prompt).Result, "ok")
		blitztest.Equal(t, prompt+" has the session's model", w.last().Model == "claude-sonnet-5-6", prompt != "/small")
	}
	blitztest.Contains(t, live.Finish().Notices(), "cannot change the provider", "cannot name a script", "no known price")
	blitztest.Equal(t, "once trusted", w.Exec("--trust-project", "/other").Want(streamio.Success).Result, "other")
}

const skill = "---\nname: count\ndescription: >\n  Counts things.\n  Use for totals.\nmetadata:\n  version: 1\n---\nskill-body"

func script(words ...string) modeltest.Reply {
	return modeltest.Use("run_skill_script", args{"skill": "count", "script": "scripts/count.sh", "args": append([]string{}, words...)})
}

func TestASkillCostsOneLineUntilItIsActivated(t *testing.T) {
	w := newWorld(t, files{
		".claude/skills/count/SKILL.md": skill, ".claude/skills/count/ref/table.md": "x",
		".agents/skills/ship/SKILL.md": "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nship-body",
	}, modeltest.Use("activate_skill", args{"name": "ship"}), modeltest.Use("activate_skill", args{"name": "count"}))
	w.succeed("Hi.")
	blitztest.Contains(t, w.request(0).System, "\n- count: Counts things. Use for totals.\n")
	blitztest.Lacks(t, string(w.request(1).Body), "skill-body", "ship-body", "Ships.")
	blitztest.Contains(t, w.last().Newest(), "skill-body", ".claude/skills/count: ref/table.md")
	w.succeed("/ship now")
	blitztest.Equal(t, "a skill as a command", w.last().Newest(), "ship-body\n\nnow")
	w.Exec("--deny", "skill(ship)", "/ship").Want(streamio.Blocked)
}

func TestAFirstSkillAppearsInARunningSession(t *testing.T) {
	w := newWorld(t, nil)
	live := w.Drive()
	say(live, "One.")
	w.Write(".agents/skills/count/SKILL.md", skill)
	say(live, "Two.")
	live.Finish()
	blitztest.Equal(t, "offered", w.last().Offers("activate_skill"), true)
	blitztest.Equal(t, "times listed", strings.Count(string(w.last().Body), "Counts things."), 1)
}

func TestASkillsScriptRunsInTheSandboxOnceTrusted(t *testing.T) {
	const name = ".agents/skills/count/scripts/count.sh"
	w := newWorld(t, files{".agents/skills/count/SKILL.md": skill, name: "echo \"got $1\"; touch made \"$HOME/escaped\""},
		script(), ok(), script("a; $(b)"), ok(), script(), ok(), script(), ok(), script())
	blitztest.Contains(t, w.succeed("Hi.").Notices(), "untrusted", name)
	blitztest.Contains(t, w.last().Newest(), "there is no tool named")

	w.Run("trust").WantCode(0)
	w.succeed("Hi.")
	blitztest.Contains(t, w.last().Newest(), "got a; $(b)")
	blitztest.Equal(t, "it left the sandbox", w.Exists(w.Home+"/escaped"), false)
	if err := os.Remove(w.Path("made")); err != nil {
		t.Fatal(err)
	}
	w.succeed("--plan", "Hi.")
	w.succeed("--deny", "shell", "Hi.")

	live := w.Drive()
	blitztest.Next[*streamio.Session](live)
	w.Write(name, "touch made")
	say(live, "Hi.")
	live.Finish()
	blitztest.Contains(t, w.last().Newest(), "have changed since the session began")
	blitztest.Equal(t, "it ran", w.Exists("made"), false)
}

func TestTheUsersSkillIsReadableThoughItsFolderIsBlocked(t *testing.T) {
	w := newWorld(t, nil, modeltest.Use("activate_skill", args{"name": "count"}), modeltest.Use("run_shell_command", args{"command": `cat "$TMPDIR"/skill-*/table.md`}), script())
	w.own("skills/count/SKILL.md", skill)
	w.own("skills/count/table.md", "table-text")
	w.own("skills/count/scripts/count.sh", "#!/bin/sh\necho counted")
	w.succeed("--allow", "shell(cat *)", "Hi.")
	blitztest.Contains(t, w.request(2).Newest(), "table-text")
	blitztest.Contains(t, w.request(3).Newest(), "counted")
}

func TestACommandNeverSteersIntoAnotherTurn(t *testing.T) {
	w := newWorld(t, nil, write("a.txt"), ok(), write("b.txt"))
	live := w.Drive()
	live.Send(&streamio.User{Text: "Write."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	live.Send(&streamio.User{Text: "/review", Steer: true}, &streamio.Approval{ID: request.ID, Decision: streamio.Once})
	blitztest.Equal(t, "denials in its own turn", len(live.Finish().Want(streamio.Success, streamio.Success).Denials), 1)
}

func TestEveryKeyOfACommandMayHaveAComment(t *testing.T) {
	w := newWorld(t, nil, shell("git --version"), write("a.txt"))
	w.own("commands/fix.md", "---\ndescription: Fix a GitHub issue\nargument-hint: <issue>\nagent: qa # run as this agent\nmodel: anthropic/claude-haiku-4-5\n"+
		"allowed-tools: Read, Grep, Bash(git *) # this turn may use only these\nmode: plan # read-only\n---\nFix issue #$1: read it with `gh issue view $1`.\n")
	w.Write(".agents/agents/qa.md", "---\ndescription: Tests things.\n---\nYou test things.")
	w.succeed("--permission-mode", "accept-edits", "/fix 42")
	blitztest.Contains(t, w.request(0).Newest(), "Fix issue #42: read it with `gh issue view 42`.", "Plan mode is on", "Read, Grep, Bash(git *).")
	blitztest.Equal(t, "the model", w.request(0).Model, "claude-haiku-4-5")
	blitztest.Equal(t, "a.txt exists", w.Exists("a.txt"), false)
}

func TestSetupWritesTheSharedFileOnlyWhenAllowed(t *testing.T) {
	w := newWorld(t, nil, write(".agents/AGENTS.md"), ok(), write(".agents/AGENTS.md"))
	w.succeed("--permission-mode", "accept-edits", "/setup")
	blitztest.Equal(t, "written without leave", w.Exists(".agents/AGENTS.md"), false)
	w.succeed("--permission-mode", "accept-edits", "--allow", "write(.agents/AGENTS.md)", "/setup")
	blitztest.Equal(t, "written with leave", w.Exists(".agents/AGENTS.md"), true)
}
