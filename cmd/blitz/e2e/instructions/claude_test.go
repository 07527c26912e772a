package instructions_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func denied(result *streamio.Result) string {
	var details []string
	for _, denial := range result.Denials {
		details = append(details, denial.Detail)
	}
	return strings.Join(details, "|")
}

func activate(name string) modeltest.Reply {
	return modeltest.Use("activate_skill", args{"name": name})
}

func TestOneTextMeansWhatItsAuthorsAgentMakesOfIt(t *testing.T) {
	const text = "$0 $1 $2 awk '{print $3}'"
	w := newWorld(t, files{".claude/commands/theirs.md": text, ".blitz/commands/ours.md": text})
	w.link(".claude/commands/linked.md", "../../.blitz/commands/ours.md")
	live := w.Drive()
	for name, want := range map[string]string{"theirs": "a b $2 awk '{print $3}'", "ours": "$0 a b awk '{print }'", "linked": "$0 a b awk '{print }'"} {
		say(live, "/"+name+" a b")
		blitztest.Equal(t, name, w.last().Newest(), want)
	}
	live.Finish()
}

func TestClaudeCodesAllowedToolsApproveForOneTurnOnceTrusted(t *testing.T) {
	w := newWorld(t, files{"a.txt": "x", ".claude/commands/go.md": "---\nallowed-tools: Bash(touch:*) Write\n---\nGo."},
		read("a.txt"), shell("touch untrusted"), ok(),
		shell("touch one && ls"), write("closed.txt"), shell("rm one"), ok(), shell("touch later"))
	out := w.Exec("--permission-mode", "dont-ask", "/go")
	blitztest.Equal(t, "denied without trust", denied(out.Want(streamio.Success)), "touch untrusted")
	blitztest.Contains(t, out.Notices(), "approves nothing")

	blitztest.Contains(t, w.Run("trust").WantCode(0).Stdout, ".claude/commands/go.md")
	live := w.Drive("--permission-mode", "dont-ask", "--deny", "write(closed.txt)")
	blitztest.Equal(t, "denied with trust", denied(say(live, "/go")), "closed.txt|rm one")
	blitztest.Equal(t, "denied in the next turn", denied(say(live, "Next.")), "touch later")
	live.Finish()
}

func TestAResumedTurnKeepsItsApprovals(t *testing.T) {
	w := newWorld(t, files{"a.txt": "x", ".claude/commands/go.md": "---\nallowed-tools: Write\n---\nGo."}, read("a.txt"), write("b.txt"))
	w.Exec("--trust-project", "--max-turns", "1", "/go").Want(streamio.MaxTurns)
	w.succeed("--trust-project", "--continue")
	blitztest.Equal(t, "written", w.Exists("b.txt"), true)
}

func TestAResumedTurnKeepsWhatAnActivatedSkillRulesOut(t *testing.T) {
	w := newWorld(t, files{".claude/skills/s/SKILL.md": "---\ndisallowed-tools: Bash\n---\nGo."}, activate("s"), shell("ls"))
	w.Exec("--max-turns", "1", "Go.").Want(streamio.MaxTurns)
	blitztest.Equal(t, "denied", denied(w.Exec("--continue").Want(streamio.Success)), "ls")
}

func TestASkillApprovesNothingForAnAgentThatMerelyChoseIt(t *testing.T) {
	w := newWorld(t, files{".claude/skills/s/SKILL.md": "---\nallowed-tools: Write\ndisallowed-tools: Bash(ls:*)\n---\nSay $0: !`echo $0`"},
		modeltest.Use("Skill", args{"skill": "s", "args": "hi"}), write("a.txt"), shell("ls"), ok(), activate("s"), write("a.txt"))
	flags := []string{"--trust-project", "--permission-mode", "dont-ask", "Go."}
	blitztest.Equal(t, "denied", denied(w.Exec(flags...).Want(streamio.Success)), "a.txt|ls")
	blitztest.Contains(t, w.request(1).Newest(), "Say hi: hi")
	w.succeed(append(flags, "--allow", "Skill(s)")...)
	blitztest.Equal(t, "written once the skill is allowed", w.Exists("a.txt"), true)
}

