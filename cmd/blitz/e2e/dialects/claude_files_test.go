package dialects_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func notices(lines []line) string {
	var texts []string
	for _, notice := range matching(lines, "subtype=notice") {
		texts = append(texts, notice.text("text"))
	}
	return strings.Join(texts, "\n")
}

func TestATaskOrAForkedSkillRunsOnTheModelThatItNames(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/skills/look/SKILL.md": "---\ndescription: Looks.\nwhen_to_use: When lost.\ncontext: fork\nmodel: haiku\n---\nLook.",
		".claude/agents/deep.md":       "---\ndescription: Thinks.\nmodel: opus\n---\nThink.",
	})
	p.Setenv("ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-opus-5-5")
	done := modeltest.Say("Done.")
	s := served(t, p,
		modeltest.Use("Task", object{"subagent_type": "deep", "prompt": "Go.", "model": "haiku"}), done,
		modeltest.Use("Task", object{"subagent_type": "deep", "prompt": "Go."}), done,
		modeltest.Use("Skill", object{"skill": "look"}), done,
		modeltest.Use("Task", object{"prompt": "Go.", "model": "openai/gpt-5"}), done)
	script(t, p, 0)
	requests := s.Requests()
	bt.Contains(t, string(requests[0].Body), "Looks. When lost.", "haiku, sonnet or opus")
	bt.Contains(t, requests[1].Model, "haiku")
	bt.Equal(t, "the pinned model", requests[3].Model, "claude-opus-5-5")
	bt.Contains(t, requests[5].Model, "haiku")
	bt.Contains(t, requests[7].Newest(), "is not haiku, sonnet or opus")
}

func TestAFilesModelDoesNotLeaveTheChosenCloud(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Write(filepath.Join(p.Home, ".claude", "agents", "quick.md"), "---\ndescription: Hurries.\nmodel: haiku\n---\nHurry.")
	direct := modeltest.New(t, modeltest.Anthropic)
	done := modeltest.Say("Done.")
	cloud := modeltest.New(t, modeltest.Bedrock, modeltest.Use("Task", object{"subagent_type": "quick", "prompt": "Go."}), done, done, done)
	p.Env = slices.Concat(p.Env, direct.Env(), cloud.Env(), modeltest.NoMetadata())
	p.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	script(t, p, 0, "--model", "eu.anthropic.claude-sonnet-5-5")
	bt.Equal(t, "requests to Anthropic", len(direct.Requests()), 0)
	bt.Contains(t, cloud.Requests()[1].Model, "eu.anthropic.claude-haiku")
	script(t, p, 0, "--model", "opus")
	bt.Contains(t, cloud.Requests()[3].Model, "global.anthropic.claude-opus")
}

func TestClaudesOwnCommandsAreRefusedUnlessAFileHasTheName(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/debug.md": "Find the fault."})
	s := served(t, p, modeltest.Say("Found."))
	c := client(t, p)
	for _, command := range []string{"/clear", "/model haiku", "/code-review"} {
		c.say(command)
		want(t, c.next("type=result"), "is_error=true", "errors.0~"+strings.Fields(command)[0])
	}
	c.say("/debug")
	want(t, c.next("type=result"), "result=Found.")
	c.Finish()
	bt.Equal(t, "requests", len(s.Requests()), 1)
}

func TestACommandFailsIfWhatItWroteIsUndone(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/commands/again.md": "---\nallowed-tools: Bash(bash start.sh)\n---\n!`bash start.sh`\nA hook will send you back.",
		"start.sh":                  "echo 1 > .claude/again.local.md",
	})
	s := served(t, p)
	bt.Contains(t, p.Run("claude", "-p", "/again", "--trust-project").WantCode(4).Stderr, "cannot work in Blitz", "--goal")
	bt.Equal(t, "requests", len(s.Requests()), 0)
}

func TestKeysThatAreLeftOutOfAFileAreNamed(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/agents/a.md":       "---\ndescription: A.\nmemory: project\nmcpServers: [db]\n---\nA.",
		".claude/skills/s/SKILL.md": "---\ndescription: S.\neffort: low\nshell: bash\ncontext: fork\n---\nS.",
	})
	p.Script(bt.Say("One."), bt.Say("Two."))
	c := client(t, p, "--agent", "a")
	c.say("/s")
	c.next("type=result")
	c.say("/s")
	c.next("subtype=notice", "text~context: fork is ignored")
	c.next("type=result")
	all := notices(parse(t, c.Finish().Stdout)) + "\n"
	bt.Contains(t, all, "a.md: Blitz ignores mcpServers, memory\n", "SKILL.md: Blitz ignores effort\n")
	bt.Equal(t, "notices of the fork", strings.Count(all, "context: fork"), 1)
}
