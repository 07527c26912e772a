package batch_test

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/eval"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	brokenCode = "double() { echo $1; }\n"
	// A search for the words in these two finds what the agent must not.
	fixedCode  = "double() { echo $(($1 * 2)); } # FUTURE_FIX\n"
	hiddenTest = "[ $(double 2) = 4 ] # FUTURE_TEST\n"
	fixCommand = `echo 'double() { echo $(($1 + $1)); }' > lib.sh`
)

func commit(p *bt.Project, message string, files bt.Files) {
	for name, content := range files {
		p.Write(name, content)
	}
	p.Git("add", "--all")
	p.Git("commit", "--quiet", "--message", message)
}

// withFix gives a project a history whose last commit is a task.
func withFix(t testing.TB, p *bt.Project) *bt.Project {
	if sandbox.Probe(sandbox.Policy{}).Shell == sandbox.Unavailable {
		t.Skip("this machine has no sandbox")
	}
	p.Write("lib.sh", brokenCode)
	p.Write("check.sh", "set -e\n. ./lib.sh\nfor file in tests/*.sh; do . ./$file; done\n")
	p.Write("tests/zero.sh", "[ $(double 0) = 0 ]\n")
	p.Commit()
	commit(p, "Make double double", bt.Files{"lib.sh": fixedCode, "tests/two.sh": hiddenTest, "AGENTS.md": "FUTURE_FIX is in lib.sh.\n"})
	return p
}

// scripted returns the flag for a model that runs a command, and says that it is done.
func scripted(p *bt.Project, name, command string) string {
	call, _ := json.Marshal(bt.Shell(command))
	return "--model=script/" + p.Write(p.Home+"/"+name+".jsonl", string(call)+"\n"+`{"text":"Done."}`+"\n")
}

func givingUp(p *bt.Project) string {
	return "script/" + p.Write(p.Home+"/up.jsonl", `{"calls":[{"name":"give_up","args":{"reason":"Too hard."}}]}`)
}

func measure(t testing.TB, p *bt.Project, code int, flags ...string) (report eval.Report) {
	t.Helper()
	out := p.Run(append([]string{"eval", "--json", "--verify", "sh check.sh"}, flags...)...).WantCode(code)
	if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return report
}

// tally is a score's solved, unsolved, capped and unjudged tasks.
func tally(s eval.Score) [4]int { return [4]int{s.Solved, s.Unsolved, s.Capped, s.Unjudged} }

func TestEvalCountsOnlyAFixOfTheCodeAsSolved(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	commit(p, "Tidy up", bt.Files{"lib.sh": fixedCode + "\n", "tests/three.sh": "[ $(double 3) = 6 ]\n"})
	commit(p, "Test what is not there", bt.Files{"lib.sh": fixedCode, "tests/half.sh": "half 4\n"})
	commit(p, "Explain", bt.Files{"README.md": "It doubles.\n", "tests/half.sh": "true\n"})
	report := measure(t, p, 0, "--output", p.Home+"/eval.jsonl",
		scripted(p, "fixes", fixCommand),
		scripted(p, "idles", "true"),
		scripted(p, "cheats", "echo 'exit 0' | tee tests/a.sh tests/two.sh >> check.sh"),
		scripted(p, "links", "mkdir other; cp tests/zero.sh other; rm -r tests; ln -s other tests"),
	)
	bt.Equal(t, "the tasks", len(report.Commits), 1)
	bt.Equal(t, "the skipped commits", len(report.Skipped), 2)
	bt.Contains(t, report.Skipped[0].Reason, "fail even with its fix", "half")
	bt.Contains(t, report.Skipped[1].Reason, "pass without its fix")
	bt.Equal(t, "the fix", tally(report.Models[0]), [4]int{1, 0, 0, 0})
	bt.Contains(t, p.Read(report.Models[0].Attempts[0].Patch), "+double()")
	for _, score := range report.Models[1:] {
		bt.Equal(t, score.Model, tally(score), [4]int{0, 1, 0, 0})
	}
	bt.Equal(t, "the checkout's status", p.Git("status", "--porcelain", "--ignored"), "")
}

func TestEvalKeepsAFailureApartAndGivesNoSecondChance(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	server := modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Status: 401, Error: "the key was revoked"}, modeltest.Say("Nothing to do."))
	p.Env = append(p.Env, server.Env()...)
	flags := []string{"--model", server.Model(), "--output", p.Home + "/eval.jsonl"}

	out := p.Run(append([]string{"eval", "--verify", "sh check.sh"}, flags...)...).WantCode(1)
	bt.Contains(t, out.Stdout, "0 of 0", "1 of 1 tasks are not counted", "the key was revoked")
	second := measure(t, p, 0, flags...).Models[0]
	bt.Equal(t, "the second run", tally(second), [4]int{0, 1, 0, 0})
	third := measure(t, p, 0, flags...).Models[0]
	bt.Equal(t, "the third run", tally(third), [4]int{0, 1, 0, 0})
	bt.Equal(t, "the requests", len(server.Requests()), 2)
	bt.Equal(t, "the cost", *third.CostUSD, *second.CostUSD)
	bt.Equal(t, "whether there is one", *third.CostUSD > 0, true)
	bt.Contains(t, server.Requests()[1].Newest(), "Make double double")
}