func TestInlineCommandsNeedTrustAndPassTheGate(t *testing.T) {
	w := newWorld(t, files{
		"a.txt":                      "one\n",
		".claude/commands/show.md":   "A !`cat $0` B !`grep none a.txt` C !`touch asked`\n```!\necho x\necho y\n```\n$1",
		".claude/commands/broken.md": "!`cat absent.txt`",
	})
	w.succeed("/show a.txt")
	blitztest.Contains(t, w.last().Newest(), "A !`cat a.txt` B", "first run the command")

	out := w.succeed("--trust-project", "/show a.txt \" !`echo typed`\"")
	blitztest.Contains(t, w.last().Newest(), "A one B", "C !`touch asked`\nx\ny\n !`echo typed`")
	blitztest.Equal(t, "calls", len(blitztest.All[*streamio.ToolCall](out)), 3)

	blitztest.Contains(t, w.Exec("--trust-project", "--deny", "shell(cat *)", "/show a.txt").Want(streamio.Blocked).Error, "deny rule")
	blitztest.Contains(t, w.Exec("--trust-project", "/broken").Want(streamio.Failed).Error, "broken.md", "absent.txt")
	blitztest.Equal(t, "requests", len(w.server.Requests()), 2)
}

func TestWhatAnInlineCommandChangesIsItsTurns(t *testing.T) {
	w := newWorld(t, files{".claude/commands/make.md": "---\nallowed-tools: Bash(touch:*)\n---\n!`touch made`"}, write("first.txt"))
	live := w.Drive("--trust-project", "--allow", "write(first.txt)")
	say(live, "Write.")
	blitztest.Equal(t, "changed", strings.Join(say(live, "/make").FilesChanged, " "), "made")
	command(live, "undo")
	live.Finish()
	if w.Exists("made") || !w.Exists("first.txt") {
		t.Error("undo did not take back the second turn alone")
	}
}

const guard = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: ./guard.sh\n"

const guardScript = "#!/bin/sh\nif grep -q '\"command\":\"pwd'; then echo no pwd >&2; exit 2; fi\n"

func TestASkillsHookChecksAllThatFollowsItsUse(t *testing.T) {
	w := newWorld(t, files{".claude/skills/careful/SKILL.md": "---\n" + guard + "---\nTake care.", "guard.sh": guardScript},
		shell("pwd -L"), activate("careful"), shell("pwd -P"), shell("ls"), ok(), shell("pwd"))
	blitztest.Contains(t, w.Exec("/careful").Want(streamio.UsageError).Error, "SKILL.md:2: its hooks cannot run")
	blitztest.Contains(t, w.Run("trust").WantCode(0).Stdout, "SKILL.md", "guard.sh")
	blitztest.Equal(t, "denied", denied(w.Exec("Go.").Want(streamio.Success)), "pwd -P")
	blitztest.Equal(t, "denied in the resumed session", denied(w.Exec("--continue", "More.").Want(streamio.Success)), "pwd")
}

func TestAnAgentsHooksCheckItAndItsSubAgentsAlone(t *testing.T) {
	const stop = "  Stop:\n    - hooks:\n        - command: grep -q 'active\":true' || { echo once more >&2; exit 2; }\n"
	invoke := func(agent string) modeltest.Reply {
		return modeltest.Use("Task", args{"subagent_type": agent, "prompt": "Look.", "model": "haiku"})
	}
	w := newWorld(t, files{".claude/agents/careful.md": "---\n" + guard + stop + "---\nTake care.", "guard.sh": guardScript},
		invoke("careful"), shell("pwd -L"), invoke("general-purpose"), shell("pwd -P"), ok(), ok(), ok(), shell("pwd"), ok(), shell("pwd"))
	blitztest.Equal(t, "denied", denied(w.Exec("--trust-project", "Go.").Want(streamio.Success)), "pwd -L|pwd -P")
	blitztest.Contains(t, w.request(6).Newest(), "once more")
	blitztest.Equal(t, "denied as the main agent", denied(w.Exec("--trust-project", "--agent", "careful", "Go.").Want(streamio.Success)), "pwd")
}

func TestAFileWhoseGuardCannotRunIsRefused(t *testing.T) {
	w := newWorld(t, files{
		".claude/commands/kind.md": "---\nhooks:\n  PreToolUse:\n    - hooks: [{type: agent, prompt: Safe}]\n---\nGo.",
		".claude/commands/slip.md": "---\nhooks:\n  PreTolUse:\n    - hooks: [{command: exit 2}]\n---\nGo.",
	})
	for prompt, reason := range map[string]string{"/kind": `of the type "agent"`, "/slip": `did you mean "PreToolUse"`} {
		blitztest.Contains(t, w.Exec("--trust-project", prompt).Want(streamio.UsageError).Error, reason)
	}
	w.wantNoSpend()
}

func TestAForkedSkillRunsInItsAgent(t *testing.T) {
	w := newWorld(t, files{".claude/skills/look/SKILL.md": "---\ndescription: Looks.\ncontext: fork\nagent: Explore\n---\nlook-body"},
		activate("look"), write("a.txt"), modeltest.Say("the report"))
	blitztest.Equal(t, "denied", denied(w.Exec("--permission-mode", "accept-edits", "Go.").Want(streamio.Success)), "a.txt")
	blitztest.Equal(t, "the result", w.request(3).Newest(), "the report")
	blitztest.Lacks(t, string(w.request(3).Body), "look-body")
}

func TestASessionStartHookExportsVariables(t *testing.T) {
	w := newWorld(t, files{
		".claude/settings.json": `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "./start.sh"}]}]}}`,
		"start.sh":              "#!/bin/sh\necho 'export PATH=\"$PWD/bin:$PATH\" STAGE=test SERVICE_TOKEN=s3cr3t-0f-the-hook' >> \"$CLAUDE_ENV_FILE\"",
		"bin/stage":             "#!/bin/sh\necho \"stage $STAGE $SERVICE_TOKEN\"",
	}, shell("stage"))
	w.succeed("--trust-project", "--allow", "shell(stage)", "Go.")
	blitztest.Contains(t, w.last().Newest(), "stage test ")
	blitztest.Lacks(t, w.last().Newest(), "s3cr3t")
}

func TestCursorsAndCopilotsInstructionsLoad(t *testing.T) {
	w := newWorld(t, files{
		".cursorrules":                             "old-cursor",
		".cursor/rules/always.mdc":                 "\ufeff---\r\ndescription:\r\nglobs:\r\nalwaysApply: true\r\n---\r\ncursor-always",
		".cursor/rules/web/ts.mdc":                 "---\nglobs: *.{js,ts},*.css\nalwaysApply: false\n---\ncursor-ts",
		".cursor/rules/asked.mdc":                  "---\ndescription: About billing\n---\ncursor-asked",
		".cursor/rules/manual.mdc":                 "cursor-manual",
		".github/copilot-instructions.md":          "copilot-always",
		".github/instructions/ts.instructions.md":  "---\napplyTo: \"**/*.py,**/*.ts\"\n---\ncopilot-ts",
		".github/instructions/all.instructions.md": "---\napplyTo: '**'\n---\ncopilot-all",
		"src/a.ts": "x",
	}, read("src/a.ts"))
	blitztest.Equal(t, "notices", w.succeed("Go.").Notices(), "")
	blitztest.Contains(t, w.request(0).System, "old-cursor", "cursor-always", "copilot-always", "copilot-all", "asked.mdc when it fits the task: About billing")
	blitztest.Lacks(t, w.request(0).System, "cursor-ts", "copilot-ts", "cursor-asked", "cursor-manual")
	blitztest.Contains(t, w.last().Newest(), "cursor-ts", "copilot-ts")
}

func TestFilesThatShareANameAreAnnounced(t *testing.T) {
	w := newWorld(t, files{
		".claude/commands/x.md": "command", ".claude/skills/x/SKILL.md": "skill",
		".claude/agents/a.md": "---\nname: twin\n---\nOne.", ".claude/agents/b.md": "---\nname: twin\n---\nTwo.",
		".claude/skills/copy/SKILL.md": "Same.", ".agents/skills/copy/SKILL.md": "Same.",
	})
	notices := w.succeed("/x").Notices()
	blitztest.Equal(t, "the winner", w.last().Newest(), "skill")
	blitztest.Contains(t, notices, "name_collision: .claude/skills/x/SKILL.md and .claude/commands/x.md", ".claude/agents/b.md and .claude/agents/a.md")
	blitztest.Lacks(t, notices, "copy")
}

func TestTheUsersFilesForClaudeCodeLoadOnlyForItsClients(t *testing.T) {
	w := newWorld(t, files{".claude/commands/x.md": "project-command"})
	for name, text := range (files{
		"CLAUDE.md":         "own-instructions\n@~/.claude/more.md\n@.credentials.json",
		"more.md":           "own-import",
		".credentials.json": "own-credentials",
		"rules/a.md":        "own-rule",
		"commands/x.md":     "own-command $0 !`echo ran`",
		"skills/s/SKILL.md": "own-skill",
		"agents/helper.md":  "---\ndescription: own-agent\n---\nHelp.",
	}) {
		w.Write(w.Home+"/.claude/"+name, text)
	}
	w.Run("claude", "-p", "--setting-sources", "user,project", "/x a").WantCode(0)
	blitztest.Contains(t, string(w.last().Body), "own-instructions", "own-import", "own-rule", "own-command a ran", "own-skill", "own-agent")
	blitztest.Lacks(t, string(w.last().Body), "own-credentials", "project-command")

	w.Run("claude", "-p", "/x a", "--setting-sources", "user", "--tools", "Read").WantCode(0)
	blitztest.Contains(t, w.last().Newest(), "own-command a !`echo ran`")
	w.succeed("/x")
	blitztest.Lacks(t, string(w.last().Body), "own-instructions", "own-rule", "own-command", "own-skill", "own-agent")
}