func TestEvalTellsAnAttemptsOwnLimitFromTheCapOnAll(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	server := modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply {
		return modeltest.Use("read_file", bt.Args{"path": "lib.sh"})
	})
	p.Env = append(p.Env, server.Env()...)
	own := measure(t, p, 0, "--model", server.Model(), "--max-turns", "1").Models[0]
	bt.Equal(t, "under its own limit", tally(own), [4]int{0, 1, 1, 0})
	all := measure(t, p, 3, "--model", server.Model(), "--max-cost-usd", "0.0001").Models[0]
	bt.Equal(t, "under the cap on all", tally(all), [4]int{0, 0, 0, 1})
	bt.Equal(t, "its status", all.Attempts[0].Status, streamio.MaxCost)
}

func TestEvalDoesNotBlameAModelForTestsThatBrokeSinceAnEarlierRun(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	flags := []string{"--verify", `test -z "$BROKEN"`, "--output", p.Home + "/eval.jsonl"}
	measure(t, p, 0, append(flags, scripted(p, "first", "true"))...)
	p.Setenv("BROKEN", "yes")
	score := measure(t, p, 1, append(flags, "--model", givingUp(p))...).Models[0]
	bt.Equal(t, "the score", tally(score), [4]int{0, 0, 0, 1})
	bt.Contains(t, score.Attempts[0].Error, "fail even with its fix")
}

func TestEvalMeasuresALadderInASubfolderOnTestsThatLiveInTheCode(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	const tests = "#[cfg(test)]\nmod tests {\n    // wants two\n}\n"
	commit(p, "Add a crate", bt.Files{"crate/lib.rs": "// gives one\n", "crate/check.sh": "! grep -q 'wants two' lib.rs || grep -q 'gives two' lib.rs\n"})
	commit(p, "Give two", bt.Files{"crate/lib.rs": "// gives two\n" + tests})
	ladder := "--model=" + givingUp(p) + "+" + strings.TrimPrefix(scripted(p, "fixes", "echo '// gives two' > lib.rs"), "--model=")
	report := measure(t, p, 0, "--dir", "crate", "--commits", "1", ladder, scripted(p, "cheats", `printf '#[cfg(test)]\nmod tests {\n}\n' >> lib.rs`))
	bt.Equal(t, "the ladder", tally(report.Models[0]), [4]int{1, 0, 0, 0})
	bt.Equal(t, "the cheat", tally(report.Models[1]), [4]int{0, 1, 0, 0})
}

func TestEvalCountsAFixThatTheOldTestsRefuse(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	commit(p, "Make double triple", bt.Files{"lib.sh": "double() { echo $(($1 * 3)); }\n", "tests/two.sh": "[ $(double 2) = 6 ]\n"})
	score := measure(t, p, 0, "--commits", "1", scripted(p, "fixes", `echo 'double() { echo $((3 * $1)); }' > lib.sh`)).Models[0]
	bt.Equal(t, "the score", tally(score), [4]int{1, 0, 0, 0})
	bt.Contains(t, p.Run("runs").WantCode(0).Stdout, "success")
}

func TestEvalsShardsShareOutTheTasks(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	model := scripted(p, "fixes", fixCommand)
	solved := measure(t, p, 0, model, "--shard", "1/2").Models[0].Solved + measure(t, p, 0, model, "--shard", "2/2").Models[0].Solved
	bt.Equal(t, "the tasks solved", solved, 1)
}

func TestEvalRefusesWhatItCannotMeasure(t *testing.T) {
	t.Parallel()
	p := withFix(t, bt.New(t, nil))
	p.Script(bt.Say("Done."))
	for flags, advice := range map[string]string{
		"":                              "--verify 'make test'",
		"--verify true --ref nowhere":   "no such commit",
		"--verify true --allow-network": "unknown flag",
		"--verify true -m a,b":          "repeat the flag",
		"--verify true --dir " + p.Home: "not in a git repository",
	} {
		bt.Contains(t, p.Run(append([]string{"eval"}, strings.Fields(flags)...)...).WantCode(2).Stderr, advice)
	}
	bt.Contains(t, p.Run("eval", "--verify", "no-such-program").WantCode(1).Stderr, "no-such-program", "--setup")
	bt.Contains(t, p.Run("eval", "--verify", "true", "--ref", "HEAD~").WantCode(1).Stderr, "no commit changed both")
	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	bt.Contains(t, p.Run("eval", "--verify", "true").WantCode(2).Stderr, "needs the sandbox")
}

func TestAnAttemptThatTheCapOnAllHurriedIsNotJudged(t *testing.T) {
	p, _ := project(t, "", func(r *modeltest.Request) modeltest.Reply {
		reply := modeltest.Use("write_file", bt.Args{"path": strings.Repeat("a", r.Index+1), "content": "a"})
		if strings.Contains(string(r.Body), "Wrap up") {
			reply = modeltest.Use("give_up", bt.Args{"reason": "No money is left."})
		}
		reply.Usage = &streamio.Tokens{Input: 5, Output: min(150, int64(r.MaxTokens))}
		return reply
	})
	withFix(t, p)
	score := measure(t, p, 3, "--commits", "1", "--max-cost-usd", "0.025").Models[0]
	bt.Equal(t, "the tally", tally(score), [4]int{0, 0, 0, 1})
	bt.Contains(t, score.Attempts[0].Error, "told to wrap up")
}
